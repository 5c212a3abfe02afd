// The live feed and the searchable journal.
import { api, messageOf } from "./client.js";
import { byId, el, field, show, span, toast } from "./dom.js";
import { describe, inspect } from "./event.js";
import { moment, whose } from "./words.js";

const pageSize = 25;

/**
 * The matches of one search, which grow at both ends. They are all of those after "before", up to "head".
 * @returns {{query: URLSearchParams, events: JournalEvent[], head?: number, before?: number, room: number}}
 */
const newListing = () => ({
  query: new URLSearchParams({ q: field("search").value, kind: field("kind").value }),
  events: [],
  room: pageSize,
});

let listing = newListing();

/** @param {JournalEvent[]} events */
export const showFeed = (events) => show("feed", events.map(row), "Nothing has happened yet.");

/** Adds what has happened since the last look, however far back the reader has gone. */
export async function refreshJournal() {
  const [mine, after] = [listing, listing.head];
  /** @type {EventPage} */
  const page = await api(`events?${mine.query}&after=${after ?? 0}&limit=${Math.min(mine.room, 500)}`);
  if (mine.head !== after) return; // Another look has answered first.
  if (page.head < (after ?? 0)) return search(); // The ledger was restored from an earlier copy.
  // If more happened than one page holds, the old rows no longer join on to the new.
  if (after === undefined || page.before) Object.assign(mine, { events: page.events, before: page.before });
  else mine.events.unshift(...page.events);
  mine.head = page.head;
  // Rows stay under the reader's eyes for a good while, but a page that is left open must not grow for ever.
  if (mine.events.length > mine.room + 500) mine.before = mine.events.splice(mine.room)[0].seq + 1;
  draw();
}

async function lookFurtherBack() {
  const [mine, { before }] = [listing, listing];
  /** @type {EventPage} */
  const page = await api(`events?${mine.query}&before=${before}&limit=${pageSize}`);
  if (mine.before !== before) return;
  mine.events.push(...page.events);
  Object.assign(mine, { before: page.before, room: Math.max(mine.events.length, pageSize) });
  draw();
}

/** @returns {Promise<void>} */
function search() {
  listing = newListing();
  return refreshJournal();
}

function draw() {
  if (listing.head === undefined) return;
  show("events", listing.events.map(row), listing.before ? "No match among the newer events." : "No event matches.");
  byId("older").hidden = !listing.before;
}

/** @param {JournalEvent} event */
function row(event) {
  const { label, tone, what, accounts } = describe(event);
  return el(
    "button",
    { className: "event", value: String(event.seq), onclick: () => inspect(event) },
    span(`pill ${tone}`, label),
    el("time", { className: "muted small", dateTime: event.at }, moment(event.at)),
    span("what", what),
    span("whose muted small", whose(accounts)),
  );
}

/** @param {unknown} error */
const complain = (error) => toast(`The journal could not be read. ${messageOf(error)}`);

let typing = 0;
byId("search").oninput = byId("kind").onchange = () => {
  clearTimeout(typing);
  typing = setTimeout(() => search().catch(complain), 200);
};
byId("older").onclick = () => lookFurtherBack().catch(complain);
