// Drafts: what has been typed or chosen, and not sent. The key of one about a feature begins with that feature's id.
//
// A draft is always in one of two places: in its form, or on its way. A reload sends again what was on its way, which
// is safe, and a failure puts it back in its form.

import { asApiError, post, REPEAT_TIME } from "./api.js";
import { MONTH, randomId, Store } from "./storage.js";

/** @import { ApiError } from "./api.js" */
/** @typedef {{text: string} & Record<string, any>} Draft */
/** @typedef {{key: string, draft: Draft, route: string, body: object, sentAt: number}} Sending */

export const drafts = new Store(localStorage, "draft", MONTH);
const sending = new Store(localStorage, "sending", MONTH);

let isPageClosing = false;
for (const [type, isClosing] of Object.entries({ beforeunload: true, pagehide: true, pageshow: false })) {
  addEventListener(type, () => {
    isPageClosing = isClosing;
  });
}

/** @type {Map<string, ApiError>} */
export const draftErrors = new Map(); // why each draft came back, by its key

/**
 * Return the drafts that are on their way, and whose keys begin with `start`.
 * @param {string} start
 * @returns {Sending[]}
 */
export function draftsOnTheirWay(start) {
  const entries = sending.keys().map((id) => sending.get(id));
  return entries.filter((entry) => entry?.key.startsWith(start));
}

/**
 * Take a draft out of its form, and make the call that sends it. Return the call's result.
 * @param {string} key
 * @param {Draft} draft
 * @param {string} route
 * @param {object} body
 */
export function sendDraft(key, draft, route, body) {
  const id = randomId();
  const entry = { key, draft, route, body, sentAt: Date.now() };
  sending.set(id, entry);
  discardDraft(key);
  return deliver(id, entry);
}

/** @param {string} key */
export function discardDraft(key) {
  drafts.delete(key);
  draftErrors.delete(key);
}

/** Send again each draft that was on its way when the page was last closed, and return those calls. */
export function resendInterrupted() {
  const calls = [];
  for (const id of sending.keys()) {
    const entry = sending.get(id);
    if (Date.now() - entry.sentAt < REPEAT_TIME) calls.push(deliver(id, entry));
    else putBack(id, entry); // too late for the server to know it as a repeat
  }
  return calls;
}

/**
 * @param {string} id
 * @param {Sending} entry
 */
async function deliver(id, entry) {
  try {
    const result = await post(entry.route, entry.body);
    sending.delete(id);
    return result;
  } catch (error) {
    if (isPageClosing) return new Promise(() => {}); // that has cut the call off, and the next load sends it again
    draftErrors.set(entry.key, asApiError(error));
    putBack(id, entry);
    throw error;
  }
}

/**
 * Return a draft to its form, before anything that has been typed there since.
 * @param {string} id
 * @param {Sending} entry
 */
function putBack(id, { key, draft }) {
  if (!sending.get(id)) return; // another tab has seen to it
  const typedSince = drafts.get(key)?.text;
  drafts.set(key, typedSince ? { ...draft, text: `${draft.text}\n\n${typedSince}` } : draft);
  sending.delete(id);
}
