// What to do first, until the first payment.
import { api } from "./client.js";
import { byId, el, p, show, span } from "./dom.js";
import { command, state } from "./state.js";

let used = false;

/** @param {string} title @param {string} how @param {string} example @param {boolean} [done] */
const step = (title, how, example, done) =>
  el(
    "li",
    {},
    el("strong", {}, title),
    " ",
    done && span("pill good", "Done"),
    p("muted", how),
    !done && el("pre", {}, example),
  );

function steps() {
  const { who, status } = state;
  const caps = '[policy]\ncurrency = "USD"\nlimits = [{amount = 100, per = "24h"}]';
  const cap = step(
    "Set a cap",
    `Caps are in ${who.team ? "the server's " : ""}vaduno.toml. An edit applies to the very next call.`,
    caps,
    status.limits.length > 0,
  );
  return who.team
    ? [
        cap,
        step(
          "Join each member's machine",
          "Issue a token on the Team page, and have the member run:",
          `VADUNO_TOKEN=… vaduno-hook init --server ${location.origin}`,
        ),
        step("Prove that it is live", "On that machine, run:", "vaduno-hook doctor"),
      ]
    : [
        cap,
        step(
          "Guard your agent",
          "This registers the hook, and then proves that it is live.",
          `${command("init")}\n${command("doctor")}`,
        ),
        step(
          "Meter a script",
          "What it spends on paid APIs then appears here.",
          `${command("run --budget 5")} -- python job.py`,
        ),
      ];
}

export async function refreshWelcome() {
  used ||= /** @type {EntryPage} */ (await api("entries?limit=1")).entries.length > 0;
  byId("welcome").hidden = used;
  for (const id of ["recent", "merchants", "agents"]) byId(id).hidden = !used;
  show("steps", used ? [] : steps());
}
