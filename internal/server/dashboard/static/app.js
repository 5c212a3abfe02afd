// Starts the page: signs in, follows the ledger, and shows the page that the address names.
import { openLinkedApproval, refreshApproved, showApprovals } from "./approvals.js";
import { showBanner } from "./banner.js";
import { api, isShutOut } from "./client.js";
import { byId, field, say } from "./dom.js";
import { showFreeze } from "./freeze.js";
import { refreshHolds } from "./holds.js";
import { arriveAtJournal, refreshJournal, showFeed } from "./journal.js";
import { showLimits } from "./limits.js";
import { follow, wake } from "./live.js";
import { showPools } from "./pools.js";
import { showRaises } from "./raises.js";
import { refreshRecent } from "./recent.js";
import "./record.js";
import { arriveAtReport, refreshReport } from "./report.js";
import { asked, askedPage } from "./route.js";
import { arriveAtRuns, refreshRuns, showRunning } from "./runs.js";
import { dropSession, hasSession, signIn, startOver, takeLink } from "./session.js";
import { state } from "./state.js";
import { refreshTokens } from "./tokens.js";
import { refreshWelcome } from "./welcome.js";

/**
 * Each page reads what only it shows, in "refresh". Before that, "arrive" takes in an address that is new.
 * @type {Record<string, {title: string, arrive?: () => unknown, refresh: () => unknown}>}
 */
const pages = {
  overview: {
    title: "Overview",
    refresh: () => Promise.all([refreshHolds(), refreshApproved(), refreshRecent(), refreshWelcome()]),
  },
  runs: { title: "Runs", arrive: arriveAtRuns, refresh: refreshRuns },
  // A report may be slow, and shows its own errors.
  report: { title: "Report", arrive: arriveAtReport, refresh: () => void refreshReport() },
  journal: { title: "Journal", arrive: arriveAtJournal, refresh: refreshJournal },
  team: { title: "Team", refresh: () => (showPools(), refreshTokens()) },
};

const linkedApproval = () => asked().get("approval");

function currentPage() {
  const name = askedPage();
  return Object.hasOwn(pages, name) && (name !== "team" || state.who.team) ? name : "overview";
}

function showPage() {
  for (const name of Object.keys(pages)) {
    byId(`${name}-page`).hidden = name !== currentPage();
    byId(`${name}-tab`).ariaCurrent = name === currentPage() ? "page" : null;
  }
  say("heading", pages[currentPage()].title);
}

/** @param {Identity} who */
function enter(who) {
  state.who = who;
  say("who", who.team ? `${who.name}, ${who.role}${who.workspace ? ` of ${who.workspace}` : ""}` : "This machine");
  byId("team-tab").hidden = byId("token-events").hidden = !who.team;
  byId("tabs").hidden = byId("board").hidden = false;
  showFreeze();
  showPage();
}

/** The address that the page last took in. @type {string | undefined} */
let arrivedAt;

function arrive() {
  if (arrivedAt === location.hash) return;
  arrivedAt = location.hash;
  pages[currentPage()].arrive?.();
}

async function refresh() {
  if (!state.who.role) enter(await api("whoami"));
  /** @type {EventPage} */
  const newest = await api("events?limit=4"); // It is read first, so that the rest is at least as new as its head.
  /** @type {[Status, {approvals: Approval[]}]} */
  const [status, { approvals }] = await Promise.all([api("status"), api("approvals?state=pending")]);
  /** @type {{runs: Run[]}} */
  const { runs } = await api("runs?state=running");
  Object.assign(state, { status, running: runs, head: newest.head });
  showRunning();
  showFreeze();
  showLimits();
  showRaises();
  showApprovals(approvals, linkedApproval());
  showFeed(newest.events);
  document.title = `${approvals.length ? `(${approvals.length}) ` : ""}${pages[currentPage()].title} · vaduno`;
  arrive();
  await Promise.all([pages[currentPage()].refresh(), openLinkedApproval(linkedApproval())]);
  showBanner();
}

/** Only a refusal ends the session. A server that is away is asked again until it is back. @param {unknown} error */
function failed(error) {
  if (!isShutOut(error)) showBanner(error);
  else if (state.who.role) startOver();
  else dropSession(error);
  return !isShutOut(error);
}

let following = false;

/** @param {string | null} token a link that is used up does no harm to a browser that is signed in */
async function start(token) {
  const signedIn = token !== null && (await signIn(token));
  if (following) return signedIn && startOver();
  if (hasSession()) {
    following = byId("sign-in").hidden = true;
    await follow(refresh, failed);
    if (state.who.role) return;
    following = false;
    showBanner();
  }
  byId("sign-in-for").hidden = !linkedApproval();
  byId("sign-in").hidden = false;
  byId("token").focus();
}

byId("sign-in").onsubmit = (event) => {
  event.preventDefault();
  start(field("token").value);
};

addEventListener("hashchange", ({ oldURL }) => {
  const token = takeLink(new URL(oldURL).hash);
  if (token || !following) return start(token);
  showPage();
  if (askedPage() !== askedPage(new URL(oldURL).hash)) {
    /** @type {HTMLDialogElement} */ (byId("dialog")).close(); // A link in it may have led here.
    scrollTo(0, 0);
    byId("heading").focus({ preventScroll: true });
  }
  if (arrivedAt !== undefined) arrive(); // The first arrival waits for the status.
  wake();
});

start(takeLink(""));
