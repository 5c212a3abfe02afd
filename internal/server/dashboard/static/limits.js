import { div, el, meter, show, span } from "./dom.js";
import { relative } from "./words.js";

/** @param {Status} status */
export function showLimits({ grants, limits }) {
  const nodes = grants.flatMap((grant) => {
    const own = limits.filter((limit) => limit.account === grant.account && limit.grant === grant.name);
    const { per_transaction, ask_above, currency = "" } = grant.policy;
    const notes = [
      grant.state !== "active" && grant.state,
      per_transaction && `${per_transaction} ${currency} a payment`,
      ask_above && `asks above ${ask_above}`,
    ].filter(Boolean);
    const name = grant.name === "config" ? grant.account : `${grant.account} (${grant.name})`;
    return own.length || notes.length ? [el("h3", {}, name, span("muted", notes.join(" · "))), ...own.map(row)] : [];
  });
  show("limits", nodes, "No limits yet. Add some under [policy] in vaduno.toml, and they appear here.");
}

/** @param {Limit} limit */
function row({ label, bucket, max, spent, held, remaining, returns, note }) {
  const tone = Number(remaining) === 0 ? "bad" : Number(remaining) <= Number(max) / 5 ? "warn" : "";
  return div("limit",
    div("between", span("", bucket ? `${label}: ${bucket}` : label), el("strong", { className: tone }, `${remaining} left`)),
    meter(Number(max), { spent: Number(spent), held: Number(held) }),
    div("muted small", [`${spent} spent`, `${held} held`, returns && `some returns ${relative(returns)}`, note].filter(Boolean).join(" · ")),
  );
}
