// Drafts: what has been typed or chosen, and not sent. The key of one about a feature begins with that feature's id.
//
// A draft is in its form or on its way. A reload sends again what was on its way, which is safe. A failure puts it back
// in its form or, if that has another draft by now, sets it aside.

import { asApiError, post } from "./api.js";
import { MINUTE, MONTH, randomId, Store } from "./storage.js";

/** @import { ApiError } from "./api.js" */
/** @typedef {{text: string} & Record<string, any>} Draft */
/**
 * @typedef {object} Sending
 * @property {string} id which is also the key of its call
 * @property {string} key its draft's
 * @property {Draft} draft
 * @property {string} route
 * @property {object} body
 * @property {number} sentAt
 * @property {string} [setAside] why it has not arrived
 */

export const RESEND_TIME = 15 * MINUTE; // after this, nothing is sent again without the person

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

/** @returns {Sending[]} */
const allSending = () => sending.keys().flatMap((id) => sending.get(id) ?? []);

/**
 * Return the drafts that are on their way, and whose keys begin with `start`.
 * @param {string} start
 */
export const draftsOnTheirWay = (start) =>
  allSending().filter(({ key, setAside }) => key.startsWith(start) && !setAside);

/**
 * Return the drafts of one form that have been set aside.
 * @param {string} key
 */
export const draftsSetAside = (key) => allSending().filter((entry) => entry.key === key && entry.setAside);

/**
 * Take a draft out of its form, and make the call that sends it. Return the call's result.
 * @param {string} key
 * @param {Draft} draft
 * @param {string} route
 * @param {object} body
 */
export function sendDraft(key, { unanswered, ...draft }, route, body) {
  const isRepeat = unanswered?.body === JSON.stringify(body);
  discardDraft(key);
  return deliver({ id: isRepeat ? unanswered.id : randomId(), key, draft, route, body, sentAt: Date.now() });
}

/** @param {Sending} entry */
export const discardSetAside = (entry) => sending.delete(entry.id);

/** @param {string} key */
export function discardDraft(key) {
  drafts.delete(key);
  draftErrors.delete(key);
}

/** Send again each draft that was on its way when the page was last closed, and return those calls. */
export function resendInterrupted() {
  const calls = [];
  for (const entry of draftsOnTheirWay("")) {
    if (Date.now() - entry.sentAt < RESEND_TIME) calls.push(deliver(entry));
    else putBack(entry, "the page was closed");
  }
  return calls;
}

/**
 * Make a draft's call, or make it again, and return its result.
 * @param {Sending} entry
 */
export async function deliver({ setAside, ...entry }) {
  sending.set(entry.id, entry);
  try {
    const result = await post(entry.route, entry.body, entry.id);
    sending.delete(entry.id);
    return result;
  } catch (error) {
    if (isPageClosing) return new Promise(() => {}); // that has cut the call off, and the next load sends it again
    putBack(entry, asApiError(error));
    throw error;
  }
}

/**
 * Return a draft to its form, or set it aside. If its call may have arrived, it keeps that call's key.
 * @param {Sending} entry
 * @param {ApiError | string} cause
 */
function putBack(entry, cause) {
  const { id, key, draft, body } = entry;
  if (!sending.get(id)) return; // another tab has seen to it
  sending.delete(id);

  const mayHaveArrived = typeof cause === "string" || cause.isUnreachable;
  if (drafts.get(key)) {
    const aside = { ...entry, id: mayHaveArrived ? id : randomId() };
    sending.set(aside.id, { ...aside, setAside: typeof cause === "string" ? cause : cause.message });
    return;
  }
  if (typeof cause !== "string") draftErrors.set(key, cause);
  drafts.set(key, mayHaveArrived ? { ...draft, unanswered: { id, body: JSON.stringify(body) } } : draft);
}
