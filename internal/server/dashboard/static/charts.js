import { api } from "./client.js";
import { byId, div, el, field, meter, show, span } from "./dom.js";
import { moment, requests } from "./words.js";

/** Reads and draws the chosen range, in one currency: currencies are never added together. */
export async function refreshCharts() {
  const range = field("range").value;
  const [hours, steps] = range.split(" ").map(Number);
  const until = new Date();
  until.setHours(hours === 24 ? 24 : until.getHours() + 1, 0, 0, 0);
  /** @type {Spending} */
  const spending = await api(`spend?step=${hours}h&steps=${steps}&until=${until.toISOString()}`);
  if (range !== field("range").value) return;

  const currencies = Object.keys(spending.total.money);
  const currency = currencies.includes(field("currency").value) ? field("currency").value : currencies[0];
  show("currency", currencies.map((code) => el("option", {}, code)));
  Object.assign(field("currency"), { value: currency, hidden: currencies.length < 2 });
  byId("total").textContent = currency ? `${spending.total.money[currency]} ${currency}` : "";

  show("over-time", currency ? [plot(spending.steps, currency, hours === 24)] : [], "Nothing was spent in this range.");
  show("by-merchant", ranking(spending.by_merchant, currency), "No merchant was paid in this range.");
  show("by-agent", ranking(spending.by_agent, currency), "No named agent spent in this range.");
  byId("models").hidden = !spending.by_model.length;
  show("by-model", ranking(spending.by_model, currency, ({ calls }) => requests(calls)), `No model was paid for in ${currency}.`);
}

/** @param {Share[]} steps @param {string} currency @param {boolean} daily */
function plot(steps, currency, daily) {
  const most = Math.max(...steps.map(({ money }) => Number(money[currency] ?? 0)));
  const magnitude = 10 ** Math.floor(Math.log10(most));
  const top = magnitude * ([1, 2, 4, 6, 8].find((n) => n * magnitude >= most) ?? 10);
  /** @param {Share} step */
  const label = ({ from = "" }) => (daily ? new Date(from).toLocaleDateString(undefined, { month: "short", day: "numeric" }) : moment(from));
  const columns = steps.map((step) => {
    const amount = step.money[currency];
    const title = `${label(step)}: ${amount ?? "0.00"} ${currency}`;
    const column = el("div", { title, role: "img", ariaLabel: title });
    column.style.height = amount ? `max(2px, ${(100 * Number(amount)) / top}%)` : "0";
    return column;
  });
  return div("plot",
    div("scale", ...[top, top / 2, 0].map((n) => span("", n.toLocaleString(undefined, { maximumSignificantDigits: 2 })))),
    div("columns", ...columns),
    div("between", span("", label(steps[0])), span("", label(steps[steps.length - 1]))),
  );
}

/** @param {Share[]} shares @param {string} currency @param {(share: Share) => string} [detail] gives a line for under each bar */
function ranking(shares, currency, detail) {
  /** @param {Share} share */
  const size = ({ money }) => Number(money[currency] ?? 0);
  const ranked = shares.filter(size).sort((a, b) => size(b) - size(a));
  const rows = ranked.slice(0, 6).map((share) =>
    div("share", div("between", span("clip", share.name ?? ""), el("strong", {}, share.money[currency])),
      meter(size(ranked[0]), { spent: size(share) }), detail && div("muted small", detail(share))));
  return ranked.length > 6 ? [...rows, div("share muted small", "The six largest are shown.")] : rows;
}
