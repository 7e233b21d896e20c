// The keys of a review.

import { ACTIONS, actionKeys } from "../actions/actions.js";
import { toggleDevServer } from "../actions/dev_server.js";
import { diffKeys } from "../diff/keys.js";
import { dropAtCursor, editMessage, update } from "./amending.js";
import { approve, sendBack } from "./answers.js";
import { deleteComment, editComment, startComment, toggleChosen } from "./comments.js";
import { toggleViewed } from "./files.js";
import { ask, commentOnFinding, getSecondOpinion, measureDeeply, showLog, showNextFinding } from "./inquiries.js";
import { undo } from "./undo.js";

/** @import { Comment, Keys } from "../types.js" */
/** @import { Reading } from "./reading.js" */

/**
 * Move the focus to the next comment (1) or the previous one (-1), going round at the end.
 * @param {number} step
 */
function focusComment(step) {
  const cards = [...document.querySelectorAll("article")];
  if (step < 0) cards.reverse();
  const direction = step > 0 ? Node.DOCUMENT_POSITION_FOLLOWING : Node.DOCUMENT_POSITION_PRECEDING;
  const focused = document.activeElement ?? document.body;
  const card = cards.find((other) => focused.compareDocumentPosition(other) & direction) ?? cards[0];
  card?.focus({ preventScroll: true });
  card?.scrollIntoView({ block: "nearest" });
}

/**
 * Mark the cursor's file as viewed and go to the next, or take that mark away.
 * @param {Reading} reading
 */
async function toggleViewedAtCursor(reading) {
  const { diff } = reading;
  const { file } = diff;
  if (file && reading.request.files.some(({ path }) => path === file.path)) await toggleViewed(reading, file);
  if (!file || diff.isFolded(file)) diff.seek(1, (other, row) => other !== file && row < 0);
}

/**
 * @param {Reading} reading
 * @returns {Keys}
 */
export function reviewKeys(reading) {
  const { diff, view } = reading;
  const { compare, pick, pr, send, resume, abandon, attach, anyway } = actionKeys(() => reading.row);

  /**
   * Return a key's action, which is one thing on a comment that has the focus and another elsewhere.
   * @param {(reading: Reading, comment: Comment) => unknown} onComment
   * @param {() => unknown} [elsewhere]
   */
  const byFocus = (onComment, elsewhere) => () => {
    const id = Number(document.activeElement?.closest("[data-comment]")?.getAttribute("data-comment"));
    const comment = reading.discussion.comments.find((other) => other.id === id);
    return comment ? onComment(reading, comment) : elsewhere?.();
  };

  return {
    ...diffKeys(diff),
    ...{ compare, pick, send, resume, abandon, attach, anyway },
    whitespace: () => reading.changeView({ ignoresWhitespace: !view.ignoresWhitespace }),
    interdiff: () => reading.changeView({ onlyNew: !view.onlyNew }),
    viewed: () => toggleViewedAtCursor(reading),
    select: () => diff.toggleSelection(),
    comment: byFocus(editComment, () => startComment(reading, diff.selectedPlace())),
    delete: byFocus(deleteComment),
    yes: byFocus(toggleChosen, () => commentOnFinding(reading, reading.findingIndex)),
    next_comment: () => focusComment(1),
    previous_comment: () => focusComment(-1),
    next_finding: () => showNextFinding(reading),
    log: () => showLog(reading),
    drop: () => dropAtCursor(reading, "hunk"),
    drop_file: () => dropAtCursor(reading, "file"),
    undo: () => undo(reading),
    ask: () => ask(reading),
    opinion: () => getSecondOpinion(reading),
    deep: () => measureDeeply(reading),
    dev: () => toggleDevServer(reading.row, Boolean(reading.discussion.devUrl)),
    update: () => update(reading),
    message: () => editMessage(reading),
    modify: () => sendBack(reading),
    approve: () => approve(reading, false),
    land: () => approve(reading, true),
    pr: () => (ACTIONS.pr.applies(reading.row) ? pr() : reading.request.land === "pr" && approve(reading, true)),
  };
}
