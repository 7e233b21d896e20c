// What every screen tells the page about itself.

import { useLayoutEffect } from "preact/hooks";
import { isPaired } from "./api.js";
import { follow, waitingCount } from "./fleet.js";
import { setScreenKeys } from "./keys.js";
import { arrive, visit } from "./navigation.js";

/** @import { Keys } from "../types.js" */

/**
 * Give the page the screen's title and keys, follow the fleet, and go to the screen's place once it has its content.
 * @param {object} screen
 * @param {string} [screen.title]
 * @param {Keys} [screen.keys]
 * @param {boolean} [screen.isLoaded]
 * @param {string} [screen.focus] the feature whose request is open
 */
export function useScreen({ title = "", keys = {}, isLoaded = true, focus = "" }) {
  useLayoutEffect(() => {
    const count = waitingCount() ? `(${waitingCount()}) ` : "";
    document.title = title ? `${count}${title} · woodlot` : `${count}woodlot`;
    setScreenKeys(keys);
    if (isPaired()) follow(focus);
    if (isLoaded && !visit.hasArrived) arrive();
  });
}
