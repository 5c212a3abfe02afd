// Builds the page from text nodes only, so nothing that a payload says can become markup.

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Partial<Omit<HTMLElementTagNameMap[Tag], "innerHTML" | "outerHTML">>} properties
 * @param {Child[]} children
 * @returns {HTMLElementTagNameMap[Tag]}
 */
export function el(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  for (const child of children) if (child) node.append(typeof child === "string" ? visible(child) : child);
  return node;
}

/** Marks that reorder or hide text could make one payee read as another. @param {string} text */
const visible = (text) => text.replace(/(?![\n\t])[\p{Cc}\p{Cf}]/gu, "\uFFFD");

/** @param {string} className @param {Child[]} children */
export const div = (className, ...children) => el("div", { className }, ...children);

/** @param {string} className @param {Child[]} children */
export const span = (className, ...children) => el("span", { className }, ...children);

/** @param {string} className @param {Child[]} children */
export const p = (className, ...children) => el("p", { className }, ...children);

/** @param {string} id */
export const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

/** @param {string} id */
export const field = (id) => /** @type {HTMLInputElement} */ (byId(id));

/** @param {string} id @param {string} text */
export function say(id, text) {
  if (byId(id).textContent !== visible(text)) byId(id).textContent = visible(text);
}

/** @param {Choice[]} choices */
export const options = (choices) => choices.map(([value, label]) => el("option", { value }, label));

/**
 * Replaces what an element shows. A child that would look the same stays, and a button that is replaced hands the focus to the one
 * with its value. So a refresh takes away neither the focus nor a selection, and a screen reader repeats nothing.
 * @param {string} id @param {(Element | false | "" | undefined)[]} nodes @param {string} [empty] what to say when there are none
 */
export function show(id, nodes, empty) {
  const [shown, focused] = [byId(id), document.activeElement];
  const old = new Map([...shown.children].map((node) => [node.outerHTML, node]));
  const next = nodes
    .filter((node) => node instanceof Element)
    .map((node) => {
      const same = old.get(node.outerHTML);
      old.delete(node.outerHTML);
      return same ?? node;
    });
  if (!next.length && empty) next.push(p("empty", empty));
  const kept = new Set(next);
  for (const node of [...shown.children]) if (!kept.has(node)) node.remove();
  next.forEach((node, i) => node !== shown.children[i] && shown.insertBefore(node, shown.children[i] ?? null));
  if (focused instanceof HTMLButtonElement && !focused.isConnected) {
    ([...shown.querySelectorAll("button")].find(({ value }) => value === focused.value) ?? byId("heading")).focus({
      preventScroll: true,
    });
  }
}

/** Lists the facts that have a value. @param {Record<string, Child>} all */
export const facts = (all) =>
  el(
    "dl",
    {},
    ...Object.entries(all).flatMap(([name, value]) => (value ? [el("dt", {}, name), el("dd", {}, value)] : [])),
  );

/** Joins the parts that are there. @param {(string | false | undefined)[]} parts */
export const dotted = (...parts) => parts.filter(Boolean).join(" · ");

/** Gives a row of a list, with its buttons at the side. @param {string} subject @param {Child} details @param {Child[]} buttons */
export const item = (subject, details, buttons) =>
  div(
    "item",
    div("", el("strong", {}, subject), div("muted small", details)),
    buttons.some(Boolean) && div("actions", ...buttons),
  );

let fading = 0;

/** Says for a few seconds how an act went. @param {string} text */
export function toast(text) {
  say("toast", text);
  clearTimeout(fading);
  fading = setTimeout(() => say("toast", ""), 5000);
}
