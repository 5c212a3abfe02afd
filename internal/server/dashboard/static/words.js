// Describes the ledger's records in words.

/** @param {Intent[]} [intents] */
export function payment(intents = []) {
  return intents.map((intent) => {
    let what = intent.seller_action ?? intent.operations?.join("+") ?? intent.rule ?? "A call";
    if (intent.amount) what = `${intent.amount} ${intent.currency ?? ""}`;
    if (intent.unknown) what = intent.deny ? "An unknown amount" : `An estimated ${what}`;
    return intent.merchant ? `${what} to ${intent.merchant}` : what;
  }).join("; ");
}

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

/** @param {JournalEvent} event */
export function describe(event) {
  const { entry, denial, approval, grant, envelope } = event;
  const paid = entry ?? denial ?? approval;
  const label = event.kind.replace(/^(entry|call)\./, "").replace(/[._]/g, " ");
  const parts = [
    paid && payment(paid.intents), denial?.code, entry?.refunded && `${entry.refunded} refunded`, ...(entry?.flags ?? []),
    grant && `${grant.account} (${grant.name})`, envelope && `${envelope.amount} ${envelope.currency}`,
    event.account?.name, event.claim?.name, event.circuit?.service, event.note, event.by && `by ${event.by}`,
  ];
  return {
    label, verb: label.slice(label.lastIndexOf(" ") + 1), tone: tones[event.kind] ?? "",
    what: parts.filter(Boolean).join(" · ") || label[0].toUpperCase() + label.slice(1),
    accounts: entry ? accountsOf(entry) : (denial ?? approval)?.accounts,
  };
}
