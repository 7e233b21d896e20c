// Calls the server's API. The token goes in a header, because a cookie would also reach a feature's dev server.

import { redraw } from "./render.js";
import { MINUTE, randomId, Store } from "./storage.js";

const TOKEN = "token";
const UNREACHABLE = { error: "woodlot cannot be reached", hint: "Nothing happens twice if you try again." };

/** The key of each call whose reply has not arrived, by the call. To make that call again at once is to repeat it. */
const unanswered = new Store(localStorage, "unanswered", MINUTE);

export const connection = {
  isOnline: true,
  recoveryCount: 0, // how often the server has come back
  changeCount: 0, // how many calls that change something have ended
  runningCalls: 0,
  wasUnpaired: false, // the server has rejected this browser's token
};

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
    this.recoveryCount = connection.recoveryCount;
  }

  get isUnreachable() {
    return this.status === 0;
  }

  /** Whether this is about an outage that has ended. */
  get isOver() {
    return this.isUnreachable && connection.recoveryCount > this.recoveryCount;
  }
}

/**
 * Return a caught value if it is an ApiError. Throw any other again, as that is a bug.
 * @param {unknown} error
 */
export function asApiError(error) {
  if (error instanceof ApiError) return error;
  throw error;
}

/** @returns {never} */
function throwUnreachable() {
  throw new ApiError(0, UNREACHABLE);
}

/** Whether this browser has a token. */
export const isPaired = () => localStorage.getItem(TOKEN) !== null;

/**
 * Exchange a pairing code for a token, and store that.
 * @param {string} code
 */
export async function pair(code) {
  const { token } = await postWithoutKey("pair", { code });
  localStorage.setItem(TOKEN, token);
  connection.wasUnpaired = false;
  redraw();
}

/**
 * Send a request with this browser's token, and return the response. Throw an ApiError if it fails.
 * @param {string} path
 * @param {RequestInit & {headers?: Record<string, string>}} [init]
 */
export async function request(path, init = {}) {
  const token = localStorage.getItem(TOKEN);
  const headers = { authorization: `Bearer ${token}`, "content-type": "application/json", ...init.headers };
  const response = await fetch(`/api/${path}`, { ...init, headers }).catch(throwUnreachable);
  if (response.ok) return response;

  const isTokenRejected = response.status === 401 && path !== "pair";
  if (isTokenRejected && token && token === localStorage.getItem(TOKEN)) {
    localStorage.removeItem(TOKEN);
    connection.wasUnpaired = true;
    redraw();
  }

  const body = await response.json().catch(throwUnreachable); // a proxy's own error page is not JSON
  const failure = Array.isArray(body) ? body.find((row) => row.error) : body;
  throw failure?.error ? new ApiError(response.status, failure) : new ApiError(0, UNREACHABLE);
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
 * Call a route that changes something, and return its result. If the reply is lost and the same call is the next one,
 * that has the same key, and the server answers it with the first result.
 * @param {string} route
 * @param {object} body
 * @param {string} [ownKey] for a caller that keeps the key itself, to repeat the call at any later time
 */
export async function post(route, body, ownKey) {
  const call = JSON.stringify([route, body]);
  const key = ownKey ?? unanswered.get(call) ?? randomId();
  for (const earlier of unanswered.keys()) unanswered.delete(earlier);
  if (!ownKey) unanswered.set(call, key);
  try {
    const result = await send(route, body, { "idempotency-key": key });
    unanswered.delete(call);
    return result;
  } catch (error) {
    if (!asApiError(error).isUnreachable) unanswered.delete(call);
    throw error;
  }
}

/**
 * Call a POST route for which doing it twice is the same as doing it once, and whose result must be fresh.
 * @param {string} route
 * @param {object} body
 */
export const postWithoutKey = (route, body) => send(route, body, {});

/**
 * @param {string} route
 * @param {object} body
 * @param {Record<string, string>} headers
 */
async function send(route, body, headers) {
  try {
    const response = await request(route, { method: "POST", body: JSON.stringify(body), headers });
    return await response.json().catch(throwUnreachable);
  } finally {
    connection.changeCount += 1;
    redraw();
  }
}
