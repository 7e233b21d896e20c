// Values that the browser keeps, so that a reload loses nothing.

import { redraw } from "./render.js";

export const MINUTE = 60_000; // ms
export const MONTH = 30 * 24 * 60 * MINUTE;

/** JSON values under a common prefix. Each expires some time after it was last set. */
export class Store {
  /**
   * @param {Storage} storage
   * @param {string} prefix
   * @param {number} lifetime in ms
   */
  constructor(storage, prefix, lifetime) {
    this.storage = storage;
    this.prefix = `${prefix}: `;
    this.lifetime = lifetime;
    for (const key of this.keys()) {
      if (this.get(key) === undefined) storage.removeItem(this.prefix + key);
    }
  }

  /**
   * Return the value under a key, or undefined.
   * @param {string} key
   * @returns {any}
   */
  get(key) {
    const entry = JSON.parse(this.storage.getItem(this.prefix + key) ?? "null");
    return entry && Date.now() - entry.at < this.lifetime ? entry.value : undefined;
  }

  /**
   * @param {string} key
   * @param {unknown} value
   */
  set(key, value) {
    this.storage.setItem(this.prefix + key, JSON.stringify({ value, at: Date.now() }));
    redraw();
  }

  /** @param {string} key */
  delete(key) {
    this.storage.removeItem(this.prefix + key);
    redraw();
  }

  /** Return the keys that begin with `start`, in order. */
  keys(start = "") {
    const stored = Object.keys(this.storage).filter((key) => key.startsWith(this.prefix + start));
    return stored.map((key) => key.slice(this.prefix.length)).sort();
  }
}

export const preferences = new Store(localStorage, "preference", 12 * MONTH);

/** Return a random id. `crypto.randomUUID` is missing where the page is served without TLS. */
export function randomId() {
  return [...crypto.getRandomValues(new Uint32Array(4))].map((number) => number.toString(36)).join("");
}

addEventListener("storage", redraw); // another tab has changed something
