// A team's workspaces: each one's pool, the caps of its members, and the agents that are in none.
import { actButton, ask } from "./dialog.js";
import { div, el, item, p, show } from "./dom.js";
import { limitRows } from "./limits.js";
import { accountFields, accounts, currencyOf, grantOf, may, nameOf, state, workspaceOf } from "./state.js";
import { accountTitle, accountWords } from "./words.js";

/** @type {Choice[]} */
const windows = [
  ["month", "Each calendar month"],
  ["week", "Each calendar week"],
  ["day", "Each calendar day"],
  ["total", "In all, until it is reset"],
];

const whatCounts = "What was spent in the period counts. The limits in the config apply as well.";

/** @param {string} currency @param {string} [amount] @param {string} [per] @returns {Field[]} */
const capFields = (currency, amount, per = "month") => [
  {
    name: "amount",
    label: currency ? `Amount in ${currency}` : "Amount",
    amount: { zero: true },
    required: true,
    value: amount,
  },
  {
    name: "per",
    label: "Period",
    value: per,
    choices: windows.some(([name]) => name === per) ? windows : [[per, `Per ${per}`], ...windows],
  },
];

/** Gives the act that sets a cap, or that only lowers it if the viewer may do no more. @param {string} account @param {string} workspace @param {string} noun @returns {Act} */
function capAct(account, workspace, noun) {
  const grant = grantOf(account, "pool");
  const { amount, per } = grant?.policy.limits?.[0] ?? {};
  const fields = capFields(grant?.policy.currency ?? currencyOf(account), amount, per);
  const act = {
    label: `Set ${noun}`,
    title: `Set the ${noun} of ${accountWords(account)}`,
    path: "pools",
    done: `The ${noun} is set.`,
    effect: whatCounts,
    fields,
    body: (/** @type {Values} */ cap) => ({ ...cap, workspace, ...accountFields(account) }),
  };
  if (may("loosen", account)) return act;
  return {
    ...act,
    label: `Lower ${noun}`,
    title: `Lower the ${noun} of ${accountWords(account)}`,
    grave: true,
    effect: `You cannot undo this. Someone else has set this ${noun}, so only the team's owner can raise it again. ${whatCounts}`,
    fields: [{ ...fields[0], amount: { zero: true, most: amount } }],
  };
}

/** Gives the act that puts an agent in a workspace, by giving it a share of the pool. @param {string} agent @returns {Act} */
const joinAct = (agent) => ({
  label: "Add to a workspace",
  title: `Add ${accountWords(agent)} to a workspace`,
  path: "pools",
  done: "The agent is added.",
  effect: "From now on its payments count against that workspace too. It leaves again when this cap is removed.",
  fields: [
    { name: "workspace", label: "Workspace", choices: accounts("workspace:").map((w) => [nameOf(w), nameOf(w)]) },
    ...capFields(currencyOf(agent)),
  ],
  body: (cap) => ({ ...cap, ...accountFields(agent), currency: currencyOf(agent) || undefined }),
});

/** Gives a button whose form is made when it is pressed. @param {string} account @param {() => Act} act */
function capButton(account, act) {
  const { label, title } = act();
  return el("button", { value: `pools/${account}`, ariaLabel: title, onclick: () => ask(act()) }, label);
}

/** Gives the limits of an account, apart from its pool. @param {string} account */
const otherLimits = (account) =>
  state.status.grants
    .filter((grant) => grant.account === account && grant.name !== "pool")
    .flatMap((grant) => {
      const rows = limitRows(grant);
      const origin = grant.name === "config" ? "From the config:" : `From the grant “${grant.name}”:`;
      return rows.length ? [p("limit muted small", origin), ...rows] : [];
    });

/** @param {string} account the workspace's own, or a member's @param {string} workspace @param {string} noun */
function standing(account, workspace, noun) {
  const pool = grantOf(account, "pool");
  const leaves = noun === "cap" && !grantOf(account, "config")?.policy.workspace;
  const remove =
    pool &&
    may("loosen", account) &&
    actButton({
      label: "Remove",
      path: `grants/${pool.id}/remove`,
      subject: `The ${noun} of ${accountWords(account)}`,
      done: `The ${noun} is removed.`,
      grave: true,
      effect:
        (leaves ? "The agent leaves the workspace, and only the owner sees it here afterwards. " : "") +
        "Only its other limits then apply, so it may be able to spend more.",
    });
  const set = may("cap", account) && capButton(account, () => capAct(account, workspace, noun));
  const origin = pool ? `Its ${noun} was set by ${pool.issued_by ?? "an admin"}` : `No ${noun} is set`;
  return [
    item(noun === "pool" ? "All members together" : accountTitle(account), origin, [remove, set]),
    ...(pool ? limitRows(pool) : []),
    ...otherLimits(account),
  ];
}

/** @param {string} agent its account */
function unassigned(agent) {
  const join = accounts("workspace:").length > 0 && may("cap", agent) && capButton(agent, () => joinAct(agent));
  return div("member", item(accountTitle(agent), "No pool applies", [join]), ...otherLimits(agent));
}

/** @param {string} title @param {Child[]} content */
const card = (title, ...content) => el("section", { className: "card" }, el("h2", {}, title), ...content);

/** @param {string} [workspace] */
const membersOf = (workspace) => accounts("agent:").filter((agent) => workspaceOf(agent) === workspace);

export function showPools() {
  const cards = accounts("workspace:").map((account) => {
    const workspace = nameOf(account);
    const members = membersOf(workspace).map((agent) => div("member", ...standing(agent, workspace, "cap")));
    return card(accountTitle(account), ...standing(account, workspace, "pool"), ...members);
  });
  const none = "There are no workspaces yet. Add [workspaces.NAME] to the server's vaduno.toml, and set its pool here.";
  const alone = membersOf(undefined);
  show("pools", [
    ...cards,
    !cards.length && p("card muted", none),
    alone.length > 0 && card("Agents with no workspace", ...alone.map(unassigned)),
  ]);
}
