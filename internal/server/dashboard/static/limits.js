// Where each limit stands.
import { meter } from "./charts.js";
import { byId, div, dotted, el, p, show, span } from "./dom.js";
import { some } from "./money.js";
import { state } from "./state.js";
import { accountTitle, moment, relative } from "./words.js";

export function showLimits() {
  const { grants, last_valid } = state.status;
  const nodes = grants.flatMap((grant) => {
    const { per_transaction, ask_above, valid_until, currency = "" } = grant.policy;
    const raised = state.status.per_transaction?.[grant.id];
    const [rows, terms] = [
      limitRows(grant),
      dotted(
        grant.state !== "active" && grant.state,
        per_transaction && `${raised ?? per_transaction} ${currency} a payment`,
        raised && `raised from ${per_transaction}`,
        ask_above && `asks above ${ask_above}`,
        valid_until && `valid until ${moment(valid_until)}`,
      ),
    ];
    const name = accountTitle(grant.account) + (grant.name === "config" ? "" : ` (${grant.name})`);
    return rows.length || terms ? [div("account", el("h3", {}, name), terms && p("muted small", terms), ...rows)] : [];
  });
  byId("last-valid").hidden = !last_valid || !nodes.length;
  show(
    "limits",
    nodes,
    last_valid
      ? "The config is invalid, and no earlier caps are known."
      : "No limits yet. Add some under [policy] in vaduno.toml, and they appear here.",
  );
}

/** A limit for each merchant, or the like, shows this many of its allowances. */
const mostBuckets = 5;

/** @param {Grant} grant */
export function limitRows({ account, name }) {
  const own = state.status.limits.filter((limit) => limit.account === account && limit.grant === name);
  return [...new Set(own.map(({ label }) => label))].flatMap((label) => {
    const buckets = own
      .filter((limit) => limit.label === label)
      .sort((a, b) => Number(a.remaining) - Number(b.remaining));
    const rest = buckets.length - mostBuckets;
    return [
      ...buckets.slice(0, mostBuckets).map(row),
      ...(rest > 0 ? [p("limit muted small", `And ${rest} more, with at least as much left.`)] : []),
    ];
  });
}

/** @param {Limit} limit */
function row({ label, bucket, max, raised, spent, estimated, held, remaining, returns, note }) {
  const tone = !some(remaining) ? "bad" : Number(remaining) <= Number(max) / 5 ? "warn" : "";
  return div(
    "limit",
    div(
      "between",
      span("", bucket ? `${label}: ${bucket}` : label),
      el("strong", { className: tone }, `${remaining} left`),
    ),
    meter(Number(max), { spent: Number(spent), held: Number(held) }),
    div(
      "key muted small",
      span("spent", `${spent} spent`),
      some(estimated) && span("warn", `${estimated} of it estimated`),
      some(held) && span("held", `${held} held`),
      raised && span("good", `raised by ${raised}`),
      returns && span("", `some returns ${relative(returns)}`),
      note && span("", note),
    ),
  );
}
