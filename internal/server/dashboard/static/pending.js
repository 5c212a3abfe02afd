// Lists the approvals and holds that are waiting for a person.
import { actButton } from "./dialog.js";
import { div, el, show, span } from "./dom.js";
import { accountsOf, entryWords, isRunning, payment, relative, spender } from "./words.js";

/** @param {string} subject @param {(string | undefined)[]} details @param {Node[]} buttons */
const item = (subject, details, buttons) =>
  div("item", div("", el("strong", {}, subject), div("muted small", details.filter(Boolean).join(" · "))), div("actions", ...buttons));

/** @param {Approval[]} approvals newest first */
export function showApprovals(approvals) {
  const nodes = approvals.toReversed().map(({ id, intents, accounts, tool, expires, reason }) => {
    const subject = payment(intents);
    return item(subject, [spender(accounts), tool, `expires ${relative(expires)}`], [
      actButton({ label: "Reject", path: `approvals/${id}/reject`, subject, effect: "The payment stays denied." }),
      actButton({ label: "Approve", path: `approvals/${id}/approve`, subject, effect: `${reason}. It may then pass once, if every cap allows it.` }, "primary"),
    ]);
  });
  show("approvals", nodes, "Nothing is waiting for you.");
}

/** @param {Entry[]} holds */
export function showHolds(holds) {
  const nodes = holds.map((entry) => {
    const who = spender(accountsOf(entry));
    if (isRunning(entry)) return item(entryWords(entry), [who, "the meter gives back what it does not spend"], [span("pill good", "Running")]);
    const source = entry.lease ? "its meter stopped reporting, so all of it counts" : entry.tool;
    return item(entryWords(entry), [who, source, relative(entry.at)], entryActs(entry));
  });
  show("holds", nodes, "Every payment has been settled.");
}

/** Gives the buttons that an entry's state allows. A running lease has none, because its meter will settle it. @param {Entry} entry */
export function entryActs(entry) {
  if (isRunning(entry)) return [];
  const { id, state } = entry;
  const subject = entryWords(entry);
  const release = { label: "Release", path: `entries/${id}/release`, subject, effect: "Its budget comes back. Do this only if you know that nothing was charged." };
  const settle = {
    label: "Settle", path: `entries/${id}/settle`, subject, effect: "It counts as executed.",
    input: { name: "amount", label: "Amount really charged (leave empty to keep it)" },
  };
  const refund = {
    label: "Refund", path: `entries/${id}/refund`, subject, effect: "This records money that has come back. It moves none.",
    input: { name: "amount", label: "Amount (leave empty for all that is left)" },
  };
  return { held: [release, settle], failed: [release, settle], released: [settle], executed: [refund] }[state].map((act) => actButton(act));
}
