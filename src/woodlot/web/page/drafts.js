// What has been typed and not sent. It survives a reload.

const PREFIX = "draft ";

/** @param {string} key */
export const draft = (key) => localStorage.getItem(PREFIX + key);

/**
 * @param {string} key
 * @param {string} text
 */
export function keep(key, text) {
  if (text) localStorage.setItem(PREFIX + key, text);
  else localStorage.removeItem(PREFIX + key);
}

/** @param {string} start */
export function keysFrom(start) {
  return Object.keys(localStorage).flatMap((key) => (key.startsWith(PREFIX + start) ? [key.slice(PREFIX.length)] : []));
}
