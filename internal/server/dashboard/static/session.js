// Signs in and out. Whenever the viewer changes, the page is loaded again, so that nothing of the last one stays in it.
import { api, Failure, messageOf, sessionKey } from "./client.js";
import { open } from "./dialog.js";
import { byId, el, field, p, say } from "./dom.js";
import { state } from "./state.js";

export const hasSession = () => localStorage.getItem(sessionKey) !== null;

export function startOver() {
  document.body.replaceChildren();
  location.reload();
}

/** Takes the secret of a sign-in link out of the address, and so out of the history. @param {string} hash what to leave there */
export function takeLink(hash) {
  const token = new URLSearchParams(location.hash.slice(1)).get("token");
  if (token) history.replaceState(null, "", location.pathname + hash);
  return token;
}

/** Trades a token or a whole link for a session. If that fails, the form says why. @param {string} typed */
export async function signIn(typed) {
  const token = typed.trim().replace(/^.*#token=/, "");
  try {
    if (!/^[!-~]+$/.test(token)) throw new Error("Paste the whole link or token, with nothing around it.");
    /** @type {{token: string}} */
    const session = await api("session", {}, { token });
    localStorage.setItem(sessionKey, session.token);
    field("token").value = "";
    return true;
  } catch (error) {
    const status = error instanceof Failure ? error.status : undefined;
    field("token").value = status === 401 || status === 403 ? "" : typed; // It may be good, so it is kept for another try.
    say("sign-in-error", status === 401 ? "That link or token is wrong, used up or revoked." : messageOf(error));
    return false;
  }
}

/** Drops a session that the server no longer accepts. @param {unknown} error */
export function dropSession(error) {
  localStorage.removeItem(sessionKey);
  const ended = error instanceof Failure && error.status === 401;
  say("sign-in-error", ended ? "Your sign-in has ended, or its token was revoked." : messageOf(error));
}

/** Signs out even if the server is away, since the cookie's half opens nothing alone. */
async function signOut() {
  const token = localStorage.getItem(sessionKey) ?? "";
  byId("board").hidden = true;
  localStorage.removeItem(sessionKey);
  history.replaceState(null, "", location.pathname);
  await api("session/end", {}, { token, signal: AbortSignal.timeout(3000) }).catch(() => {});
  startOver();
}

/** Someone who is away from their machine has no way back in, so they are asked first. */
const askToSignOut = () =>
  open(
    "Sign out?",
    [p("muted", "To sign in again, you will need the newest link that vaduno-server printed on its terminal.")],
    [el("button", { type: "button", id: "confirm", className: "primary", onclick: signOut }, "Sign out")],
  );

byId("sign-out").onclick = () => (state.who.team ? signOut() : askToSignOut());
addEventListener("storage", ({ key }) => (key === sessionKey || key === null) && startOver());
addEventListener("pageshow", ({ persisted }) => persisted && startOver());
