// Decides when the page reads the server again.
import { api, Failure } from "./client.js";
import { state } from "./state.js";

let resting = new AbortController();

/** Has the page read the server at once, as it must after an act. */
export const wake = () => resting.abort();

/** @param {number} milliseconds @param {AbortSignal} [signal] ends it early @returns {Promise<void>} */
const sleep = (milliseconds, signal) =>
  new Promise((resume) => {
    if (signal?.aborted) resume();
    signal?.addEventListener("abort", () => resume());
    setTimeout(resume, milliseconds);
  });

let watchdog = 0;

/** What to do if the next refresh is late. @type {(() => void) | undefined} */
let late;

/** Sets a deadline for the next refresh. The timeout of a request is not enough, since waking starts a new request. @param {number} milliseconds */
function expectRefreshWithin(milliseconds) {
  clearTimeout(watchdog);
  watchdog = setTimeout(() => document.hidden || late?.(), milliseconds);
}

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
      late = () => failed(new Failure(0, "The server does not answer."));
      expectRefreshWithin(13_000);
      // A browser has only six connections to a server, so a tab in the background keeps none waiting.
      if (document.hidden) await sleep(10_000, signal);
      // A running job's figures change without a new row in the journal.
      else if (!state.running.length)
        await api(`events?after=${state.head}&limit=0&wait`, undefined, { signal }).catch(
          (error) => signal.aborted || Promise.reject(error),
        );
    } catch (error) {
      late = undefined;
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

document.addEventListener("visibilitychange", () => {
  if (document.hidden) return;
  expectRefreshWithin(4000); // A phone that wakes up may be showing a page from hours ago.
  wake();
});
addEventListener("online", wake);
