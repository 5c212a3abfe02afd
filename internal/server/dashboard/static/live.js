// Decides when the page reads the server again.
import { api } from "./client.js";
import { state } from "./state.js";

let resting = new AbortController();

/** Has the page read the server at once, as it must after an act. */
export const wake = () => resting.abort();

/** @param {number} milliseconds @param {AbortSignal} [signal] ends it early @returns {Promise<void>} */
const sleep = (milliseconds, signal) => new Promise((resume) => {
  if (signal?.aborted) resume();
  signal?.addEventListener("abort", () => resume());
  setTimeout(resume, milliseconds);
});

/**
 * Refreshes whenever the ledger or the config changes, and at least every few seconds.
 * @param {() => Promise<void>} refresh @param {(error: unknown) => boolean} failed tells whether to go on trying
 */
export async function follow(refresh, failed) {
  for (;;) {
    resting = new AbortController();
    const { signal } = resting;
    const pause = sleep(1000, signal); // A busy ledger is redrawn once a second.
    try {
      await refresh();
      // A browser has only six connections to a server, so a tab in the background keeps none waiting.
      if (document.hidden) await sleep(10_000, signal);
      else await api(`events?after=${state.head}&limit=0&wait`, undefined, { signal }).catch((error) => signal.aborted || Promise.reject(error));
    } catch (error) {
      if (!failed(error)) return;
    }
    await pause;
  }
}

/**
 * Wraps a read that is slow on a large ledger. It runs only if the ledger has changed, and rests longer than it worked.
 * @param {() => Promise<boolean>} read tells whether it succeeded
 */
export function paced(read) {
  let [busy, seen] = [false, -1];
  return async () => {
    if (busy) return;
    busy = true;
    while (seen !== state.head) {
      const [head, began] = [state.head, performance.now()];
      if (!(await read())) break;
      seen = head;
      await sleep(Math.min(4 * (performance.now() - began), 15_000));
    }
    busy = false;
  };
}

document.addEventListener("visibilitychange", () => document.hidden || wake());
addEventListener("online", wake);
