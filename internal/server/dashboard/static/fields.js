// The fields of a form. What is typed is checked here, so that a mistake gets a sentence and the focus.
import { instant } from "./calendar.js";
import { el, options, span } from "./dom.js";
import { readAmount } from "./money.js";
import { zone } from "./state.js";

/** @param {Field} spec */
function control({ name, choices, amount, time, value }) {
  const node = choices
    ? el("select", { name }, ...options(choices))
    : el("input", {
        name,
        autocomplete: "off",
        autocapitalize: "off",
        type: time ? "datetime-local" : "text",
        inputMode: amount ? "decimal" : "",
      });
  if (value) node.value = value;
  return node;
}

/** Gives a field's value as the server takes it, or "" if it may be empty and is. @param {Field} spec @param {HTMLInputElement | HTMLSelectElement} node */
function valueOf({ label, required, amount, time }, node) {
  const typed = node.value.trim();
  if (node.validity.badInput) throw new Error(`Give “${label}” a whole date and time.`);
  if (!typed && required) throw new Error(`Fill in “${label}”.`);
  if (typed && amount) return readAmount(typed, amount);
  return typed && time ? instant(typed, zone()) : typed;
}

/** @param {Field[]} specs */
export function buildFields(specs) {
  const fields = specs.map((spec) => {
    const node = control(spec);
    node.ariaRequired = spec.required ? "true" : null;
    const hint = spec.time ? `In ${zone()}, the time zone of reports.` : spec.hint;
    const label = el("label", {}, spec.label, node, hint && span("muted", hint));
    if (spec.suggestions) {
      const id = `${spec.name}-suggestions`;
      label.append(el("datalist", { id }, ...options(spec.suggestions.map((value) => [value, value]))));
      node.setAttribute("list", id);
    }
    return { spec, node, label };
  });
  const showThoseInUse = () => {
    const typed = Object.fromEntries(fields.map(({ node }) => [node.name, node.value]));
    for (const { spec, label } of fields) label.hidden = spec.when?.(typed) === false;
  };
  for (const { node } of fields) node.onchange = showThoseInUse;
  showThoseInUse();

  /** Gives the values that are not empty. */
  function read() {
    /** @type {Values} */
    const values = {};
    for (const { spec, node } of fields.filter(({ label }) => !label.hidden)) {
      try {
        node.ariaInvalid = null;
        values[spec.name] = valueOf(spec, node) || undefined;
      } catch (error) {
        node.ariaInvalid = "true";
        node.focus();
        throw error;
      }
    }
    return values;
  }
  return { nodes: fields.map(({ label }) => label), read };
}
