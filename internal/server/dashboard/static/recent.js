// The overview's charts of recent spending.
import { ahead, dateWords, dayOf } from "./calendar.js";
import { meter, plot } from "./charts.js";
import { api } from "./client.js";
import { byId, div, dotted, el, field, options, say, show, span } from "./dom.js";
import { wake } from "./live.js";
import { minus, some } from "./money.js";
import { zone } from "./state.js";
import { counted, moment } from "./words.js";

/** Reads and draws the chosen range, in one currency: currencies are never added together. */
export async function refreshRecent() {
  const [hours, steps] = field("range").value.split(" ").map(Number);
  const [now, length] = [new Date().setMilliseconds(0), (hours === 24 ? 24 : 1) * 3_600_000];
  const until = new Date(now + length - ((now + ahead(now, zone())) % length));
  /** @type {Spending} */
  const spending = await api(`spend?step=${hours}h&steps=${steps}&until=${until.toISOString()}`);

  const currencies = Object.keys(spending.total.money).filter((code) => some(spending.total.money[code]));
  const currency = currencies.includes(field("currency").value) ? field("currency").value : currencies[0];
  show("currency", options(currencies.map((code) => [code, code])));
  Object.assign(field("currency"), { value: currency, hidden: currencies.length < 2 });
  say("total", currency ? `${spent(spending.total, currency)} ${currency} spent` : "");
  say("total-detail", beside(spending.total, currency));

  const columns = spending.steps.map(({ from = "", ...step }) => ({
    label:
      // A day is named by its middle, because a change of the clocks moves its start.
      hours === 24 ? dateWords(dayOf(new Date(Date.parse(from) + length / 2), zone())) : moment(from),
    amount: spent(step, currency),
    note: beside(step, currency),
  }));
  show(
    "over-time",
    [columns.some(({ amount }) => some(amount)) && plot(columns, currency)],
    "Nothing was spent in this range.",
  );
  show("by-merchant", ranking(spending.by_merchant, currency), "No merchant was paid in this range.");
  show("by-agent", ranking(spending.by_agent, currency), "No named agent spent in this range.");
  byId("models").hidden = !spending.by_model.length;
  show(
    "by-model",
    [
      ...ranking(spending.by_model, currency, ({ calls }) => counted(calls, "request")),
      some(spending.total.estimated?.[currency]) &&
        div("share muted small", "These may include estimates. The report shows them for each model."),
    ],
    `No model was paid for in ${currency}.`,
  );
}

/** A share's money includes what is held, which is not spent yet. @param {Share} share @param {string} currency */
const spent = ({ money, held }, currency) => minus(money[currency] ?? "0", held?.[currency] ?? "0");

/** Says what must be known beside a share's spending. @param {Share} share @param {string} currency */
const beside = ({ estimated, held }, currency) =>
  dotted(
    some(estimated?.[currency]) && `${estimated?.[currency]} of it estimated`,
    some(held?.[currency]) && `${held?.[currency]} more is held`,
  );

/** @param {Share[]} shares @param {string} currency @param {(share: Share) => string} [detail] gives a line for under each bar */
function ranking(shares, currency, detail) {
  /** @param {Share} share */
  const size = ({ money }) => Number(money[currency] ?? 0);
  const ranked = shares.filter(size).sort((a, b) => Number(spent(b, currency)) - Number(spent(a, currency)));
  const rows = ranked.slice(0, 6).map((share) =>
    div(
      "share",
      div("between", span("", share.name), el("strong", {}, spent(share, currency))),
      meter(Math.max(...ranked.map(size)), {
        spent: Number(spent(share, currency)),
        held: Number(share.held?.[currency]),
      }),
      div("muted small", dotted(detail?.(share), beside(share, currency))),
    ),
  );
  return ranked.length > 6
    ? [...rows, div("share muted small", "These are the six largest. The report has them all.")]
    : rows;
}

byId("range").onchange = byId("currency").onchange = wake;
