// Calls the server's API. The token goes in a header, because a cookie would also reach a feature's dev server.

/** @import { Snapshot } from "./types.js" */

const TOKEN_KEY = "token";
const SILENCE_LIMIT = 12_000; // ms without a heartbeat, after which the connection counts as lost
const RETRY_DELAY = 1500; // ms
const UNREACHABLE = { error: "woodlot cannot be reached", hint: "check that `woodlot web` is running" };

/** An error that the server replied with, or the failure to reach it. */
export class ApiError extends Error {
  /**
   * @param {number} status 0 if the server could not be reached
   * @param {{error: string, hint?: string, output?: string, kind?: string}} body
   */
  constructor(status, body) {
    super(body.error);
    this.status = status;
    this.hint = body.hint ?? "";
    this.output = body.output ?? "";
    this.kind = body.kind ?? "";
  }
}

/**
 * Throw the error for a server that cannot be reached.
 * @returns {never}
 */
function throwUnreachable() {
  throw new ApiError(0, UNREACHABLE);
}

/** Whether this browser has a token. */
export const isPaired = () => localStorage.getItem(TOKEN_KEY) !== null;

/**
 * Exchange a pairing code for a token, and store that.
 * @param {string} code
 */
export async function pair(code) {
  const { token } = await post("pair", { code });
  localStorage.setItem(TOKEN_KEY, token);
}

/**
 * Send a request with this browser's token, and return the response. Throw an ApiError if it fails.
 * @param {string} path
 * @param {RequestInit} [init]
 */
async function request(path, init = {}) {
  const token = localStorage.getItem(TOKEN_KEY);
  const headers = { authorization: `Bearer ${token}`, "content-type": "application/json" };
  const response = await fetch(`/api/${path}`, { ...init, headers }).catch(throwUnreachable);
  if (response.ok) return response;

  const isTokenRejected = response.status === 401 && path !== "pair";
  const isTokenStillStored = token === localStorage.getItem(TOKEN_KEY);
  if (isTokenRejected && isTokenStillStored) {
    localStorage.removeItem(TOKEN_KEY);
    dispatchEvent(new PopStateEvent("popstate")); // shows the pairing view
  }

  const body = await response.json().catch(() => UNREACHABLE); // a proxy's own error page is not JSON
  const failure = Array.isArray(body) ? body.find((row) => row.error) : body;
  throw new ApiError(response.status, failure);
}

/**
 * Call a GET route, and return its result. Arguments that are null are left out.
 * @param {string} route
 * @param {object} [query]
 */
export async function get(route, query = {}) {
  const parameters = new URLSearchParams();
  for (const [key, value] of Object.entries(query)) {
    if (value !== null) parameters.append(key, String(value));
  }
  const response = await request(`${route}?${parameters}`);
  return response.json().catch(throwUnreachable);
}

/**
 * Call a POST route, and return its result.
 * @param {string} route
 * @param {object} body
 */
export async function post(route, body) {
  const response = await request(route, { method: "POST", body: JSON.stringify(body) });
  return response.json().catch(throwUnreachable);
}

/**
 * Pass each snapshot of the fleet to `onSnapshot`, and keep reconnecting, until `signal` aborts.
 * @param {string} name of the feature whose page is open
 * @param {(snapshot: Snapshot) => void} onSnapshot
 * @param {(online: boolean) => void} onConnection
 * @param {AbortSignal} signal
 */
export async function followSnapshots(name, onSnapshot, onConnection, signal) {
  while (!signal.aborted && isPaired()) {
    const ending = await readStream(name, onSnapshot, () => onConnection(true), signal);
    if (ending === "lost" && !signal.aborted) onConnection(false);
    await new Promise((resolve) => setTimeout(resolve, RETRY_DELAY));
  }
}

/**
 * Read the stream of snapshots over one connection, and return why that ended.
 * EventSource is not used, because it cannot send a header.
 * @param {string} name of the feature whose page is open
 * @param {(snapshot: Snapshot) => void} onSnapshot
 * @param {() => void} onData called whenever anything arrives, even a heartbeat
 * @param {AbortSignal} signal
 * @returns {Promise<"hidden" | "lost">}
 */
async function readStream(name, onSnapshot, onData, signal) {
  const connection = new AbortController();
  let watchdog = setTimeout(() => connection.abort(), SILENCE_LIMIT);
  /** @type {"hidden" | "lost"} */
  let ending = "lost";
  try {
    const response = await request(`stream?${new URLSearchParams({ name })}`, {
      signal: AbortSignal.any([signal, connection.signal]),
    });
    const reader = response.body?.pipeThrough(new TextDecoderStream()).getReader();
    let incompleteEvent = "";
    while (reader) {
      const chunk = await reader.read();
      if (chunk.done) break;
      clearTimeout(watchdog);
      watchdog = setTimeout(() => connection.abort(), SILENCE_LIMIT);

      const events = (incompleteEvent + chunk.value).split("\n\n");
      incompleteEvent = events.pop() ?? "";
      const latest = events.findLast((event) => event.startsWith("data: "));
      onData();
      if (latest) onSnapshot(JSON.parse(latest.slice("data: ".length)));

      // A browser allows six connections to a server, so a hidden tab only connects now and then.
      if (document.hidden) {
        ending = "hidden";
        break;
      }
    }
  } catch (error) {
    const isNetworkError = error instanceof ApiError || error instanceof DOMException || error instanceof TypeError;
    if (!isNetworkError) throw error;
  }
  clearTimeout(watchdog);
  connection.abort();
  return ending;
}
