// Builds the page from text nodes only, so nothing that a payload says can become markup.

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Partial<Omit<HTMLElementTagNameMap[Tag], "innerHTML" | "outerHTML">>} properties
 * @returns {HTMLElementTagNameMap[Tag]}
 * @param {(Node | string | false | undefined)[]} children
 */
export function el(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children.filter((child) => child !== false && child !== undefined).map((child) => (typeof child === "string" ? visible(child) : child)));
  return node;
}

/** Marks that reorder or hide text could make one payee read as another. @param {string} text */
const visible = (text) => text.replace(/(?!\n)[\p{Cc}\p{Cf}]/gu, "\uFFFD");

/** @param {string} className @param {(Node | string | false | undefined)[]} children */
export const div = (className, ...children) => el("div", { className }, ...children);

/** @param {string} className @param {string} text */
export const span = (className, text) => el("span", { className }, text);

/** @param {string} id */
export const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

/** @param {string} id */
export const field = (id) => /** @type {HTMLInputElement} */ (byId(id));

/**
 * Replaces what an element shows, unless it would look the same: that keeps focus and selection through a refresh.
 * @param {string} id @param {Node[]} nodes @param {string} [empty] what to say when there are none
 */
export function show(id, nodes, empty) {
  const shown = byId(id);
  const next = nodes.length || !empty ? nodes : [el("p", { className: "empty" }, empty)];
  if (next.length !== shown.childNodes.length || next.some((node, i) => !node.isEqualNode(shown.childNodes[i]))) shown.replaceChildren(...next);
}

/** Draws a bar of parts. Floats size it; every figure that is shown stays a string. @param {number} whole @param {Record<string, number>} parts */
export function meter(whole, parts) {
  const bar = div("meter");
  for (const [className, size] of Object.entries(parts)) {
    if (size > 0) bar.appendChild(div(className)).style.width = `max(3px, ${(100 * size) / Math.max(whole, size)}%)`;
  }
  return bar;
}
