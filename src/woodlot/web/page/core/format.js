// Numbers, times and names as text.

/**
 * Return a number with its noun, such as "1 file" or "2 files".
 * @param {number} number
 * @param {string} noun
 */
export const counted = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;

/**
 * Return a list in words, such as "a, b and c".
 * @param {string[]} items
 */
export const listed = (items) => new Intl.ListFormat("en-GB").format(items);

/**
 * Return the text with its first letter in upper case.
 * @param {string} text
 */
export const capitalised = (text) => text.charAt(0).toUpperCase() + text.slice(1);

/** @param {string} text */
export const firstLine = (text) => text.trim().split("\n")[0];

/**
 * Return a length of time in its largest whole unit, such as "5 min".
 * @param {number} seconds
 */
export function duration(seconds) {
  if (seconds < 60) return `${Math.max(0, Math.round(seconds))} s`;
  if (seconds < 3600) return `${Math.floor(seconds / 60)} min`;
  if (seconds < 86400) return `${Math.floor(seconds / 3600)} h`;
  return counted(Math.floor(seconds / 86400), "day");
}

/**
 * Return how long ago a timestamp was, such as "5 min ago".
 * @param {string} timestamp
 */
export function timeAgo(timestamp) {
  const seconds = (Date.now() - Date.parse(timestamp)) / 1000;
  return seconds < 60 ? "just now" : `${duration(seconds)} ago`;
}

/**
 * Spell out each character that would hide or reorder text, such as <U+202E>.
 * @param {string} text
 */
export function escapeInvisible(text) {
  return text.replace(/(?![\n\t])[\p{Cc}\p{Cf}\p{Cs}]/gu, (character) => {
    const hex = character.codePointAt(0)?.toString(16).toUpperCase();
    return `<U+${hex?.padStart(4, "0")}>`;
  });
}

/**
 * Return the last part of a repository's path.
 * @param {string} repo
 */
export const folderName = (repo) => repo.slice(repo.lastIndexOf("/") + 1);
