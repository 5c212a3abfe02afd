// One event of the journal: in a line, and in full.
import { api, messageOf, sentence } from "./client.js";
import { open } from "./dialog.js";
import { dotted, el, facts } from "./dom.js";
import { entryActs } from "./holds.js";
import { minus, some } from "./money.js";
import { accountsOf, accountWords, capital, entryWords, moment, payment, raiseWords, whose } from "./words.js";

/** @type {Values} */
const tones = {
  "entry.executed": "good",
  "entry.recorded": "good",
  "approval.approved": "good",
  "entry.held": "warn",
  "approval.requested": "warn",
  "raise.added": "warn",
  "entry.failed": "bad",
  "call.denied": "bad",
  "approval.rejected": "bad",
  "ledger.frozen": "bad",
  "circuit.opened": "bad",
};

/** @type {Values} */
const labels = {
  "config.adopted": "config changed",
  "approval.requested": "queued",
  "approval.approved": "approved",
  "approval.rejected": "rejected",
};

/** @type {Values} */
const leaseLabels = {
  "entry.held": "lease opened",
  "entry.trimmed": "lease trimmed",
  "entry.executed": "lease settled",
};

/** @param {Change} change */
function changeWords({ account = "", key, from, to }) {
  if (key === "account") return `${accountWords(account)} ${to}`;
  const name = `${account} ${key}`.trim();
  return from && to ? `${name}: from ${from} to ${to}` : `${name}: ${to ? `set to ${to}` : `no longer ${from}`}`;
}

/** @param {JournalEvent} event */
export function describe(event) {
  const { kind, entry, denial, approval, grant, envelope, raise, changes = [] } = event;
  const asked = denial ?? approval;
  const label =
    (entry?.lease && leaseLabels[kind]) || labels[kind] || kind.replace(/^(entry|call)\./, "").replace(/[._]/g, " ");
  const what = dotted(
    entry && entryWords(entry),
    asked && payment(asked.intents),
    denial?.code,
    entry?.refunded && `${entry.refunded} refunded`,
    ...(entry?.flags ?? []),
    grant && `${grant.account} (${grant.name})`,
    envelope && `${envelope.amount} ${envelope.currency}`,
    raise && raiseWords(raise),
    ...changes.slice(0, 3).map(changeWords),
    changes.length > 3 && `and ${changes.length - 3} more`,
    event.account?.name,
    event.claim?.name,
    event.circuit?.service,
    event.note,
    event.by && `by ${event.by}`,
  );
  return {
    label,
    tone: tones[kind] ?? "muted",
    what: what || capital(label),
    accounts: entry ? accountsOf(entry) : asked?.accounts,
  };
}

/** Shows an event, with its entry as that is now, and the policies that judged it. @param {JournalEvent} event */
export async function inspect(event) {
  const { label, what, accounts } = describe(event);
  const { denial, approval, raise, changes } = event;
  const call = event.entry ?? denial;
  /** @type {[Entry | undefined, string[]]} */
  const [entry, policies] = await Promise.all([
    event.entry && api(`entries/${event.entry.id}`).catch(() => undefined),
    Promise.all((call?.grants ?? (event.grant ? [event.grant.id] : [])).map(policyText)),
  ]);
  const why = (denial ?? approval ?? raise)?.reason;
  const list = facts({
    What: changes?.map(changeWords).join("\n") || what,
    When: new Date(event.at).toLocaleString(),
    Why: why && sentence(why),
    "Next step": denial?.hint,
    Entry: entry && `${entry.id}, now ${entry.state}`,
    Refunded:
      entry &&
      some(entry.refunded) &&
      `${entry.refunded}, which leaves ${minus(entry.amount, entry.refunded ?? "0")} ${entry.currency ?? ""}`,
    Approval: approval?.id,
    Ends: raise && moment(raise.expires),
    Whose: whose(accounts),
    Project: entry?.project,
    Reference: entry?.reference,
    Note: entry?.note,
    Tool: call?.tool,
    Call: call?.tool_use_id,
  });
  const heading = call && policies.length > 0 && el("h3", {}, "The policies that judged it");
  open(
    `Event ${event.seq}: ${label}`,
    [list, heading, ...policies.map((text) => el("pre", {}, text))],
    entry ? entryActs(entry) : [],
  );
}

/** @param {string} id */
const policyText = (id) =>
  /** @type {Promise<Grant>} */ (api(`grants/${id}`)).then(({ toml = "" }) => toml.trimEnd(), messageOf);
