// The fields of a form. What is typed is checked here, so that a mistake gets a sentence and the focus.
import { el, options, span } from "./dom.js";
import { readAmount } from "./money.js";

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
  return typed && time ? new Date(typed).toISOString() : typed;
}

/** @param {Field[]} specs */
export function buildFields(specs) {
  const fields = specs.map((spec) => {
    const node = control(spec);
    node.ariaRequired = spec.required ? "true" : null;
    return { spec, node, label: el("label", {}, spec.label, node, spec.hint && span("muted", spec.hint)) };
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
