// The live feed, the searchable journal, and one event in full.
import { api, messageOf } from "./client.js";
import { open } from "./dialog.js";
import { byId, el, field, show, span } from "./dom.js";
import { entryActs } from "./pending.js";
import { describe, moment, spender } from "./words.js";

/** @type {JournalEvent[]} */
let found = [];
/** @type {number | undefined} */
let before;
let searches = 0;
let paged = false;

/** @param {JournalEvent[]} events */
export const showFeed = (events) => show("feed", events.map((event) => row(event, true)), "Nothing has happened yet.");

/** Shows the newest matches, unless the reader has paged back and would lose their place. */
export const refreshJournal = () => (paged ? Promise.resolve() : search(false));

/** @param {boolean} older continues the listing */
export async function search(older) {
  const mine = ++searches;
  const query = new URLSearchParams({ q: field("search").value, kind: field("kind").value, limit: "15" });
  if (older) query.set("before", String(before));
  /** @type {EventPage} */
  const page = await api(`events?${query}`);
  if (mine !== searches) return;
  [found, before, paged] = [older ? [...found, ...page.events] : page.events, page.before, older];
  show("journal", found.map((event) => row(event, false)), before ? "No match among the newer events." : "No event matches.");
  byId("older").hidden = !before;
}

/** @param {JournalEvent} event @param {boolean} narrow */
function row(event, narrow) {
  const { label, verb, tone, what, accounts } = describe(event);
  return el("button", { className: "event", value: String(event.seq), onclick: () => inspect(event) },
    el("time", { className: "muted", dateTime: event.at }, moment(event.at)),
    span(`pill ${tone}`, narrow ? verb : label), span("what clip", what), span("accounts muted clip", spender(accounts)));
}

/** @param {JournalEvent} event */
async function inspect(event) {
  const { label, what, accounts } = describe(event);
  const call = event.entry ?? event.denial;
  /** @type {Entry | undefined} */
  const entry = event.entry && (await api(`entries/${event.entry.id}`).catch(() => undefined));
  const facts = {
    What: what, When: new Date(event.at).toLocaleString(), Why: (event.denial ?? event.approval)?.reason,
    Entry: entry && `${entry.id}, now ${entry.state}`, Tool: call?.tool, Call: call?.tool_use_id, Accounts: accounts?.join(", "),
  };
  const list = el("dl", {}, ...Object.entries(facts).flatMap(([name, value]) => (value ? [el("dt", {}, name), el("dd", {}, value)] : [])));
  const policies = await Promise.all((call?.grants ?? (event.grant ? [event.grant.id] : [])).map(policyText));
  const heading = call && policies.length ? [el("h3", {}, "The policies that judged it")] : [];
  open(`Event ${event.seq}: ${label}`, [list, ...heading, ...policies.map((text) => el("pre", {}, text))], entry ? entryActs(entry) : []);
}

/** @param {string} id */
const policyText = (id) => /** @type {Promise<Grant>} */ (api(`grants/${id}`)).then(({ toml = "" }) => toml.trimEnd(), messageOf);
