// Keeps a page's state in the address, as in "#report?by=model", so that reload, Back and a link all restore it.

/** Splits an address. One that has only keys, such as "#approval=apr_3", is the Overview's. @param {string} hash */
function parse(hash) {
  const [, page = "overview", query] = /^#?(?:(\w+)(?:\?|$))?(.*)$/.exec(hash) ?? [];
  return { page, keys: new URLSearchParams(query) };
}

/** Gives the name of the page that an address asks for. */
export const askedPage = (hash = location.hash) => parse(hash).page;

/** Gives the keys of the address. */
export const asked = () => parse(location.hash).keys;

/** @param {string} page @param {Values | URLSearchParams} keys of an object, only those with a value are kept */
export function href(page, keys = {}) {
  const query = new URLSearchParams(keys instanceof URLSearchParams ? keys : undefined);
  for (const [key, value] of Object.entries(keys)) if (value) query.set(key, value);
  return `#${page}${query.size ? "?" : ""}${query}`;
}

/** Replaces the keys of this page. @param {Values | URLSearchParams} keys @param {{replace?: boolean}} how */
export function go(keys, { replace } = {}) {
  location[replace ? "replace" : "assign"](href(askedPage(), keys));
}
