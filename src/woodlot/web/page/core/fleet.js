// The state of the fleet, which the server streams to the page.

import { ApiError, connection, isPaired, request } from "./api.js";
import { redraw } from "./render.js";

/** @import { Snapshot } from "../types.js" */

const SILENCE_LIMIT = 12_000; // ms without a heartbeat, after which the connection counts as lost
const RETRY_DELAY = 1500; // ms
const AGE_INTERVAL = 15_000; // ms between redraws that keep times such as "5 min ago" true

/** @type {{snapshot: Snapshot | null}} */
export const fleet = { snapshot: null };

/** @type {{focus: string, controller: AbortController} | null} */
let stream = null;

/** Return the rows of the unfinished features. */
export const rows = () => fleet.snapshot?.rows ?? [];

export const waitingCount = () => rows().filter((row) => row.needsPerson).length;

/**
 * Return the latest line of a slow call about a feature, or "".
 * @param {string} address
 */
export function progressOf(address) {
  const progress = fleet.snapshot?.progress ?? {};
  return Object.hasOwn(progress, address) ? progress[address] : "";
}

/**
 * Keep the snapshot current.
 * @param {string} focus the feature whose request is open, or ""
 */
export function follow(focus) {
  if (stream?.focus === focus) return;
  stream?.controller.abort();
  const started = { focus, controller: new AbortController() };
  stream = started;
  keepReading(focus, started.controller.signal).then(() => {
    if (stream === started) stream = null;
  });
}

/**
 * Read the stream, and keep reconnecting, until `signal` aborts or the browser is no longer paired.
 * @param {string} focus
 * @param {AbortSignal} signal
 */
async function keepReading(focus, signal) {
  while (!signal.aborted && isPaired()) {
    const ending = await readStream(focus, signal);
    if (ending === "lost" && !signal.aborted) setOnline(false);
    // A stream that the server has closed is tried again at once, so that a revoked token is not taken for an outage.
    if (ending !== "closed" && isPaired()) await new Promise((resolve) => setTimeout(resolve, RETRY_DELAY));
  }
}

/** @param {boolean} isOnline */
function setOnline(isOnline) {
  if (isOnline === connection.isOnline) return;
  connection.isOnline = isOnline;
  if (isOnline) connection.recoveryCount += 1;
  redraw();
}

/**
 * Read the stream over one connection, and return why that ended. EventSource is not used, as it cannot send a header.
 * @param {string} focus
 * @param {AbortSignal} signal
 * @returns {Promise<"closed" | "hidden" | "lost">}
 */
async function readStream(focus, signal) {
  const controller = new AbortController();
  let watchdog = setTimeout(() => controller.abort(), SILENCE_LIMIT);
  try {
    const path = `stream?${new URLSearchParams({ name: focus })}`;
    const response = await request(path, { signal: AbortSignal.any([signal, controller.signal]) });
    const reader = response.body?.pipeThrough(new TextDecoderStream()).getReader();
    let incompleteEvent = "";
    let hasData = false;
    while (reader) {
      const chunk = await reader.read();
      if (chunk.done) break;
      clearTimeout(watchdog);
      watchdog = setTimeout(() => controller.abort(), SILENCE_LIMIT);

      const events = (incompleteEvent + chunk.value).split("\n\n");
      incompleteEvent = events.pop() ?? "";
      const latest = events.findLast((event) => event.startsWith("data: "));
      if (!latest) continue;
      hasData = true;
      fleet.snapshot = JSON.parse(latest.slice("data: ".length));
      setOnline(true);
      redraw();

      // A browser allows six connections to a server, so a hidden tab only connects now and then.
      if (document.hidden) return "hidden";
    }
    return hasData ? "closed" : "lost";
  } catch (error) {
    const isNetworkError = error instanceof ApiError || error instanceof DOMException || error instanceof TypeError;
    if (!isNetworkError) throw error;
    return "lost";
  } finally {
    clearTimeout(watchdog);
    controller.abort();
  }
}

/** Connect anew. After a phone has slept, its old connection is dead without saying so. */
function reconnect() {
  if (!stream) return;
  const { focus, controller } = stream;
  controller.abort();
  stream = null;
  follow(focus);
}

document.addEventListener("visibilitychange", reconnect);
addEventListener("online", reconnect);
setInterval(redraw, AGE_INTERVAL);
