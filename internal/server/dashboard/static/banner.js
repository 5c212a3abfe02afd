// Says what stops spending or checking, in a banner that stays in view.
import { Failure, isAway, messageOf, sentence } from "./client.js";
import { byId, div, el, p, say, show } from "./dom.js";
import { some } from "./money.js";
import { command, isOwner, state } from "./state.js";
import { accountWords, moment, relative } from "./words.js";

/** @param {string} tone @param {string} headline @param {Child[]} detail */
const notice = (tone, headline, ...detail) =>
  div(`notice ${tone}`, p("", el("strong", {}, headline)), p("", ...detail));

/** @param {Stop} stop */
function stopNotice({ code, account, grant, reason, line }) {
  if (code === "CONFIG_INVALID") {
    return notice(
      "bad",
      `The config is invalid, so all spending is denied until ${line ? `line ${line}` : "it"} is fixed.`,
      sentence(reason),
    );
  }
  const headline =
    account === "policy" ? "All spending is denied." : `Spending is denied for ${accountWords(account)}.`;
  const cure =
    grant === "config"
      ? "To lift this, change that policy in vaduno.toml."
      : `To lift this, replace or remove the grant “${grant}”.`;
  return notice("bad", headline, sentence(reason), grant && ` ${cure}`);
}

/** Tells whether a limit that binds everyone in view has nothing left. @param {Limit} limit */
const usedUp = ({ account, remaining, each, per, dormant, stopped }) =>
  ["policy", `workspace:${state.who.workspace}`].includes(account) &&
  !some(remaining) &&
  !each &&
  per !== "session" &&
  !dormant &&
  !stopped;

/** @type {Date | undefined} */
let heard;

/** @param {unknown} error */
function staleNotice(error) {
  const headline = heard
    ? `This page has been out of date since ${moment(heard)}.`
    : `${isAway(error) ? "The server is away" : "The page could not be loaded"}. You are still signed in.`;
  const silent = error instanceof Failure && error.status === 0;
  const meanwhile =
    silent &&
    heard &&
    (state.who.team ? " Members who cannot reach it are denied." : " Agents can still spend, within their limits.");
  return notice("bad", headline, messageOf(error), meanwhile, " This page recovers by itself.");
}

/** @param {unknown} [error] why the page could not be refreshed */
export function showBanner(error) {
  const { frozen, off, stops = [], limits, circuits = [], warnings = [] } = state.status;
  if (!error && state.who.role) heard = new Date();
  Object.assign(byId("live"), { hidden: !error && !heard, className: error ? "pill bad" : "pill good" });
  say("live", error ? "Stale" : "Live");
  show("notices", [
    error !== undefined && staleNotice(error),
    frozen &&
      notice("bad", "All spending is frozen.", `Reason: ${frozen}`, !isOwner() && " · An owner can unfreeze it."),
    off &&
      notice(
        "bad",
        "The hook is not registered with a host, or is switched off, so its tool calls are not checked.",
        "To see how to turn it on, run ",
        el("code", {}, command("doctor")),
      ),
    ...stops.map(stopNotice),
    ...limits
      .filter(usedUp)
      .slice(0, 1)
      .map(({ label, returns, spent, held }) =>
        notice(
          "warn",
          `Nothing is left of ${label}.`,
          some(held) && `${spent} is spent, and ${held} is held for payments that are not settled yet. `,
          "Payments that count in it are denied.",
          returns && ` Some returns ${relative(returns)}.`,
        ),
      ),
    ...circuits.map(({ service, workspace, open_until }) =>
      notice(
        "warn",
        `Payments to ${service}${workspace ? ` in workspace ${workspace}` : ""} are paused, because several failed.`,
        `One may be tried from ${moment(open_until)}.`,
      ),
    ),
  ]);
  show(
    "warnings",
    warnings.map((text) => p("note warn", text.replace(/^vaduno: /, ""))),
  );
}

// What is scrolled to, or given the focus, must not end up under the banner.
new ResizeObserver(([{ contentRect }]) =>
  document.documentElement.style.setProperty("--top", `${contentRect.height}px`),
).observe(byId("top"));
