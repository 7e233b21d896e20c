// Draws the files of a diff, and moves its cursor with the pointer and the focus.

import { useLayoutEffect, useRef } from "preact/hooks";
import { elementWithKey, html } from "../core/render.js";
import { File } from "./file.js";
import { CURSOR_KEY } from "./rows.js";

/** @import { FileExtras } from "./file.js" */
/** @import { ShownFile } from "./shown_file.js" */
/** @import { DiffState, Position } from "./state.js" */

// A diff of up to this many lines is drawn at once, so that a screen reader and the browser's search have all of it.
const MAX_EAGER_LINES = 3000;

/**
 * Return the position of an element in the diff, or null if it is in no file.
 * @param {Element} element
 * @returns {Position | null}
 */
function positionOf(element) {
  const file = element.closest("[data-file]")?.getAttribute("data-file");
  const row = element.closest("[data-row]")?.getAttribute("data-row") ?? -1;
  return file ? { file: Number(file), row: Number(row) } : null;
}

/**
 * @param {object} props
 * @param {DiffState} props.state
 * @param {string} props.emptyText
 * @param {(file: ShownFile) => FileExtras} [props.extrasOf] what a review adds to each file
 * @param {() => void} [props.onLineNumber] called when one is pressed, with the cursor on its line
 */
export function Diff({ state, emptyText, extrasOf = () => ({}), onLineNumber }) {
  const isPointerDown = useRef(false);
  useLayoutEffect(() => {
    const element = state.wantsFocus && elementWithKey(CURSOR_KEY);
    state.wantsFocus = false;
    if (!element) return;
    element.focus({ preventScroll: true });
    if (state.cursor?.row === -1) element.parentElement?.scrollIntoView({ block: "start" });
    else element.scrollIntoView({ block: "nearest" });
  });

  /**
   * Move the cursor to the row that was clicked, or with Shift extend the selection to it.
   * @param {MouseEvent} event
   */
  function onClick(event) {
    isPointerDown.current = false;
    const target = /** @type {Element} */ (event.target);
    const position = positionOf(target);
    if (!position || target.closest(".note")) return;

    if (event.shiftKey && state.cursor?.file === position.file) state.anchor ??= state.cursor;
    state.side = target.closest(".cell")?.nextElementSibling?.matches(".cell") ? "old" : "new";
    state.moveTo(position, false);
    if (target.closest("button.number")) onLineNumber?.();
  }

  /**
   * Have the cursor follow Tab, so that a key acts on the file that has the focus.
   * @param {FocusEvent} event
   */
  function onFocusIn(event) {
    const position = positionOf(/** @type {Element} */ (event.target));
    const hasMoved = position?.file !== state.cursor?.file || position?.row !== state.cursor?.row;
    if (position && hasMoved && !isPointerDown.current) state.moveTo(position, false);
  }

  /** @param {boolean} isDown */
  const notePointer = (isDown) => () => {
    isPointerDown.current = isDown;
  };

  const lineCount = state.files.reduce((sum, file) => sum + file.diff.lines.length, 0);
  const options = { isEager: lineCount <= MAX_EAGER_LINES, isCommentable: Boolean(onLineNumber) };
  const files = state.files.map(
    (file) => html`<${File} key=${file.path} state=${state} file=${file} ...${options} ...${extrasOf(file)} />`,
  );
  return html`
    <div class="diff stack" onClick=${onClick} onFocusIn=${onFocusIn}
      onMouseDown=${notePointer(true)} onMouseUp=${notePointer(false)}>
      ${files.length ? files : html`<p class="empty small">${emptyText}</p>`}
    </div>`;
}
