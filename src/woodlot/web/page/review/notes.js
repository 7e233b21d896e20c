// Where in the diff each comment and each draft goes. None is put below a line that it is not about: if its line cannot
// be told, it goes to the top of its file, and shows what it quotes.

import { html } from "../core/render.js";
import { CommentCard, CommentForm, commentDrafts } from "./comments.js";

/** @import { Note } from "../diff/rows.js" */
/** @import { ShownFile } from "../diff/shown_file.js" */
/** @import { Place } from "../types.js" */
/** @import { Reading } from "./reading.js" */

/**
 * Return the notes of each file that is shown, and the elements of those that are on no such file.
 * @param {Reading} reading
 */
export function placeNotes(reading) {
  const { diff, request, oldSide } = reading;
  /** @type {Map<ShownFile, Note[]>} */
  const byFile = new Map();
  /** @type {unknown[]} */
  const general = [];

  /**
   * @param {Place} place
   * @param {string[]} quoted
   * @param {boolean} hasShownNumbers whether its line numbers are those of the diff on the screen
   * @param {(isAdrift: boolean) => unknown} draw
   */
  function add(place, quoted, hasShownNumbers, draw) {
    const isIn = (/** @type {ShownFile} */ file) =>
      file.path === place.path || (place.side === "old" && file.diff.oldPath === place.path);
    const file = diff.files.find(isIn);
    if (!file) {
      general.push(draw(true));
      return;
    }
    const row = diff.isFolded(file) ? -1 : rowFor(file, place, quoted, hasShownNumbers);
    byFile.set(file, [...(byFile.get(file) ?? []), { row, element: draw(row < 0) }]);
  }

  for (const comment of reading.discussion.comments) {
    // The server follows a comment's lines on the new side. On the old side, its numbers may be any earlier tree's.
    const draw = (/** @type {boolean} */ isAdrift) =>
      html`<${CommentCard} key=${comment.id} reading=${reading} comment=${comment} isAdrift=${isAdrift} />`;
    add(comment, comment.quoted, comment.side === "new", draw);
  }
  for (const [key, draft] of commentDrafts(reading)) {
    const shownTree = draft.target.side === "old" ? oldSide : request.tree;
    const draw = (/** @type {boolean} */ isAdrift) =>
      html`<${CommentForm} key=${key} reading=${reading} draftKey=${key} draft=${draft} isAdrift=${isAdrift} />`;
    add(draft.target, draft.quoted, draft.target.tree === shownTree, draw);
  }
  return { byFile, general };
}

/**
 * Return the row that a note goes below, or -1.
 * @param {ShownFile} file
 * @param {Place} place
 * @param {string[]} quoted
 * @param {boolean} hasShownNumbers
 */
function rowFor(file, { side, endLine }, quoted, hasShownNumbers) {
  if (!endLine) return -1;
  if (hasShownNumbers) return file.rowOf(side, endLine);

  const lastLine = quoted.at(-1)?.trim();
  const withSameText = file.findRows(side, (text) => text.trim() === lastLine);
  if (withSameText.length === 1) return withSameText[0];
  const atSameNumber = file.rowOf(side, endLine);
  return side === "old" && withSameText.includes(atSameNumber) ? atSameNumber : -1;
}
