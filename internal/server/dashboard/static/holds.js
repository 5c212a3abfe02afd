// The entries that count without being known to be paid, and what an operator can do to any entry.
import { api, messageOf } from "./client.js";
import { actButton } from "./dialog.js";
import { dotted, item, p, show, span } from "./dom.js";
import { paced } from "./live.js";
import { minus, some } from "./money.js";
import { accountsOf, entryWords, isRunning, relative, whose } from "./words.js";

/** @type {Record<"held" | "failed", EntryPage | undefined>} */
const lists = { held: undefined, failed: undefined };

let problem = "";

/** Failed entries have no index of their own, so the rest of the page does not wait for them. */
const refreshFailed = paced(async () => {
  try {
    [lists.failed, problem] = [await api("entries?state=failed&limit=50"), ""];
  } catch (error) {
    problem = `The failed payments could not be read. ${messageOf(error)}`;
  }
  draw();
  return !problem;
});

export async function refreshHolds() {
  refreshFailed();
  lists.held = await api("entries?state=held&limit=100");
  draw();
}

function draw() {
  const { held, failed } = lists;
  show(
    "holds",
    [
      ...[held, failed].flatMap((page) => page?.entries ?? []).map(row),
      (held?.next || failed?.next) && p("empty", "Older ones are left out. 'vaduno-hook entries' lists them all."),
      problem && p("empty bad", problem),
    ],
    held && failed && "Every payment has been settled.",
  );
}

/** @param {Entry} entry */
function row(entry) {
  const who = dotted(whose(accountsOf(entry)), entry.project?.split(/[\\/]/).at(-1)) || "no named agent";
  if (isRunning(entry))
    return item(entryWords(entry), dotted(who, "the meter gives back what it does not spend"), [
      span("pill good", "Running"),
    ]);
  const source = entry.lease ? "its meter stopped reporting, so all of it counts" : entry.tool;
  const details = span(
    "",
    entry.state === "failed" && span("bad", "Failed, and still counts · "),
    dotted(who, source, relative(entry.at)),
  );
  return item(entryWords(entry), details, entryActs(entry));
}

/** Gives the buttons that an entry's state allows. A running lease has none, because its meter will settle it. @param {Entry} entry */
export function entryActs(entry) {
  if (isRunning(entry)) return [];
  const { id, state, amount, refunded = "0", currency = "" } = entry;
  const [subject, left] = [entryWords(entry), minus(amount, refunded)];
  /** @type {Act} */
  const release = {
    label: "Release",
    path: `entries/${id}/release`,
    subject,
    done: "Released.",
    effect: "Its budget comes back. Do this only if you know that nothing was charged.",
  };
  /** @type {Act} */
  const settle = {
    label: "Settle",
    path: `entries/${id}/settle`,
    subject,
    done: "Settled.",
    effect: "It counts as executed.",
    fields: [
      {
        name: "amount",
        label: "Amount really charged",
        hint: `Leave it empty to keep ${amount} ${currency}.`,
        amount: {},
      },
    ],
  };
  /** @type {Act} */
  const refund = {
    label: "Refund",
    path: `entries/${id}/refund`,
    done: "The refund is recorded.",
    subject: some(refunded) ? `${left} ${currency} is left to refund` : subject,
    effect: `${some(refunded) ? `Of ${subject}, ${refunded} has come back already. ` : ""}This records money that has come back. It moves none.`,
    fields: [
      { name: "amount", label: "Amount", hint: `Leave it empty for all ${left} ${currency}.`, amount: { most: left } },
    ],
  };
  const refundable = some(left) || !some(refunded); // An entry without money may have credits to give back.
  return {
    held: [release, settle],
    failed: [release, settle],
    released: [settle],
    executed: refundable ? [refund] : [],
  }[state].map((act) => actButton(act));
}
