// One file of a diff: its heading, any images, its rows of code, and the comments on them.

import { useState } from "preact/hooks";
import { escapeInvisible } from "../core/format.js";
import { useLive } from "../core/live.js";
import { html } from "../core/render.js";
import { DiffSize } from "../widgets/controls.js";
import { CHUNK_ROWS, Chunk, CURSOR_KEY } from "./rows.js";

/** @import { DiffRange, FileDiff } from "../types.js" */
/** @import { Note } from "./rows.js" */
/** @import { ShownFile } from "./shown_file.js" */
/** @import { DiffState } from "./state.js" */

/**
 * @typedef {object} FileExtras what a review adds to a file
 * @property {unknown} [remarks] shown after its name
 * @property {unknown} [tools] shown at the end of its heading
 * @property {Note[]} [notes]
 * @property {number[]} [linesNotRun]
 */

/** @param {{state: DiffState, file: ShownFile, isEager: boolean, isCommentable: boolean} & FileExtras} props */
export function File({ state, file, remarks, tools, notes = [], linesNotRun = [], ...options }) {
  const { diff } = file;
  const isFolded = state.isFolded(file);
  const hasCursor = state.cursor?.file === file.index;
  const isCursorOnHeading = hasCursor && (state.cursor?.row === -1 || isFolded);
  const name = escapeInvisible([diff.oldPath, diff.path].filter(Boolean).join(" → ")).replaceAll("\n", "\\n");

  const chunks = [];
  for (let first = 0; !isFolded && first < file.rows.length; first += CHUNK_ROWS) {
    const own = notes.filter(({ row }) => row >= first && row < first + CHUNK_ROWS);
    chunks.push(
      html`<${Chunk} state=${state} file=${file} first=${first} notes=${own} linesNotRun=${linesNotRun} ...${options} />`,
    );
  }
  const body = html`
    <div style=${{ "--digits": lineNumberDigits(diff) }}>
      ${diff.image && html`<${Images} range=${state.range} file=${file} />`}
      ${chunks}
      ${!file.rows.length && !diff.image && html`<p class="empty small">${whyNoLines(diff)}</p>`}
    </div>`;

  return html`
    <div class="file" data-file=${file.index} role="group" aria-label=${name}>
      <div class="heading ${isCursorOnHeading ? "here" : ""}" tabindex="-1" data-key=${isCursorOnHeading ? CURSOR_KEY : null}>
        <h2><button type="button" class="fold" aria-expanded=${!isFolded} onClick=${() => state.toggleFold(file)}>${name}</button></h2>
        <span class="about">
          ${diff.added + diff.deleted > 0 && html`<${DiffSize} files=${[diff]} />`}
          ${remarksOn(diff).map((remark) => html`<span class="pill">${remark}</span>`)}
          ${remarks}
        </span>
        <span class="tools">${tools}</span>
      </div>
      ${notes.filter(({ row }) => row < 0).map(({ element }) => element)}
      ${!isFolded && body}
    </div>`;
}

/**
 * An image before and after the change.
 * @param {{range: DiffRange, file: ShownFile}} props
 */
function Images({ range, file }) {
  const { value, error } = useLive("image", { ...range, file: file.index }, { once: true });
  const { status, path } = file.diff;
  return html`
    <div class="images">
      ${error && html`<p class="muted">The images could not be fetched.</p>`}
      ${value && status !== "added" && html`<${Image} key=${value.before} label="Before" src=${value.before} path=${path} />`}
      ${value && status !== "deleted" && html`<${Image} key=${`after ${value.after}`} label="After" src=${value.after} path=${path} />`}
    </div>`;
}

/**
 * One side of a changed image, with its size in pixels once it has loaded.
 * @param {{label: string, src: string | null, path: string}} props
 */
function Image({ label, src, path }) {
  const [size, setSize] = useState("");
  const [isBroken, setBroken] = useState(!src);
  /** @param {{currentTarget: HTMLImageElement}} event */
  const onLoad = ({ currentTarget: image }) => setSize(` ${image.naturalWidth} × ${image.naturalHeight}`);
  const image = html`<img src=${src} alt="${path}, ${label.toLowerCase()}" onLoad=${onLoad} onError=${() => setBroken(true)} />`;
  return html`
    <figure>
      <figcaption>${label}<span class="muted">${size}</span></figcaption>
      ${isBroken ? html`<p class="muted">It cannot be shown.</p>` : image}
    </figure>`;
}

/**
 * Return the file's status, unless it was merely modified, and the remarks on it.
 * @param {FileDiff} diff
 */
function remarksOn(diff) {
  // A renamed file's first remark gives its old path, which the heading already shows.
  const remarks = diff.remarks.slice(diff.oldPath ? 1 : 0);
  if (diff.status !== "modified") remarks.unshift(diff.status);
  return remarks.filter(Boolean);
}

/**
 * Return how many digits wide the file's line numbers are drawn.
 * @param {FileDiff} diff
 */
function lineNumberDigits(diff) {
  const [, , oldNumber, newNumber] = diff.lines.at(-1) ?? [" ", "", 0, 0];
  return Math.max(2, String(Math.max(oldNumber, newNumber)).length);
}

/** @param {FileDiff} diff */
function whyNoLines(diff) {
  if (diff.added + diff.deleted > 0) return "Only whitespace has changed.";
  return diff.remarks.includes("binary") ? "A binary file." : "No line has changed.";
}
