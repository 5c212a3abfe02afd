// The button that stops all spending.
import { ask } from "./dialog.js";
import { byId, el, p, say } from "./dom.js";
import { command, isOwner, state } from "./state.js";

/** The hook of a single machine needs no server, so its agents go on spending while the server is away. */
function otherWay() {
  const how = state.who.team
    ? "Members who cannot reach the server are denied meanwhile. To freeze, run this on a joined machine, with an owner's token:"
    : "Agents can still spend. This command freezes without the server, on the machine that they run on:";
  return [
    p("", el("strong", {}, "Assume that nothing was frozen."), " ", how),
    el("pre", {}, state.who.team ? "VADUNO_TOKEN=… vaduno-hook freeze" : command("freeze")),
  ];
}

/** @type {Act} */
const freeze = {
  label: "Freeze",
  title: "Freeze all spending?",
  path: "freeze",
  grave: true,
  done: "All spending is frozen.",
  unanswered: otherWay,
  effect: "Every payment is denied until you unfreeze. Those in flight still settle.",
  fields: [{ name: "reason", label: "Reason (optional)", hint: "Agents are told it." }],
};

/** @type {Act} */
const unfreeze = {
  label: "Unfreeze",
  title: "Unfreeze spending?",
  path: "unfreeze",
  effect: "Agents may spend again, within their limits.",
  done: "Spending is unfrozen.",
};

const next = () => (state.status.frozen ? unfreeze : freeze);

export function showFreeze() {
  byId("freeze").hidden = !isOwner();
  say("freeze", next().label);
}

byId("freeze").onclick = () => ask(next());
