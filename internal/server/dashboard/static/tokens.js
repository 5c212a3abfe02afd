// The tokens that the viewer may issue and revoke.
import { api } from "./client.js";
import { actButton, ask, open } from "./dialog.js";
import { byId, dotted, el, item, p, show, span } from "./dom.js";
import { accountFields, accounts, isOwner, nameOf, state } from "./state.js";
import { accountTitle, capital, moment } from "./words.js";

export async function refreshTokens() {
  /** @type {{tokens: Token[]}} */
  const { tokens } = await api("tokens");
  const owners = tokens.filter(({ role, revoked }) => role === "owner" && !revoked);
  show(
    "tokens",
    tokens
      .toSorted((a, b) => Number(a.revoked ?? 0) - Number(b.revoked ?? 0))
      .map((token) => row(token, owners.length === 1 && owners[0] === token)),
    "No tokens yet. Each member's machine needs one.",
  );
}

const lastOwnerWarning =
  "This is the last owner's token. Without one, nobody can freeze spending or raise a pool, and a new one can be issued only on the server, with “vaduno-server token issue --role owner”. ";

/** @param {Token} token @param {boolean} lastOwner */
function row({ id, name, role, agent, workspace, issued_at, revoked }, lastOwner) {
  const own = id === state.who.id;
  const revoke = actButton(
    {
      label: "Revoke",
      path: `tokens/${id}/revoke`,
      subject: `The token ${id} of ${name}`,
      done: "The token is revoked.",
      grave: true,
      effect:
        (lastOwner ? lastOwnerWarning : "") +
        (own
          ? "You are signed in with this token, so you will be signed out. This cannot be undone."
          : "It stops working at once. This cannot be undone."),
    },
    "danger",
  );
  const details = dotted(
    lastOwner ? "The only owner" : capital(role),
    agent && `agent ${agent}`,
    workspace && `workspace ${workspace}`,
    id,
    issued_at && `issued ${moment(issued_at)}`,
  );
  return item(own ? `${name} (you)` : name, details, [revoked ? span("pill muted", "Revoked") : revoke]);
}

/** @param {Answer} answer */
function showSecret({ token = "", role }) {
  const secret = el("pre", { id: "secret" }, token);
  const copy = el("button", { type: "button", className: "primary", ariaLive: "polite" }, "Copy");
  copy.onclick = () =>
    navigator.clipboard.writeText(token).then(
      () => (copy.textContent = "Copied"),
      () => getSelection()?.selectAllChildren(secret),
    );
  const use =
    role === "member"
      ? [
          p("muted", "On the member's machine, run:"),
          el("pre", {}, `VADUNO_TOKEN=… vaduno-hook init --server ${location.origin}`),
        ]
      : [p("muted", "It signs in to this page. Never give it to an agent.")];
  open("The token is issued", [p("", "Copy it now, because it is shown only this once."), secret, ...use], [copy]);
}

byId("issue").onclick = () => {
  /** @type {Choice[]} */
  const spenders = [...accounts("agent:"), ...accounts("workspace:"), ...(isOwner() ? [""] : [])].map((name) => [
    name,
    name ? accountTitle(name) : "No named agent",
  ]);
  ask({
    label: "Issue",
    title: "Issue a token",
    path: "tokens",
    done: "The token is issued.",
    result: showSecret,
    effect: isOwner()
      ? "A member spends, an admin runs one workspace, and an owner runs them all."
      : "A member's machine uses it to ask before each payment.",
    fields: [
      { name: "name", label: "Name of its holder", required: true },
      {
        name: "role",
        label: "Role",
        choices: [
          ["member", "Member"],
          ...(accounts("workspace:").length ? [/** @type {Choice} */ (["admin", "Admin"])] : []),
          ["owner", "Owner"],
        ],
        when: isOwner,
      },
      { name: "account", label: "Spends as", choices: spenders, when: ({ role }) => role === "member" },
      {
        name: "workspace",
        label: "Workspace",
        choices: accounts("workspace:").map((name) => [nameOf(name), nameOf(name)]),
        required: true,
        when: ({ role }) => role === "admin",
      },
    ],
    body: ({ account, ...token }) => ({ ...token, ...accountFields(account) }),
  });
};
