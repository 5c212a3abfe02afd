// Signs in, then redraws the page whenever the ledger changes.
import { refreshCharts } from "./charts.js";
import { api, messageOf, SignedOut, signIn } from "./client.js";
import { confirmAct } from "./dialog.js";
import { byId, div, field, show } from "./dom.js";
import { refreshJournal, search, showFeed } from "./journal.js";
import { showLimits } from "./limits.js";
import { showApprovals, showHolds } from "./pending.js";

/** @param {Status} status */
function showState({ frozen, blocked, stops = [], warnings = [] }) {
  const lapsed = stops.filter((stop) => stop.grant).map((stop) => `Spending is denied for ${stop.account}: ${stop.reason}.`);
  const faults = [frozen && `All spending is frozen: ${frozen}`, blocked, ...lapsed].filter(Boolean);
  show("notices", [...faults.map((text) => div("notice bad", text)), ...warnings.map((text) => div("notice warn", text))]);
  const act = frozen
    ? { label: "Unfreeze", path: "unfreeze", subject: "All spending", effect: "Agents may spend again, within their limits." }
    : { label: "Freeze", path: "freeze", subject: "All spending", effect: "Every payment is denied until you unfreeze. Those in flight still settle.",
        input: { name: "reason", label: "Reason, which agents are told" } };
  Object.assign(byId("freeze"), { textContent: act.label, onclick: () => confirmAct(act) });
}

/** Redraws everything, and gives the number of the newest event that the page is known to show. */
async function refresh() {
  /** @type {EventPage} */
  const newest = await api("events?limit=6");
  /** @type {[Status, {approvals: Approval[]}, {entries: Entry[]}, void, void]} */
  const [status, { approvals }, { entries }] = await Promise.all([
    api("status"), api("approvals?state=pending"), api("entries?state=held"), refreshCharts(), refreshJournal(),
  ]);
  showState(status);
  showLimits(status);
  showApprovals(approvals);
  showHolds(entries);
  showFeed(newest.events);
  return newest.head;
}

/** @param {boolean} live */
const showLive = (live) => Object.assign(byId("live"), { hidden: false, className: live ? "pill good" : "pill bad", textContent: live ? "Live" : "Stale" });

/** @param {unknown} error */
function showFault(error) {
  showLive(false);
  show("notices", [div("notice bad", `This page is out of date: ${messageOf(error)}`)]);
}

/** Follows the ledger until the session ends. */
async function follow() {
  /** @type {Identity} */
  const who = await api("whoami");
  byId("who").textContent = who.team ? `${who.name}, ${who.role}${who.workspace ? ` of ${who.workspace}` : ""}` : "this machine";
  [byId("freeze").hidden, byId("sign-in").hidden, byId("board").hidden] = [who.role !== "owner", true, false];
  for (;;) {
    const pause = new Promise((resume) => setTimeout(resume, 1000)); // A busy ledger is redrawn once a second.
    try {
      const head = await refresh();
      showLive(true);
      await api(`events?after=${head}&limit=0&wait`);
    } catch (error) {
      if (error instanceof SignedOut) throw error;
      showFault(error);
    }
    await pause;
  }
}

/** @param {string | null} token */
async function start(token) {
  const expected = token || sessionStorage.getItem("session");
  try {
    if (token) await signIn(token);
    if (expected) await follow();
  } catch (error) {
    byId("sign-in-error").textContent = messageOf(error);
  }
  for (const id of ["board", "freeze", "live"]) byId(id).hidden = true;
  byId("sign-in").hidden = false;
}

byId("sign-in").onsubmit = (event) => {
  event.preventDefault();
  start(field("token").value.trim());
  field("token").value = "";
};
let typing = 0;
byId("search").oninput = byId("kind").onchange = () => {
  clearTimeout(typing);
  typing = setTimeout(() => search(false).catch(showFault), 200);
};
byId("older").onclick = () => search(true).catch(showFault);
byId("range").onchange = byId("currency").onchange = () => refreshCharts().catch(showFault);
onhashchange = () => location.reload();

const link = new URLSearchParams(location.hash.slice(1)).get("token");
history.replaceState(null, "", location.pathname);
start(link);
