// Raises a limit for a time, and lists the raises that are active.
import { actButton, ask } from "./dialog.js";
import { byId, dotted, item, show } from "./dom.js";
import { accounts, currencyOf, isOwner, state } from "./state.js";
import { accountTitle, moment, raiseWords, relative } from "./words.js";

/** Gives the accounts that have a cap on money, and that the viewer has authority above. */
function raisable() {
  const { grants } = state.status;
  const capped = grants
    .filter(({ policy }) => policy.per_transaction || policy.limits?.some(({ amount }) => amount))
    .map(({ account }) => account);
  return accounts(isOwner() ? "" : "agent:").filter((account) => capped.includes(account));
}

export function showRaises() {
  byId("raise").hidden = !raisable().length;
  show(
    "raises",
    (state.status.raises ?? []).map((raise) => {
      const subject = raiseWords(raise);
      const mayEnd = isOwner() || /^(workspace|agent):/.test(raise.account);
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
        [mayEnd && actButton(end)],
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

byId("raise").onclick = () =>
  ask({
    label: "Raise",
    title: "Raise a limit",
    path: "raises",
    done: "The limit is raised.",
    effect: "The amount is added to each money limit of the account, until the raise ends.",
    fields: [
      {
        name: "account",
        label: "Account",
        choices: raisable().map((account) => [account, dotted(accountTitle(account), currencyOf(account))]),
      },
      { name: "amount", label: "Amount to add", amount: { zero: true } },
      { name: "per_transaction", label: "Most for one payment (optional)", amount: {} },
      {
        name: "for",
        label: "Ends",
        value: "24h",
        choices: [
          ["1h", "In 1 hour"],
          ["8h", "In 8 hours"],
          ["24h", "In 24 hours"],
          ["7d", "In 7 days"],
          ["", "At a time…"],
        ],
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
