// Talks to the server. The page holds half of the session's secret; the other half is a cookie that it cannot read.

/** Every tab finds the page's half under this key of localStorage. */
export const sessionKey = "vaduno.session";

/** The server gives up on a request after 10 seconds. One that has said nothing for this many milliseconds is not running. */
const patience = 12_000;

/** A request that failed. Its status is 0 if the server did not answer. */
export class Failure extends Error {
  /** @param {number} status @param {string} message @param {string} [code] the server's */
  constructor(status, message, code) {
    super(message);
    this.status = status;
    this.code = code;
  }
}

/** Tells whether the server or its ledger was away, so that an act may or may not have happened. @param {unknown} error */
export const isAway = (error) => error instanceof Failure && (error.status === 0 || error.status >= 500);

/** Tells whether the server refused the viewer. @param {unknown} error */
export const isShutOut = (error) => error instanceof Failure && [401, 403].includes(error.status);

/** @param {string} text */
export const sentence = (text) =>
  text.replace(/^[a-z](?=[a-z]* )/, (first) => first.toUpperCase()).replace(/[^.?!]$/, "$&.");

/** Takes the codes out of a message of the server's, since they are for programs. @param {string} text */
export const withoutCodes = (text) => text.replace(/(?<=^|: )[A-Z]+(_[A-Z]+)+: /g, "");

/** @param {unknown} error */
export const messageOf = (error) => (error instanceof Error ? error.message : String(error));

/**
 * Gives the body of a good answer, or throws a Failure.
 * @param {string} path @param {object} [body] makes it a POST @param {{token?: string, signal?: AbortSignal}} [how]
 */
export async function request(path, body, { token = localStorage.getItem(sessionKey) ?? "", signal } = {}) {
  let response, answer;
  try {
    response = await fetch(`v1/${path}`, {
      method: body ? "POST" : "GET",
      headers: { Authorization: `Bearer ${token}` },
      body: body && JSON.stringify(body),
      keepalive: Boolean(body), // An act is not lost because its tab is closed or reloaded.
      signal: AbortSignal.any([AbortSignal.timeout(patience), ...(signal ? [signal] : [])]),
    });
    answer = await response.text();
  } catch {
    throw new Failure(0, "The server does not answer.");
  }
  if (response.ok) return answer;
  // Any other kind of answer is from a proxy or a tunnel that cannot reach the server.
  if (response.headers.get("Content-Type") !== "application/json")
    throw new Failure(0, `The server does not answer (HTTP ${response.status}).`);
  /** @type {{error: string, hint?: string, code: string}} */
  const { error, hint, code } = JSON.parse(answer);
  const cause = sentence(withoutCodes(error));
  throw new Failure(response.status, hint ? `${cause} ${sentence(hint)}` : cause, code);
}

/** @template T @param {Parameters<typeof request>} call @returns {Promise<T>} */
export const api = async (...call) => JSON.parse(await request(...call));
