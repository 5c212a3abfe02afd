// The report: what was spent in a month or a range, by any key.
import { dateWords, dayOf, shift, stepsBetween } from "./calendar.js";
import { meter, plot } from "./charts.js";
import { api, isAway, messageOf, request } from "./client.js";
import { byId, dotted, el, field, options, p, say, show, span } from "./dom.js";
import { paced } from "./live.js";
import { some, sum } from "./money.js";
import { grantOf } from "./state.js";
import { capital, counted } from "./words.js";

/** @type {ReportKey[]} */
const keys = ["merchant", "agent", "workspace", "project", "session", "host", "rule", "category", "model", "day"];
const mostRows = 200;

/** The values that the report is narrowed to. @type {Map<string, string>} */
const filters = new Map();
let reads = 0;
let serverWasAway = false;

function offerChoices() {
  const today = dayOf(new Date(), grantOf("policy", "config")?.policy.timezone ?? "UTC");
  const months = Array.from({ length: 24 }, (_, back) => shift(today.slice(0, 7), -back));
  const choices = () => options(keys.map((key) => [key, capital(key)]));
  show(
    "period",
    options([
      ["range", "Any range…"],
      ["all", "All time"],
    ]).concat(options(months.map((month) => [month, dateWords(month)]))),
  );
  show("by", choices());
  show("then-by", [...options([["", "Nothing"]]), ...choices()]);
  [field("period").value, field("first-day").value, field("last-day").value] = [months[0], `${months[0]}-01`, today];
}

/** Reads the form. The last day is part of the range, while the server's "until" is not. */
function chosen() {
  const period = field("period").value;
  const by = /** @type {ReportKey[]} */ ([...new Set([field("by").value, field("then-by").value].filter(Boolean))]);
  const query = new URLSearchParams([...filters]);
  let [first, last, title, name] = ["", "", "All time", period];
  if (period === "range") {
    [first, last] = [field("first-day").value, field("last-day").value];
    if (first.length > 10 || last.length > 10) throw new Error("A year has four digits.");
    if (first && last && last < first) throw new Error("The last day is before the first.");
    if (first) query.set("since", first);
    if (last) query.set("until", shift(last, 1));
    [title, name] = [
      `${first ? dateWords(first) : "The start"} to ${last ? dateWords(last) : "today"}`,
      `${first || "start"}-to-${last || "today"}`,
    ];
  } else if (period !== "all") {
    query.set("month", period);
    [first, last, title] = [`${period}-01`, shift(`${shift(period, 1)}-01`, -1), dateWords(period)];
  }
  return { query, by, first, last, title, name };
}

/** Reads and draws the report, and tells whether it could. */
async function read() {
  const mine = ++reads;
  serverWasAway = false;
  try {
    if (!field("period").value) offerChoices();
    const choice = chosen();
    /** @type {SpendReport[]} */
    const [report, daily] = await Promise.all([choice.by, "day"].map((by) => api(`report?${choice.query}&by=${by}`)));
    if (mine === reads) draw(choice, report, daily.rows);
    return true;
  } catch (error) {
    if (mine === reads) showOutcome(messageOf(error));
    serverWasAway ||= isAway(error);
    return false;
  }
}

const readIfChanged = paced(read);

export const refreshReport = () => (serverWasAway ? read() : readIfChanged());

/** A failure hides the figures, which may answer an earlier question. @param {string} message is empty after a success */
function showOutcome(message) {
  say("report-error", message);
  byId("report-sums").hidden = message !== "";
  byId("report-sums").ariaBusy = null;
}

/** @param {Figures} figures */
const cost = ({ spent, held }) => sum(spent, held);

/** @param {Figures[]} rows @returns {Figures} */
const total = (rows) =>
  rows.reduce(
    (a, b) => ({
      spent: sum(a.spent, b.spent),
      held: sum(a.held, b.held),
      refunded: sum(a.refunded, b.refunded),
      count: a.count + b.count,
      unpriced: a.unpriced + b.unpriced,
      estimated: sum(a.estimated, b.estimated),
      input_tokens: a.input_tokens + b.input_tokens,
      output_tokens: a.output_tokens + b.output_tokens,
    }),
    {
      spent: "0.00",
      held: "0.00",
      refunded: "0.00",
      count: 0,
      unpriced: 0,
      estimated: "0.00",
      input_tokens: 0,
      output_tokens: 0,
    },
  );

/** @param {Figures} figures */
const detail = ({ spent, held, refunded, count, unpriced, estimated, input_tokens, output_tokens }) =>
  dotted(
    counted(count, "payment"),
    some(held) && `${spent} spent and ${held} held`,
    some(estimated) && `${estimated} estimated`,
    some(refunded) && `${refunded} refunded`,
    unpriced > 0 && `${unpriced} of unknown cost`,
    input_tokens + output_tokens > 0 &&
      `${input_tokens.toLocaleString()} tokens in and ${output_tokens.toLocaleString()} out`,
  );

/** Draws one currency, since currencies are never added together. @param {ReturnType<typeof chosen>} choice @param {SpendReport} report @param {ReportRow[]} daily */
function draw({ by, first, last, title }, report, daily) {
  const currencies = [...new Set(report.rows.map((row) => row.currency))].sort((a, b) => Number(!a) - Number(!b));
  const picker = field("report-currency");
  const currency = picker.childElementCount && currencies.includes(picker.value) ? picker.value : (currencies[0] ?? "");
  show("report-currency", options(currencies.map((code) => [code, code || "No price"])));
  picker.value = currency;
  showField("report-currency", currencies.length > 1);

  const [rows, days] = [report.rows, daily].map((all) => all.filter((row) => row.currency === currency));
  const others = currencies
    .filter((code) => code && code !== currency)
    .map((code) => `${cost(total(report.rows.filter((row) => row.currency === code)))} ${code}`);
  showOutcome("");
  say("report-title", title);
  say("report-total", currency && `${cost(total(rows))} ${currency}`);
  say(
    "report-detail",
    rows.length
      ? dotted(detail(total(rows)), others.length > 0 && `also ${others.join(" and ")}`, `days in ${report.timezone}`)
      : "",
  );

  const steps = days.length
    ? stepsBetween(first || (days[0].day ?? ""), last || (days[days.length - 1].day ?? ""))
    : [];
  const columns = steps.map((step) => ({
    label: dateWords(step),
    amount: cost(total(days.filter(({ day }) => day?.startsWith(step)))),
  }));
  show("report-chart", [columns.some(({ amount }) => some(amount)) && plot(columns, currency)]);

  const most = rows.reduce((most, row) => Math.max(most, Number(cost(row))), 0);
  show(
    "report-rows",
    [
      ...rows.slice(0, mostRows).map((row) => line(row, by, most)),
      rows.length > mostRows &&
        p("empty", `These are the first ${mostRows} of ${rows.length.toLocaleString()} rows. The CSV has them all.`),
    ],
    "Nothing was spent in this period.",
  );
}

/** @param {string} key @param {string} [value] */
const valueWords = (key, value) => (value ? (key === "day" ? dateWords(value) : value) : `No ${key}`);

/** Gives a row, which narrows the report to itself when it is pressed. @param {ReportRow} row @param {ReportKey[]} by @param {number} most */
function line(row, by, most) {
  const name = by.map((key) => valueWords(key, row[key])).join(" · ");
  const narrow = () => {
    for (const key of by) filters.set(key, row[key] ?? "");
    [field("by").value, field("then-by").value] = [keys.find((key) => !filters.has(key)) ?? "day", ""];
    changed();
    byId("filters").querySelector("button")?.focus();
  };
  return el(
    "button",
    { className: "row", value: `${by} ${name}`, title: "Show only this", onclick: narrow },
    span("between", span("", name), row.currency && el("strong", {}, cost(row))),
    meter(most, { spent: Number(row.spent), held: Number(row.held) }),
    span("muted small", detail(row)),
  );
}

/** @param {string} id @param {boolean} shown */
const showField = (id, shown) => field(id).closest("label")?.toggleAttribute("hidden", !shown);

function changed() {
  for (const id of ["first-day", "last-day"]) showField(id, field("period").value === "range");
  show(
    "filters",
    [...filters].map(([key, value]) => {
      const words = `${capital(key)}: ${valueWords(key, value)}`;
      return el(
        "button",
        { value: key, ariaLabel: `Remove the filter ${words}`, onclick: () => (filters.delete(key), changed()) },
        `${words} ×`,
      );
    }),
  );
  byId("report-sums").ariaBusy = "true";
  read();
}

/** The file is fetched by script, because a plain link would not carry the page's half of the session. */
async function download() {
  try {
    const { query, by, name } = chosen();
    const href = URL.createObjectURL(
      new Blob([await request(`report?${query}&by=${by}&format=csv`)], { type: "text/csv" }),
    );
    el("a", { href, download: `vaduno-${name}-by-${by.join("-")}.csv` }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
    say("report-error", "");
  } catch (error) {
    say("report-error", `The file was not downloaded. ${messageOf(error)}`);
  }
}

byId("report-query").onchange = changed;
byId("report-query").onsubmit = (event) => event.preventDefault();
byId("download").onclick = download;
