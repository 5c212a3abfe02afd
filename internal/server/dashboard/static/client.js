// Talks to the server. The page holds half of the session's secret; the other half is a cookie that it cannot read.

export class SignedOut extends Error {}

/**
 * @template T
 * @param {string} path @param {object} [body] makes it a POST @param {string | null} [token]
 * @returns {Promise<T>}
 */
export async function api(path, body, token = sessionStorage.getItem("session")) {
  const response = await fetch(`v1/${path}`, {
    method: body ? "POST" : "GET",
    headers: { Authorization: `Bearer ${token ?? ""}` },
    body: body && JSON.stringify(body),
  });
  const answer = await response.json();
  if (response.status === 401) throw new SignedOut("That token is wrong, used up or revoked.");
  if (!response.ok) throw new Error([answer.error, answer.hint].filter(Boolean).join(". To recover: "));
  return answer;
}

/** @param {string} token */
export async function signIn(token) {
  /** @type {{token: string}} */
  const session = await api("session", {}, token);
  sessionStorage.setItem("session", session.token);
}

/** @param {unknown} error */
export const messageOf = (error) => (error instanceof Error ? error.message : String(error));
