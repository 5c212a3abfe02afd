// Draws bars and columns. Floats size them; every figure that is shown stays a string.
import { div, dotted, el, span } from "./dom.js";

/** Draws a bar of parts. The text beside it says the same, so a screen reader skips it. @param {number} whole @param {Record<string, number>} parts */
export function meter(whole, parts) {
  const bar = el("span", { className: "meter", ariaHidden: "true" });
  for (const [className, size] of Object.entries(parts)) {
    if (size > 0) bar.appendChild(span(className)).style.width = `max(3px, ${(100 * size) / Math.max(whole, size)}%)`;
  }
  return bar;
}

/** Draws amounts over time. At least one must be above zero. @param {{label: string, amount?: string, note?: string}[]} steps @param {string} currency */
export function plot(steps, currency) {
  const most = Math.max(...steps.map(({ amount = 0 }) => Number(amount)));
  const magnitude = 10 ** Math.floor(Math.log10(most));
  const top = magnitude * ([1, 2, 4, 6, 8].find((n) => n * magnitude >= most) ?? 10);
  const columns = steps.map(({ label, amount = "0.00", note }) => {
    const title = dotted(`${label}: ${amount} ${currency}`, note);
    const column = el("div", Number(amount) ? { title, role: "img", ariaLabel: title } : {});
    column.style.height = Number(amount) ? `max(2px, ${(100 * Number(amount)) / top}%)` : "0";
    return column;
  });
  const scale = [top, top / 2, 0].map((n) => span("", n.toLocaleString(undefined, { maximumSignificantDigits: 2 })));
  return el(
    "div",
    { className: "plot", role: "group", ariaLabel: `Chart of spending in ${currency}` },
    el("div", { className: "scale", ariaHidden: "true" }, ...scale),
    div("columns", ...columns),
    el(
      "div",
      { className: "between", ariaHidden: "true" },
      span("", steps[0].label),
      span("", steps[steps.length - 1].label),
    ),
  );
}
