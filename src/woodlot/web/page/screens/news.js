// What has happened since the person last looked, at the top of the inbox.

import { useState } from "preact/hooks";
import { postWithoutKey } from "../core/api.js";
import { counted } from "../core/format.js";
import { html } from "../core/render.js";
import { Button } from "../widgets/controls.js";
import { showDialog } from "../widgets/dialogs.js";
import { attempt } from "../widgets/failure.js";
import { Hint, Words } from "../widgets/words.js";

/** @typedef {{name: string, lines: string[], landed: boolean, cameBack: string[]}} Item */
/** @typedef {{features: Item[], advice: string[], unattended: boolean, seen: object}} Unseen */

/**
 * The news in one line, which opens to all of it. It is shown only if something has happened without the person.
 * @param {{unseen?: Unseen}} props
 */
export function News({ unseen }) {
  const [isOpen, setOpen] = useState(false);
  if (!unseen?.unattended) return null;

  const markSeen = () => attempt(postWithoutKey("seen", { seen: unseen.seen }));
  return html`
    <section class="card stack news">
      <div class="heading">
        <p><strong>Since you last looked:</strong> ${headline(unseen.features)}</p>
        <${Button} aria-expanded=${isOpen} onPress=${() => setOpen(!isOpen)}>${isOpen ? "Less" : "Details"}<//>
      </div>
      ${isOpen && html`<${Details} unseen=${unseen} /><div class="buttons"><${Button} onPress=${markSeen}>Mark as read<//></div>`}
    </section>`;
}

/**
 * Show all of the news in a dialog.
 * @param {Unseen} [unseen]
 */
export function showNews(unseen) {
  const content = unseen?.features.length ? html`<${Details} unseen=${unseen} />` : html`<p>Nothing has happened.</p>`;
  return showDialog("Since you last looked", content);
}

/** @param {Item[]} items */
function headline(items) {
  const landedCount = items.filter((item) => item.landed).length;
  const returnedCount = items.filter((item) => item.cameBack.length > 0).length;
  const parts = [`news of ${counted(items.length, "feature")}`];
  if (landedCount) parts.push(`${landedCount} landed`);
  if (returnedCount) parts.push(`${returnedCount} went back`);
  return parts.join(", ");
}

/** @param {{unseen: Unseen}} props */
function Details({ unseen }) {
  const items = unseen.features.map(
    ({ lines: [first, details] }) => html`
      <p><${Words} text=${first} />${details && html`<br /><span class="muted"><${Words} text=${details} /></span>`}</p>`,
  );
  return html`${items}${unseen.advice.map((line) => html`<p class="banner"><${Hint} text=${line} /></p>`)}`;
}
