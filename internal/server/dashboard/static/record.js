// Books spending that happened where no hook or meter saw it.
import { ask } from "./dialog.js";
import { byId, p } from "./dom.js";
import { accountFields, accounts, currencyOf, isOwner, state } from "./state.js";
import { accountTitle } from "./words.js";

const newKey = () => crypto.getRandomValues(new Uint32Array(4)).join("-");

/** The server books a key once. It is kept until the server has answered, even if the form is closed meanwhile. */
let key = newKey();

/** Gives a folder as reports name it, or throws a sentence. @param {string} typed */
function readFolder(typed) {
  if (!/^([/\\]|[a-z]:\\)/i.test(typed)) throw new Error("Give the project's whole folder, such as /home/ann/shop.");
  return typed.replace(/(?<=[^:])[/\\]+$/, "");
}

byId("record").onclick = () => {
  const payers = [...(isOwner() ? ["policy"] : []), ...accounts("workspace:"), ...accounts("agent:")];
  ask({
    label: "Record",
    title: "Record a payment",
    path: "records",
    done: "The payment is recorded.",
    effect: "This is for money that was spent elsewhere. It counts against the limits, and moves no money.",
    fields: [
      { name: "amount", label: "Amount", amount: {}, required: true },
      { name: "merchant", label: "Merchant", required: true },
      {
        name: "account",
        label: "Spent by",
        choices: payers.map((name) => [name, name === "policy" ? "No named agent" : accountTitle(name)]),
        when: () => payers.length > 1,
      },
      {
        name: "project",
        label: "Project (optional)",
        hint: "Its whole folder, as a report by project shows it.",
        suggestions: [...new Set(state.status.grants.flatMap(({ policy }) => policy.projects ?? []))],
      },
      {
        name: "currency",
        label: "Currency (optional)",
        hint: currencyOf("policy") && `Empty means the account's own, such as ${currencyOf("policy")}.`,
      },
      { name: "at", label: "When (optional)", time: true },
      { name: "note", label: "Note (optional)" },
    ],
    body: ({ account, project, ...payment }) => ({
      ...payment,
      ...accountFields(account),
      project: project && readFolder(project),
      key,
    }),
    answered: () => (key = newKey()),
    unanswered: () => [p("", "It may or may not have been recorded. Send it again as it is: it is booked only once.")],
  });
};
