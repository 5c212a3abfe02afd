// A team's workspaces: each one's pool, and the caps of its members.
import { actButton, ask } from "./dialog.js";
import { div, el, item, p, show } from "./dom.js";
import { limitRows } from "./limits.js";
import { accountFields, accounts, currencyOf, grantOf, isOwner, nameOf, state, workspaceOf } from "./state.js";
import { accountTitle, accountWords } from "./words.js";

/** @type {Choice[]} */
const windows = [
  ["month", "Each calendar month"],
  ["week", "Each calendar week"],
  ["day", "Each calendar day"],
  ["total", "In all, until it is reset"],
];

/** @param {string} account the workspace's own, or a member's @param {string} workspace @param {string} noun */
function askForCap(account, workspace, noun) {
  const grant = grantOf(account, "pool");
  const { amount, per = "month" } = grant?.policy.limits?.[0] ?? {};
  const currency = grant?.policy.currency ?? currencyOf(account);
  ask({
    label: "Set",
    title: `Set the ${noun} of ${accountWords(account)}`,
    path: "pools",
    done: `The ${noun} is set.`,
    effect: "What was spent in the period counts. The limits in the config apply as well.",
    fields: [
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
    ],
    body: (cap) => ({ ...cap, workspace, ...accountFields(account) }),
  });
}

/** @param {string} account @param {string} workspace @param {string} noun */
function standing(account, workspace, noun) {
  const pool = grantOf(account, "pool");
  const set = el(
    "button",
    {
      value: `pools/${account}`,
      ariaLabel: `Set ${noun} of ${accountWords(account)}`,
      onclick: () => askForCap(account, workspace, noun),
    },
    `Set ${noun}`,
  );
  const remove =
    pool &&
    (isOwner() || account.startsWith("agent:") || pool.issued_by === state.who.name) &&
    actButton({
      label: "Remove",
      path: `grants/${pool.id}/remove`,
      subject: `The ${noun} of ${accountWords(account)}`,
      done: `The ${noun} is removed.`,
      grave: true,
      effect: "Only its other limits then apply, so it may be able to spend more.",
    });
  const others = state.status.grants
    .filter((grant) => grant.account === account && grant !== pool)
    .flatMap((grant) => {
      const rows = limitRows(grant);
      return rows.length
        ? [
            p("limit muted small", grant.name === "config" ? "From the config:" : `From the grant “${grant.name}”:`),
            ...rows,
          ]
        : [];
    });
  const origin = pool ? `Its ${noun} was set by ${pool.issued_by ?? "an admin"}` : `No ${noun} is set`;
  return [
    item(noun === "pool" ? "All members together" : accountTitle(account), origin, [remove, set]),
    ...(pool ? limitRows(pool) : []),
    ...others,
  ];
}

export function showPools() {
  const cards = accounts("workspace:").map((account) => {
    const workspace = nameOf(account);
    const members = accounts("agent:").filter((agent) => workspaceOf(agent) === workspace);
    return el(
      "section",
      { className: "card" },
      el("h2", {}, accountTitle(account)),
      ...standing(account, workspace, "pool"),
      ...members.map((agent) => div("member", ...standing(agent, workspace, "cap"))),
    );
  });
  show(
    "pools",
    cards.length
      ? cards
      : [
          p(
            "card muted",
            "There are no workspaces yet. Add [workspaces.NAME] to the server's vaduno.toml, and set its pool here.",
          ),
        ],
  );
}
