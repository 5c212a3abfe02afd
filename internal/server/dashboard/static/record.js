// Books spending that happened where no hook or meter saw it.
import { ask } from "./dialog.js";
import { byId } from "./dom.js";
import { accountFields, accounts, currencyOf, isOwner } from "./state.js";
import { accountTitle } from "./words.js";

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
        name: "currency",
        label: "Currency (optional)",
        hint: currencyOf("policy") && `Empty means the account's own, such as ${currencyOf("policy")}.`,
      },
      { name: "at", label: "When (optional)", time: true },
      { name: "note", label: "Note (optional)" },
    ],
    body: ({ account, ...payment }) => ({ ...payment, ...accountFields(account) }),
  });
};
