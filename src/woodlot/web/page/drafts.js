// Drafts: text that has been typed and not sent. They are kept in the browser, and survive a reload.

const PREFIX = "draft ";

/**
 * Return the draft that is kept under this key, or null.
 * @param {string} key
 */
export const loadDraft = (key) => localStorage.getItem(PREFIX + key);

/**
 * Keep a draft under this key. Empty text deletes the draft.
 * @param {string} key
 * @param {string} text
 */
export function saveDraft(key, text) {
  if (text) localStorage.setItem(PREFIX + key, text);
  else localStorage.removeItem(PREFIX + key);
}

/**
 * Return the keys of all drafts that begin with `start`.
 * @param {string} start
 */
export function draftKeys(start) {
  const storageKeys = Object.keys(localStorage).filter((key) => key.startsWith(PREFIX + start));
  return storageKeys.map((key) => key.slice(PREFIX.length));
}
