// The page's only dialog. It shows a record or confirms an action, and keeps its content while the page redraws behind it.
import { api, messageOf } from "./client.js";
import { byId, div, el } from "./dom.js";

const dialog = /** @type {HTMLDialogElement} */ (byId("dialog"));

/** @param {string} title @param {Node[]} content @param {Node[]} [buttons] */
export function open(title, content, buttons = []) {
  const close = el("button", { type: "button", onclick: () => dialog.close() }, "Close");
  const form = el("form", {}, el("h2", { id: "dialog-title" }, title), ...content, div("actions", close, ...buttons));
  dialog.replaceChildren(form);
  if (!dialog.open) dialog.showModal();
  return form;
}

/**
 * Gives a button that asks before it posts.
 * @param {{label: string, path: string, subject: string, effect: string, input?: {name: string, label: string}}} act
 * @param {string} [className]
 */
export function actButton(act, className = "") {
  return el("button", { type: "button", className, value: act.path, onclick: () => confirmAct(act) }, act.label);
}

/** @param {Parameters<typeof actButton>[0]} act */
export function confirmAct({ label, path, subject, effect, input }) {
  const value = el("input", { autocomplete: "off" });
  const error = el("p", { className: "error", role: "alert" });
  const submit = el("button", { id: "confirm", className: "primary" }, label);
  const content = [div("", el("strong", {}, subject)), div("muted", effect), div("", input && el("label", {}, input.label, value)), error];
  open(`${label}?`, content, [submit]).onsubmit = async (event) => {
    event.preventDefault();
    submit.disabled = true;
    try {
      await api(path, input && value.value.trim() ? { [input.name]: value.value.trim() } : {});
      dialog.close();
    } catch (cause) {
      error.textContent = messageOf(cause);
      submit.disabled = false;
    }
  };
}
