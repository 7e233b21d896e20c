// The keys that move through a diff, and its search.

import { html } from "../core/render.js";
import { modal } from "../widgets/dialogs.js";
import { toast } from "../widgets/toasts.js";
import { USUAL_CONTEXT } from "./shown_file.js";

/** @import { Keys } from "../types.js" */
/** @import { DiffState, RowTest } from "./state.js" */

/**
 * Move to the search term's next match (1) or its previous one (-1), or say that there is none.
 * @param {DiffState} diff
 * @param {number} step
 */
function findNext(diff, step) {
  if (!diff.term) return;
  /** @type {RowTest} */
  const containsTerm = (file, row) => {
    const texts = row < 0 ? [file.path] : file.linesOf(row).map(([, text]) => text);
    return texts.some((text) => text.toLowerCase().includes(diff.term));
  };
  if (!diff.seek(step, containsTerm, true)) toast(`Not found: ${diff.term}`);
}

/**
 * Ask for a search term, and move to its next match.
 * @param {DiffState} diff
 */
export async function search(diff) {
  const term = await modal("Search the diff", (close) => {
    /** @param {SubmitEvent & {currentTarget: HTMLFormElement}} event */
    function onSubmit(event) {
      event.preventDefault();
      close(new FormData(event.currentTarget).get("term") || diff.term);
    }
    return html`
      <form class="heading" onSubmit=${onSubmit}>
        <input type="search" name="term" aria-label="Search for" placeholder=${diff.term} autofocus />
        <button class="primary">Find</button>
        <button type="button" onClick=${() => close()}>Cancel</button>
      </form>`;
  });
  if (!term) return;
  diff.term = term.toLowerCase();
  findNext(diff, 1);
}

/**
 * Return the keys that move through a diff and change how it is shown.
 * @param {DiffState} diff
 * @returns {Keys}
 */
export function diffKeys(diff) {
  /** @type {RowTest} */
  const isHeading = (_file, row) => row < 0;
  /** @type {RowTest} */
  const isVisible = (file, row) => row < 0 || !diff.isFolded(file);
  /** @type {RowTest} */
  const startsHunk = (file, row) => !diff.isFolded(file) && file.isChanged(row) && !file.isChanged(row - 1);

  function goToTop() {
    diff.moveTo(null);
    scrollTo(0, 0);
  }

  function goToEnd() {
    const file = diff.files.at(-1);
    if (file) diff.moveTo({ file: file.index, row: diff.isFolded(file) ? -1 : file.rows.length - 1 });
  }

  /** @param {"old" | "new"} side */
  function takeSide(side) {
    diff.side = side;
    diff.moveTo(diff.cursor);
  }

  return {
    down: () => diff.seek(1, isVisible),
    up: () => diff.seek(-1, isVisible) || goToTop(),
    next_hunk: () => diff.seek(1, startsHunk),
    previous_hunk: () => diff.seek(-1, startsHunk),
    next_file: () => diff.seek(1, isHeading),
    previous_file: () => diff.seek(-1, isHeading),
    top: goToTop,
    end: goToEnd,
    open: () => diff.file && diff.cursor?.row === -1 && diff.toggleFold(diff.file),
    old_side: () => takeSide("old"),
    new_side: () => takeSide("new"),
    search: () => search(diff),
    next_match: () => findNext(diff, 1),
    previous_match: () => findNext(diff, -1),
    more_context: () => diff.file && diff.showMoreContext(diff.file),
    less_context: () => diff.file && diff.setContext(diff.file, USUAL_CONTEXT),
    layout: () => diff.toggleLayout(),
  };
}
