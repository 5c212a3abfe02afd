// Describes the ledger's records in words.

/** @param {Intent[]} [intents] */
export function payment(intents = []) {
  return intents.map((intent) => {
    let what = intent.seller_action ?? intent.operations?.join("+") ?? intent.rule ?? "A call";
    if (intent.amount) what = `${intent.amount} ${intent.currency ?? ""}`;
    if (intent.unknown) what = intent.deny ? "An unknown amount" : `An estimated ${what}`;
    if (intent.merchant) what += ` to ${intent.merchant}`;
    return intent.model ? `${what} for ${intent.model}` : what;
  }).join("; ");
}

/** @param {number} [calls] */
export const requests = (calls = 1) => (calls > 1 ? `${calls.toLocaleString()} requests` : "1 request");

/** Words an entry. A lease is its total, then each model; its line without a model is what is not spent yet. @param {Entry} entry */
export function entryWords({ lease, state, amount, currency = "", intents }) {
  if (!lease) return payment(intents);
  const models = intents.filter(({ model }) => model)
    .map((line) => `${line.model} ${line.amount ?? "0.00"} (${requests(line.calls)}${line.unknown ? ", estimate" : ""})`).join("; ");
  const merchant = intents[0]?.merchant ?? "an API";
  if (state === "executed") return `${amount} ${currency} to ${merchant}${models && `: ${models}`}`;
  return `A lease of ${amount} ${currency} for ${merchant}${models && `, spent so far: ${models}`}`;
}

/** Tells whether an entry is a lease that its meter is still spending. @param {Entry} entry */
export const isRunning = ({ state, lease = "" }) => state === "held" && Date.parse(lease) > Date.now();

/** @param {Entry} entry */
export const accountsOf = (entry) => entry.accounts.map(({ account }) => account);

/** Every call debits the root, so it is named only when it is alone. @param {string[]} [accounts] */
export const spender = (accounts = []) => accounts.at(-1) ?? "";

/** @param {string | Date} at */
export const moment = (at) => new Date(at).toLocaleString(undefined, { month: "short", day: "numeric", hour: "2-digit", minute: "2-digit" });

/** @param {string} at */
export function relative(at) {
  const minutes = Math.round((Date.parse(at) - Date.now()) / 60_000);
  if (minutes === 0) return Date.parse(at) > Date.now() ? "within a minute" : "just now";
  const format = new Intl.RelativeTimeFormat("en");
  if (Math.abs(minutes) < 90) return format.format(minutes, "minute");
  return Math.abs(minutes) < 48 * 60 ? format.format(Math.round(minutes / 60), "hour") : format.format(Math.round(minutes / 1440), "day");
}

/** @type {Record<string, string>} */
const tones = {
  "entry.executed": "good", "approval.approved": "good", "entry.held": "warn", "approval.requested": "warn",
  "entry.failed": "bad", "call.denied": "bad", "approval.rejected": "bad", "ledger.frozen": "bad", "circuit.opened": "bad",
};

/** @type {Record<string, string>} */
const leaseLabels = { "entry.held": "lease opened", "entry.trimmed": "lease trimmed", "entry.executed": "lease settled" };

/** @param {JournalEvent} event */
export function describe(event) {
  const { entry, denial, approval, grant, envelope } = event;
  const asked = denial ?? approval;
  const label = (entry?.lease && leaseLabels[event.kind]) || event.kind.replace(/^(entry|call)\./, "").replace(/[._]/g, " ");
  const parts = [
    entry && entryWords(entry), asked && payment(asked.intents), denial?.code, entry?.refunded && `${entry.refunded} refunded`, ...(entry?.flags ?? []),
    grant && `${grant.account} (${grant.name})`, envelope && `${envelope.amount} ${envelope.currency}`,
    event.account?.name, event.claim?.name, event.circuit?.service, event.note, event.by && `by ${event.by}`,
  ];
  return {
    label, verb: label.slice(label.lastIndexOf(" ") + 1), tone: tones[event.kind] ?? "",
    what: parts.filter(Boolean).join(" · ") || label[0].toUpperCase() + label.slice(1),
    accounts: entry ? accountsOf(entry) : asked?.accounts,
  };
}
