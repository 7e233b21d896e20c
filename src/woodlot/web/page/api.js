// Talking to the server. The token goes in a header: a cookie would also reach a feature's dev server.

/** @import { News } from "./types.js" */

const TOKEN = "token";
const SILENCE = 12_000; // ms without a heartbeat, after which the line is taken for dead
const RETRY = 1500; // ms
const UNREACHABLE = { error: "woodlot cannot be reached", hint: "check that `woodlot web` is running" };

export class Refusal extends Error {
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

/** @returns {never} */
function cutOff() {
  throw new Refusal(0, UNREACHABLE);
}

export const isPaired = () => localStorage.getItem(TOKEN) !== null;

/** @param {string} code */
export async function pair(code) {
  localStorage.setItem(TOKEN, (await post("pair", { code })).token);
}

/**
 * @param {string} path
 * @param {RequestInit} [init]
 */
async function request(path, init = {}) {
  const token = localStorage.getItem(TOKEN);
  const headers = { authorization: `Bearer ${token}`, "content-type": "application/json" };
  const response = await fetch(`/api/${path}`, { ...init, headers }).catch(cutOff);
  if (response.ok) return response;
  if (response.status === 401 && path !== "pair" && token === localStorage.getItem(TOKEN)) {
    localStorage.removeItem(TOKEN);
    dispatchEvent(new PopStateEvent("popstate"));
  }
  const body = await response.json().catch(() => UNREACHABLE); // a proxy's own page
  throw new Refusal(response.status, Array.isArray(body) ? body.find((row) => row.error) : body);
}

/**
 * @param {string} route
 * @param {object} [query]
 */
export async function get(route, query = {}) {
  const given = Object.entries(query).flatMap(([key, value]) => (value === null ? [] : [[key, String(value)]]));
  return (await request(`${route}?${new URLSearchParams(given)}`)).json().catch(cutOff);
}

/**
 * @param {string} route
 * @param {object} body
 */
export async function post(route, body) {
  return (await request(route, { method: "POST", body: JSON.stringify(body) })).json().catch(cutOff);
}

/**
 * Follow the fleet until `signal` says stop. EventSource cannot send a header, so the stream is read here.
 * A browser allows six connections to a server, so a hidden tab only looks in now and then.
 * @param {string} name of the feature whose page is open
 * @param {(news: News) => void} hear
 * @param {(online: boolean) => void} connected
 * @param {AbortSignal} signal
 */
export async function follow(name, hear, connected, signal) {
  while (!signal.aborted && isPaired()) {
    const line = new AbortController();
    let resting = false;
    let watchdog = setTimeout(() => line.abort(), SILENCE);
    try {
      const response = await request(`stream?${new URLSearchParams({ name })}`, {
        signal: AbortSignal.any([signal, line.signal]),
      });
      const reader = response.body?.pipeThrough(new TextDecoderStream()).getReader();
      let pending = "";
      for (let read = await reader?.read(); read && !read.done; read = await reader?.read()) {
        clearTimeout(watchdog);
        watchdog = setTimeout(() => line.abort(), SILENCE);
        const events = (pending + read.value).split("\n\n");
        pending = events.pop() ?? "";
        const latest = events.findLast((event) => event.startsWith("data: "));
        connected(true);
        if (latest) hear(JSON.parse(latest.slice("data: ".length)));
        resting = document.hidden;
        if (resting) break;
      }
    } catch (error) {
      if (!(error instanceof Refusal || error instanceof DOMException || error instanceof TypeError)) throw error;
    }
    clearTimeout(watchdog);
    line.abort();
    if (!signal.aborted && !resting) connected(false);
    await new Promise((resolve) => setTimeout(resolve, RETRY));
  }
}
