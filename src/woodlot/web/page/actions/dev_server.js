// A feature's dev server, which the browser reaches through woodlot's proxy.

import { post, postWithoutKey } from "../core/api.js";
import { html } from "../core/render.js";
import { Button } from "../widgets/controls.js";
import { attempt } from "../widgets/failure.js";
import { toast } from "../widgets/toasts.js";
import { naming } from "./actions.js";

/** @import { Row } from "../types.js" */

/**
 * Start a feature's dev server, or stop it if it is running.
 * @param {Row} row
 * @param {boolean} isRunning
 */
export async function toggleDevServer(row, isRunning) {
  const result = await attempt(post("dev", { ...naming(row), stop: isRunning }));
  if (result) toast(`The dev server of ${row.address} ${isRunning ? "has stopped" : "is running"}`);
}

/**
 * Open a feature's dev server in a new tab.
 * @param {Row} row
 */
async function openApp(row) {
  // A browser allows a new tab only while it handles the tap, which is before the link is known.
  const tab = open();
  if (!tab) return toast("Your browser has blocked the new tab");
  tab.opener = null;

  const link = await attempt(postWithoutKey("dev-link", naming(row)));
  if (!link) return tab.close();
  const url = new URL(link.path, location.href);
  url.port = link.port;
  tab.location.replace(url);
}

/**
 * The buttons for a dev server that is running.
 * @param {{row: Row}} props
 */
export function DevServerButtons({ row }) {
  return html`
    <div class="buttons">
      <${Button} onPress=${() => openApp(row)}>Open the app<//>
      <${Button} class="quiet" onPress=${() => toggleDevServer(row, true)}>Stop the dev server<//>
    </div>`;
}
