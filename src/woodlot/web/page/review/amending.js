// The ways in which a reviewer changes the request: dropping a part, taking the target in, and rewording its message.

import { naming, showResults } from "../actions/actions.js";
import { ApiError, asApiError, get, post } from "../core/api.js";
import { drafts, RESEND_TIME } from "../core/drafts.js";
import { counted, escapeInvisible } from "../core/format.js";
import { html } from "../core/render.js";
import { randomId } from "../core/storage.js";
import { confirm } from "../widgets/dialogs.js";
import { attempt, showFailure } from "../widgets/failure.js";
import { askText } from "../widgets/text_form.js";
import { toast } from "../widgets/toasts.js";
import { offerUndo } from "./undo.js";

/** @import { Reading } from "./reading.js" */

const PREVIEW_LINES = 12;

/**
 * Whether the request on the screen can be answered or changed now. If not, say why.
 * @param {Reading} reading
 */
export function requireCurrent(reading) {
  if (!reading.isCurrent) toast("This is no longer the feature's request. See the note below");
  return reading.isCurrent && !reading.isBusy;
}

/**
 * Return the title of a drop's dialog, and what exactly the drop does.
 * @param {string} path
 * @param {string} status the file's, in the diff that the drop is measured in
 * @param {boolean} isHunk
 * @param {string} oldSide where the lines go back to, in words
 */
function describeDrop(path, status, isHunk, oldSide) {
  if (status === "added") return [`Delete ${path}?`, "All of this file is new, so dropping it deletes the whole file."];
  if (status === "deleted") return [`Bring ${path} back?`, `The whole file comes back, as ${oldSide}.`];
  if (isHunk) return [`Drop this hunk of ${path}?`, `These lines go back to how ${oldSide}.`];
  return [`Drop every change to ${path}?`, `The whole file goes back to how ${oldSide}.`];
}

/**
 * Show what a drop would take out, and make it if the person confirms. A hunk means the lines that are on the screen,
 * and a file means its whole change.
 * @param {Reading} reading
 * @param {string} path
 * @param {number | null} line
 */
export async function drop(reading, path, line) {
  if (!requireCurrent(reading)) return;
  const { request, row } = reading;
  const sinceReview = line !== null && reading.view.onlyNew;
  const base = sinceReview ? reading.oldSide : request.baseCommit;
  const part = await attempt(get("part", { ...naming(row), base, tree: request.tree, path, line }));
  if (!part) return;

  const oldSide = sinceReview ? "it was at your last review" : `${request.baseBranch} has it`;
  const [title, effect] = describeDrop(escapeInvisible(path), part.status, line !== null, oldSide);
  const previewLines = part.lines.slice(0, PREVIEW_LINES);
  const hiddenCount = part.lines.length - previewLines.length;
  if (hiddenCount) previewLines.push(`… and ${counted(hiddenCount, "more line")}`);
  const content = html`
    <p>${effect} The checks run again, and you can undo it.</p>
    ${previewLines.length > 0 && html`<pre class="wrapped">${previewLines.join("\n")}</pre>`}`;
  if (!(await confirm(title, "Drop", content, "danger"))) return;

  const body = { ...naming(row), path, line, sinceReview, request: request.request };
  drafts.set(droppingKey(reading), { body, key: randomId(), confirmedAt: Date.now() });
  await finishDrop(reading);
}

/** @param {Reading} reading */
const droppingKey = (reading) => `${reading.row.id} dropping`;

/**
 * Make the drop that the person has confirmed, if there is one. It is kept until its reply has arrived, since only that
 * says how to undo it.
 * @param {Reading} reading
 */
export async function finishDrop(reading) {
  const dropping = drafts.get(droppingKey(reading));
  if (!dropping || reading.isBusy || Date.now() - dropping.confirmedAt > RESEND_TIME) return;

  await reading.whileBusy(async () => {
    const result = await post("drop", dropping.body, dropping.key).catch(asApiError);
    if (!result.isUnreachable) drafts.delete(droppingKey(reading));
    if (result instanceof ApiError) {
      showFailure(result);
      return;
    }

    const { checkpoint, request } = result;
    const label = `Undo the drop in ${escapeInvisible(dropping.body.path)}`;
    const body = { ...naming(reading.row), checkpoint, request };
    offerUndo(reading, result.summary, { label, route: "undo", body, request });
    showResults({ warnings: result.warnings });
    await reading.showLatest(request);
  });
}

/**
 * Drop the hunk or the file that the cursor is in.
 * @param {Reading} reading
 * @param {"hunk" | "file"} extent
 */
export async function dropAtCursor(reading, extent) {
  const { file } = reading.diff;
  const [line] = reading.diff.selectedLines();
  if (!file) toast("Move to a file first: } goes to the next");
  else await drop(reading, file.path, extent === "hunk" && line ? line[3] : null);
}

/**
 * Bring the target's new commits into the feature, and show the request that results.
 * @param {Reading} reading
 */
export async function update(reading) {
  if (!requireCurrent(reading)) return;
  await reading.whileBusy(async () => {
    // Conflicts are reported as an error although the update has been made, so the dialog gets a neutral title.
    const result = await attempt(post("update", naming(reading.row)), `Updating ${reading.row.address}`);
    if (result?.verbs.includes("review")) await reading.showLatest();
    showResults(result);
  });
}

/**
 * Let the person reword the commit message. It takes effect with the approval.
 * @param {Reading} reading
 */
export async function editMessage(reading) {
  if (reading.request.approved) {
    toast("It has been approved with this message");
    return;
  }
  const form = {
    draftKey: `${reading.row.id} commit`,
    label: "Commit message",
    action: "Save",
    initial: reading.message,
  };
  const text = await askText("Commit message", form);
  if (text) reading.message = text.trim();
}
