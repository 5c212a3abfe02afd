// What the page last heard from the server. Forms read it when they open, so that they never offer what was true earlier.
import { asked } from "./route.js";

/** @type {{who: Identity, status: Status, running: Run[], head: number}} */
export const state = {
  who: { id: "", name: "", role: "", team: false },
  status: { limits: [], grants: [] },
  running: [],
  head: 0,
};

export const isOwner = () => state.who.role === "owner";

/** Tells whether the server would let the viewer do an act to an account. @param {"raise" | "end_raise" | "cap" | "loosen"} act @param {string} account */
export const may = (act, account) => state.status.may?.[account]?.includes(act) ?? false;

/** Gives the accounts in view whose names start with a prefix, from the root down. @param {string} [prefix] */
export const accounts = (prefix = "") =>
  [...new Set(state.status.grants.map(({ account }) => account))].filter((name) => name.startsWith(prefix));

/** Gives "scout" for "agent:scout". @param {string} account */
export const nameOf = (account) => account.slice(account.indexOf(":") + 1);

/** Gives {agent: "scout"} for "agent:scout", as a request's body names an account. The root needs no name. @param {string} [account] */
export const accountFields = (account = "") =>
  account.includes(":") ? { [account.split(":")[0]]: nameOf(account) } : {};

/** @param {string} account @param {string} name */
export const grantOf = (account, name) =>
  state.status.grants.find((grant) => grant.account === account && grant.name === name);

/** @param {string} agent its account */
export const workspaceOf = (agent) =>
  grantOf(agent, "config")?.policy.workspace ?? grantOf(agent, "pool")?.policy.workspace;

/** Gives the currency of an account's caps, or else of those above it. @param {string} account */
export const currencyOf = (account) =>
  [account, `workspace:${workspaceOf(account)}`, "policy"]
    .map((name) => grantOf(name, "config")?.policy.currency)
    .find(Boolean) ?? "";

/** Gives the time zone in which every time is shown and typed: that of the viewer's or the report's workspace, or else the root's. */
export function zone() {
  const workspace = state.who.workspace || asked().get("workspace");
  const name = (grantOf(`workspace:${workspace}`, "config") ?? grantOf("policy", "config"))?.policy.timezone ?? "UTC";
  return name === "Local" ? Intl.DateTimeFormat().resolvedOptions().timeZone : name;
}

/** Gives a command for this home. @param {string} words */
export function command(words) {
  const { home } = state.who;
  const quoted = home && (/^[\w/.:\\-]+$/.test(home) ? home : `'${home.replaceAll("'", "'\\''")}'`);
  return `vaduno-hook ${words}${quoted ? ` --home ${quoted}` : ""}`;
}
