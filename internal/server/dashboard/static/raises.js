// Raises a limit for a time, and lists the raises that are active.
import { actButton, ask } from "./dialog.js";
import { byId, dotted, item, show } from "./dom.js";
import { accounts, currencyOf, may, state } from "./state.js";
import { accountTitle, moment, raiseWords, relative } from "./words.js";

/** Gives the accounts that have a cap on money, and that the viewer has authority above. */
export function raisable() {
  const { grants } = state.status;
  const capped = grants
    .filter(({ policy }) => policy.per_transaction || policy.limits?.some(({ amount }) => amount))
    .map(({ account }) => account);
  return accounts().filter((account) => capped.includes(account) && may("raise", account));
}

export function showRaises() {
  byId("raise").hidden = !raisable().length;
  show(
    "raises",
    (state.status.raises ?? []).map((raise) => {
      const subject = raiseWords(raise);
      const end = {
        label: "End",
        title: "End this raise?",
        path: `raises/${raise.id}/end`,
        subject,
        done: "The raise has ended.",
        effect: "The limits go back to what they were. What was spent stays counted.",
      };
      return item(
        subject,
        dotted(`Ends ${relative(raise.expires)}, ${moment(raise.expires)}`, raise.reason, raise.by && `by ${raise.by}`),
        [may("end_raise", raise.account) && actButton(end)],
      );
    }),
  );
}

/** @param {string} until */
function spanUntil(until) {
  const seconds = Math.floor((Date.parse(until) - Date.now()) / 1000);
  if (seconds <= 0) throw new Error("The end must be in the future.");
  return `${seconds}s`;
}

/** @type {Choice[]} */
const spans = [
  ["1h", "In 1 hour"],
  ["8h", "In 8 hours"],
  ["24h", "In 24 hours"],
  ["7d", "In 7 days"],
  ["", "At a time…"],
];

/** Opens the form of a raise. @param {Need} [need] fills it in @param {Partial<Act>} [more] */
export function askToRaise(need, more) {
  const span = need?.for ?? "24h";
  ask({
    ...more,
    label: "Raise",
    title: "Raise a limit",
    path: "raises",
    done: "The limit is raised.",
    effect: "The amount is added to each money limit of the account, until the raise ends.",
    fields: [
      {
        name: "account",
        label: "Account",
        value: need?.account,
        choices: raisable().map((account) => [account, dotted(accountTitle(account), currencyOf(account))]),
      },
      { name: "amount", label: "Amount to add", amount: { zero: true }, value: need?.amount },
      { name: "per_transaction", label: "Most for one payment (optional)", amount: {}, value: need?.per_transaction },
      {
        name: "for",
        label: "Ends",
        value: span,
        choices: spans.some(([value]) => value === span) ? spans : [[span, `In ${span}`], ...spans],
      },
      { name: "until", label: "End time", time: true, required: true, when: (typed) => !typed.for },
      { name: "reason", label: "Reason (optional)" },
    ],
    body({ until, ...raise }) {
      if (!Number(raise.amount ?? 0) && !raise.per_transaction)
        throw new Error("Give an amount to add, or the most for one payment.");
      return { ...raise, for: until ? spanUntil(until) : raise.for };
    },
  });
}

byId("raise").onclick = () => askToRaise();
