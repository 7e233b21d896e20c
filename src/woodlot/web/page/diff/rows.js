// The rows of a file. They are drawn in chunks as those come near the screen, and each chunk then fetches its colours.

import { useEffect, useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import { asApiError, connection, get } from "../core/api.js";
import { counted } from "../core/format.js";
import { html } from "../core/render.js";

/** @import { DiffRange } from "../types.js" */
/** @import { ShownFile } from "./shown_file.js" */
/** @import { DiffState } from "./state.js" */
/** @typedef {{row: number, element: unknown}} Note a comment, and the row that it goes below; -1 is the file's top */
/** @typedef {Map<number, [string, string][]>} Colours each line's pieces of text with their classes, by its index */

export const CHUNK_ROWS = 100;
export const CURSOR_KEY = "cursor";
export const NOT_RUN_MARK = "○";
const LINE_CLASSES = { "+": "added", "-": "removed", " ": "same", "@": "gap", "\\": "remark" };
// A line number is too small for a finger. There, a tap anywhere on the line selects it, and the footer has the buttons.
const TOUCH_SCREEN = matchMedia("(max-width: 640px), (pointer: coarse)");

/**
 * @typedef {object} ChunkProps
 * @property {DiffState} state
 * @property {ShownFile} file
 * @property {number} first the index of its first row
 * @property {Note[]} notes
 * @property {number[]} linesNotRun
 * @property {boolean} isEager whether to draw it even if it is far from the screen
 * @property {boolean} isCommentable
 */

/** @param {ChunkProps} props */
export function Chunk(props) {
  const { state, file, first, notes, linesNotRun } = props;
  const rowCount = Math.min(CHUNK_ROWS, file.rows.length - first);
  const element = useRef(/** @type {HTMLElement | null} */ (null));
  const isNear = useIsNear(element);
  const colours = useColours(state.range, file, first, isNear);

  const selected = state.cursor?.file === file.index ? state.selectedRows() : null;
  const hasSelection = selected !== null && selected.last >= first && selected.first < first + rowCount;
  const isDrawn = props.isEager || isNear || hasSelection || notes.length > 0;

  // The whole page is redrawn at every key. Most chunks give the same elements again, which Preact then passes over.
  const changesOften = hasSelection || notes.length > 0 ? {} : null;
  const rows = useMemo(
    () => isDrawn && Array.from({ length: rowCount }, (_, offset) => drawRow(props, first + offset, colours)),
    [file, isDrawn, colours, linesNotRun.join(), changesOften],
  );
  return html`<div ref=${element} class=${isDrawn ? "" : "undrawn"} style=${{ "--rows": rowCount }}>${rows}</div>`;
}

/**
 * Return whether an element has come near the screen.
 * @param {{current: HTMLElement | null}} element
 */
function useIsNear(element) {
  const [isNear, setNear] = useState(false);
  useLayoutEffect(() => {
    /** @param {IntersectionObserverEntry[]} entries */
    const onChange = (entries) => entries.some((entry) => entry.isIntersecting) && setNear(true);
    const observer = new IntersectionObserver(onChange, { rootMargin: "800px" });
    if (element.current) observer.observe(element.current);
    return () => observer.disconnect();
  }, []);
  return isNear;
}

/**
 * Return the colours of a chunk's lines, once they are wanted and have been fetched.
 * @param {DiffRange | null} range
 * @param {ShownFile} file
 * @param {number} first
 * @param {boolean} isWanted
 */
function useColours(range, file, first, isWanted) {
  const [fetched, setFetched] = useState(/** @type {{file?: ShownFile, colours?: Colours}} */ ({}));
  const colours = fetched.file === file ? fetched.colours : undefined;
  useEffect(() => {
    if (!isWanted || colours) return;
    let isCurrent = true;
    fetchColours(range, file, first).then((colours) => isCurrent && setFetched({ file, colours }), asApiError);
    return () => {
      isCurrent = false;
    };
  }, [file, isWanted, connection.recoveryCount]);
  return colours;
}

/**
 * @param {DiffRange | null} range
 * @param {ShownFile} file
 * @param {number} first
 */
async function fetchColours(range, file, first) {
  const lineIndexes = file.rows
    .slice(first, first + CHUNK_ROWS)
    .flatMap((pair) => pair.filter((index) => index !== null));
  // Side by side, the two halves of a long change lie far apart, so a chunk may need several batches.
  const batchSize = 2 * CHUNK_ROWS;
  const batchStarts = new Set(lineIndexes.map((index) => index - (index % batchSize)));

  /** @type {Colours} */
  const colours = new Map();
  for (const start of batchStarts) {
    const query = { ...range, file: file.index, context: file.context, start, stop: start + batchSize };
    for (const [offset, pieces] of (await get("marks", query)).entries()) colours.set(start + offset, pieces);
  }
  return colours;
}

/**
 * Return a row: code, a gap of skipped lines, or git's remark on a missing newline. Its comments follow it.
 * @param {ChunkProps} props
 * @param {number} row
 * @param {Colours | undefined} colours
 */
function drawRow(props, row, colours) {
  const { state, file, notes } = props;
  const [oldIndex, newIndex] = file.rows[row];
  const [kind, text, skippedCount] = file.diff.lines[newIndex ?? oldIndex ?? 0];

  let content;
  if (kind === "@") {
    const label = `⋯ ${counted(skippedCount, "line")}   ${text}`;
    content = html`<button type="button" class="gap" tabindex="-1" onClick=${() => state.showMoreContext(file)}>${label}</button>`;
  } else if (kind === "\\") {
    content = html`<span class="gap">${text}</span>`;
  } else if (file.isSplit) {
    content = [drawCell(props, oldIndex, "old", colours), drawCell(props, newIndex, "new", colours)];
  } else {
    content = drawCell(props, oldIndex, kind === "-" ? "old" : "new", colours);
  }

  const selected = state.cursor?.file === file.index ? state.selectedRows() : null;
  const isSelected = selected !== null && row >= selected.first && row <= selected.last;
  const classes = ["row", file.isSplit && "split", isSelected && "here"].filter(Boolean).join(" ");
  const key = isSelected && row === state.cursor?.row ? CURSOR_KEY : null;
  const below = notes.filter((note) => note.row === row).map((note) => note.element);
  return html`<div class=${classes} data-row=${row} data-key=${key} tabindex="-1">${content}${below}</div>`;
}

/**
 * Return one side of a row: a line's number, its sign and its code.
 * @param {ChunkProps} props
 * @param {number | null} lineIndex null for a blank side
 * @param {"old" | "new"} side
 * @param {Colours | undefined} colours
 */
function drawCell({ file, linesNotRun, isCommentable }, lineIndex, side, colours) {
  if (lineIndex === null) return html`<div class="cell blank" />`;

  const [kind, text, oldNumber, newNumber] = file.diff.lines[lineIndex];
  const number = side === "old" ? oldNumber : newNumber;
  const label = `Comment on ${kind === "-" ? "removed " : ""}line ${number}`;
  const gutter =
    isCommentable && !TOUCH_SCREEN.matches
      ? html`<button type="button" class="number" tabindex="-1" aria-label=${label}>${number}</button>`
      : html`<span class="number">${number}</span>`;
  const isNotRun = side === "new" && linesNotRun.includes(newNumber);
  return html`
    <div class="cell ${LINE_CLASSES[kind]}">
      ${gutter}
      <span class="not-run" title=${isNotRun ? "No test ran this line" : null}>${isNotRun && NOT_RUN_MARK}</span>
      <span class="sign">${kind.trim()}</span>
      <code>${drawCode(text, colours?.get(lineIndex))}</code>
    </div>`;
}

/**
 * Return a line's coloured pieces, but only if they spell exactly its text.
 * @param {string} text
 * @param {[string, string][]} [pieces]
 */
function drawCode(text, pieces) {
  if (pieces?.map(([piece]) => piece).join("") !== text) return text;
  return pieces.map(([piece, classes]) => (classes ? html`<span class=${classes}>${piece}</span>` : piece));
}
