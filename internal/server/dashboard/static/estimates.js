// Corrects the estimates of a report together, as 'settle --estimates' does.
import { open } from "./dialog.js";
import { dotted, item } from "./dom.js";
import { cents } from "./money.js";
import { counted } from "./words.js";

/**
 * @param {URLSearchParams} query chooses the payments @param {string} from what their estimates add up to
 * @param {string} currency @param {string} scope the query in words @returns {Act}
 */
export const correctEstimates = (query, from, currency, scope) => ({
  label: "Correct",
  title: "Correct these estimates?",
  path: "estimates/settle",
  subject: `${from} ${currency} estimated in ${scope}`,
  effect: "The total is shared among the estimates alone, so take the exact payments off the bill first.",
  done: "The estimates are corrected.",
  fields: [
    {
      name: "amount",
      label: `What they really cost, in ${currency}`,
      hint: "Leave it empty to price them again from their tokens.",
      amount: { zero: true },
    },
  ],
  body: ({ amount }) => ({ ...Object.fromEntries(query), currency, from, amount }),
  askFirst: true,
  result(answer) {
    const { chosen, corrected, rows } = /** @type {EstimatesOutcome} */ (answer);
    open(
      `Corrected ${corrected} of ${counted(chosen, "estimate")}`,
      rows.map(({ merchant, model, from, to, still_estimated }) => {
        const standing = still_estimated ? `still estimated, because ${still_estimated}` : "exact";
        const amounts = `From ${cents(from, currency)} to ${cents(to, currency)} ${currency}`;
        return item(dotted(merchant, model) || "No merchant", `${amounts}, and ${standing}`, []);
      }),
    );
  },
});
