// A review's comments, and the drafts of those that are being written. The terminal shows the same comments.

import { naming, routeCall } from "../actions/actions.js";
import { post } from "../core/api.js";
import { drafts, draftsOnTheirWay, sendDraft } from "../core/drafts.js";
import { escapeInvisible } from "../core/format.js";
import { elementWithKey, html } from "../core/render.js";
import { CURSOR_KEY } from "../diff/rows.js";
import { Button } from "../widgets/controls.js";
import { attempt } from "../widgets/failure.js";
import { Markdown } from "../widgets/markdown.js";
import { TextForm } from "../widgets/text_form.js";
import { offerUndo } from "./undo.js";

/** @import { Comment, Place } from "../types.js" */
/** @import { Reading } from "./reading.js" */
/** @typedef {Place & {tree: string}} Target a place, and the tree that its line numbers refer to */
/** @typedef {{text: string, target: Target, quoted: string[]}} CommentDraft */

const QUOTED_LINES = 3;

/**
 * @param {Reading} reading
 * @param {Comment} comment
 */
const editKey = (reading, comment) => `${reading.row.id} edit ${comment.id}`;

/**
 * Return the drafts of new comments by their keys, including any that is on its way.
 * @param {Reading} reading
 * @returns {Map<string, CommentDraft>}
 */
export function commentDrafts(reading) {
  const start = `${reading.row.id} comment `;
  const found = new Map(drafts.keys(start).map((key) => [key, drafts.get(key)]));
  for (const { key, draft } of draftsOnTheirWay(start)) found.set(key, draft);
  return found;
}

/**
 * Return each comment or edit that has been typed and not saved: its draft's key, and the call that saves it.
 * @param {Reading} reading
 */
export function unsavedComments(reading) {
  const unsaved = [];
  for (const [key, { text, target }] of commentDrafts(reading)) {
    if (drafts.get(key) && text.trim()) unsaved.push({ key, body: { ...naming(reading.row), ...target, text } });
  }
  for (const comment of reading.discussion.comments) {
    const key = editKey(reading, comment);
    const text = drafts.get(key)?.text;
    if (text?.trim() && text !== comment.text)
      unsaved.push({ key, body: { ...naming(reading.row), edit: comment.id, text } });
  }
  return unsaved;
}

/**
 * Save every comment and edit that has been typed.
 * @param {Reading} reading
 */
export async function saveAllComments(reading) {
  for (const { key, body } of unsavedComments(reading)) await sendDraft(key, drafts.get(key), "comment", body);
  await reading.refresh();
}

/**
 * Put the focus in a draft's form, once that has been drawn.
 * @param {string} key
 */
export async function focusDraft(key) {
  await null; // the redraw is queued before this
  const box = elementWithKey(key);
  box?.focus({ preventScroll: true });
  box?.closest(".note")?.scrollIntoView({ block: "nearest" });
}

/**
 * Open the form for a comment on a place.
 * @param {Reading} reading
 * @param {Partial<Place> & {quoted?: string[]}} place
 */
export function startComment(reading, { path = "", line = null, endLine = null, side = "new", quoted = [] }) {
  const target = { path, line, endLine, side, tree: side === "old" ? reading.oldSide : reading.request.tree };
  const key = `${reading.row.id} comment ${JSON.stringify(target)}`;
  reading.diff.anchor = null;
  drafts.set(key, drafts.get(key) ?? { text: "", target, quoted });
  focusDraft(key);
}

/**
 * @param {Reading} reading
 * @param {Comment} comment
 */
export function editComment(reading, comment) {
  const key = editKey(reading, comment);
  drafts.set(key, drafts.get(key) ?? { text: comment.text });
  focusDraft(key);
}

/**
 * @param {Reading} reading
 * @param {Comment} comment
 */
export async function deleteComment(reading, { id, path, line, endLine, side, text, chosen, sent }) {
  const { row, request } = reading;
  if (!(await attempt(post("comment", { ...naming(row), delete: id })))) return;
  const tree = side === "old" ? request.baseCommit : request.tree;
  const body = { ...naming(row), path, line, endLine, side, tree, text, chosen: chosen && !sent };
  const step = { label: `Bring comment #${id} back`, route: "comment", body, request: request.request };
  offerUndo(reading, `Deleted comment #${id}`, step);
}

/**
 * Set whether a comment goes to the agent when the request is sent back.
 * @param {Reading} reading
 * @param {Comment} comment
 */
export function toggleChosen(reading, { id, chosen }) {
  return attempt(post("comment", { ...naming(reading.row), [chosen ? "hold" : "choose"]: id }));
}

/** Give the focus back to the diff's cursor, as the form that had it has closed. */
const refocus = () => elementWithKey(CURSOR_KEY)?.focus({ preventScroll: true });

/**
 * The form for a new comment.
 * @param {{reading: Reading, draftKey: string, draft: CommentDraft, isAdrift: boolean}} props `isAdrift` says that it is
 * not below its lines
 */
export function CommentForm({ reading, draftKey, draft, isAdrift }) {
  const place = describePlace(draft.target);
  const call = (/** @type {string} */ text) => routeCall("comment", { ...naming(reading.row), ...draft.target, text });
  return html`
    <div class="note">
      <p class="label">${isAdrift && draft.target.line ? `${place}, as it was when you began this` : place}</p>
      ${isAdrift && html`<${Quote} lines=${draft.quoted} />`}
      <${TextForm} draftKey=${draftKey} label="Comment on ${place}" action="Add comment" call=${call}
        onDone=${refocus} onCancel=${refocus} />
    </div>`;
}

/**
 * A saved comment, or the form that edits it.
 * @param {{reading: Reading, comment: Comment, isAdrift: boolean}} props
 */
export function CommentCard({ reading, comment, isAdrift }) {
  const key = editKey(reading, comment);
  const isEditing = drafts.get(key) || draftsOnTheirWay(key).some((entry) => entry.key === key);
  const call = (/** @type {string} */ text) => routeCall("comment", { ...naming(reading.row), edit: comment.id, text });
  const editor = html`
    <${TextForm} draftKey=${key} label="Comment ${comment.id}" action="Save" call=${call} onDone=${refocus} onCancel=${refocus} />`;
  const text = html`
    <${Markdown} text=${comment.text} />
    <${Reply} comment=${comment} all=${reading.discussion.comments} />
    <div class="buttons">
      <${Button} class="quiet" onPress=${() => editComment(reading, comment)}>Edit<//>
      ${!comment.sent && html`<${Button} class="quiet" onPress=${() => toggleChosen(reading, comment)}>${comment.chosen ? "Hold back" : "Choose"}<//>`}
      <${Button} class="quiet" onPress=${() => deleteComment(reading, comment)}>Delete<//>
    </div>`;

  return html`
    <article class="note" aria-label="Comment ${comment.id}" tabindex="-1" data-comment=${comment.id} data-key="comment ${comment.id}">
      <div class="title">
        <strong>${comment.author === "person" ? "You" : comment.author}</strong>
        <span class="muted">#${comment.id} · ${describePlace(comment)}</span>
        <${StatusPill} comment=${comment} />
      </div>
      ${(isAdrift || comment.changed) && html`<${Quote} lines=${comment.quoted} />`}
      ${isEditing ? editor : text}
    </article>`;
}

/** @param {{lines: string[]}} props */
function Quote({ lines }) {
  return (
    lines.length > 0 && html`<pre class="wrapped">${escapeInvisible(lines.slice(0, QUOTED_LINES).join("\n"))}</pre>`
  );
}

/**
 * The agent's reply to a comment. One reply to several is shown whole only under the first.
 * @param {{comment: Comment, all: Comment[]}} props
 */
function Reply({ comment, all }) {
  if (!comment.reply) return null;
  const first = all.find((other) => other.reply === comment.reply) ?? comment;
  const isShort = comment.reply.length < 80;
  if (first.id !== comment.id && !isShort) return html`<p class="reply muted">Answered together with #${first.id}</p>`;
  return html`<div class="reply"><${Markdown} text=${comment.reply} folds /></div>`;
}

/**
 * Whether a comment was sent, and whether its code has changed since.
 * @param {{comment: Comment}} props
 */
function StatusPill({ comment: { sent, chosen, changed, line, path } }) {
  if (!sent)
    return chosen ? html`<span class="pill warning">to send</span>` : html`<span class="pill">not chosen</span>`;
  const subject = line ? "lines" : "file";
  const text = path ? `sent, ${subject} ${changed ? "changed" : "unchanged"}` : "sent";
  return html`<span class="pill ${changed ? "good" : ""}">${text}</span>`;
}

/**
 * Return a place as text, such as "app.py:4-6 (removed)".
 * @param {Place} place
 */
export function describePlace({ path, line, endLine, side }) {
  if (!path) return "the whole change";
  let text = escapeInvisible(path);
  if (!line) return text;

  text += `:${line}`;
  if (endLine && endLine !== line) text += `-${endLine}`;
  if (side === "old") text += " (removed)";
  return text;
}
