// The part of a review that has the code: the list of files, the settings of the diff, and the diff with its comments.

import { useState } from "preact/hooks";
import { naming } from "../actions/actions.js";
import { postWithoutKey } from "../core/api.js";
import { counted, escapeInvisible } from "../core/format.js";
import { html, redraw } from "../core/render.js";
import { Diff } from "../diff/diff.js";
import { search } from "../diff/keys.js";
import { Button, DiffSize, Tick } from "../widgets/controls.js";
import { attempt } from "../widgets/failure.js";
import { drop } from "./amending.js";
import { startComment } from "./comments.js";

/** @import { Note } from "../diff/rows.js" */
/** @import { ShownFile } from "../diff/shown_file.js" */
/** @import { Reading } from "./reading.js" */

const HAS_ROOM_FOR_LIST = matchMedia("(min-width: 1000px)");

/**
 * Mark a file as viewed and fold it, or undo both.
 * @param {Reading} reading
 * @param {ShownFile} file
 */
export async function toggleViewed(reading, { path, index }) {
  const { request, diff } = reading;
  const viewed = !reading.discussion.viewed.includes(path);
  const body = { ...naming(reading.row), base: request.baseCommit, tree: request.tree, path, viewed };
  const discussion = await attempt(postWithoutKey("viewed", body));
  if (!discussion || request.request !== reading.request.request) return;

  reading.discussion = discussion;
  diff.folds.set(path, viewed);
  redraw();
  await null; // the redraw is queued before this
  document.querySelector(`[data-file="${index}"]`)?.scrollIntoView({ block: "nearest" });
}

/** @param {{reading: Reading, notesByFile: Map<ShownFile, Note[]>}} props */
export function Files({ reading, notesByFile }) {
  const { request, discussion, diff, view } = reading;
  const inRequest = new Set(request.files.map((file) => file.path));
  const changedSinceReview = new Set(view.onlyNew ? [] : request.sinceLastReview.map((file) => file.path));
  const { linesNotRun } = discussion.evidence;

  /** @param {ShownFile} file */
  function extrasOf(file) {
    const { path } = file;
    const reason = discussion.viewed.includes(path) ? "" : reading.foldReason(path);
    return {
      remarks: html`
        ${changedSinceReview.has(path) && html`<span class="pill busy">changed since you looked</span>`}
        ${reason && html`<span class="muted">${reason}</span>`}`,
      // The diff since the last review also has files that the request no longer changes.
      tools: inRequest.has(path) && html`<${FileTools} reading=${reading} file=${file} />`,
      notes: notesByFile.get(file),
      linesNotRun: Object.hasOwn(linesNotRun, path) ? linesNotRun[path] : [],
    };
  }

  return html`
    <div class="columns">
      <${FileList} reading=${reading} />
      <div class="stack">
        <${Toolbar} reading=${reading} />
        <${Diff} state=${diff} emptyText="Nothing is new since your last review." extrasOf=${extrasOf}
          onLineNumber=${() => startComment(reading, diff.selectedPlace())} />
      </div>
    </div>`;
}

/** @param {{reading: Reading, file: ShownFile}} props */
function FileTools({ reading, file }) {
  const { path } = file;
  return html`
    <${Button} class="quiet" aria-label="Comment on ${path}" onPress=${() => startComment(reading, { path })}>Comment<//>
    <${Button} class="quiet" aria-label="Drop ${path}" onPress=${() => drop(reading, path, null)}>Drop<//>
    <${Tick} name="Viewed ${path}" checked=${reading.discussion.viewed.includes(path)}
      onChange=${() => toggleViewed(reading, file)}>Viewed<//>`;
}

/** @param {{reading: Reading}} props */
function FileList({ reading: { diff, discussion } }) {
  const [isOpen, setOpen] = useState(HAS_ROOM_FOR_LIST.matches);
  const isViewed = (/** @type {ShownFile} */ file) => discussion.viewed.includes(file.path);
  const viewedCount = diff.files.filter(isViewed).length;

  const items = diff.files.map(
    (file) => html`
      <li key=${file.path}>
        <button type="button" class="quiet ${isViewed(file) ? "done" : ""}" aria-current=${file === diff.file}
          onClick=${() => diff.moveTo({ file: file.index, row: -1 })}>${escapeInvisible(file.path)}</button>
        <${DiffSize} files=${[file.diff]} />
      </li>`,
  );
  /** @param {{currentTarget: HTMLDetailsElement}} event */
  const onToggle = (event) => setOpen(event.currentTarget.open);
  return html`
    <details class="index" open=${isOpen} onToggle=${onToggle}>
      <summary>${counted(diff.files.length, "file")}${viewedCount > 0 && `, ${viewedCount} viewed`}</summary>
      ${isOpen && html`<nav aria-label="Files"><ul>${items}</ul></nav>`}
    </details>`;
}

/** @param {{reading: Reading}} props */
function Toolbar({ reading }) {
  const { request, view, diff } = reading;
  const scope = html`
    <span class="segments" role="group" aria-label="What is shown">
      <${Button} aria-pressed=${view.onlyNew} onPress=${() => reading.changeView({ onlyNew: true })}>
        Since your last review (${request.sinceLastReview.length})
      <//>
      <${Button} aria-pressed=${!view.onlyNew} onPress=${() => reading.changeView({ onlyNew: false })}>
        All (${request.files.length})
      <//>
    </span>`;
  const toggleWhitespace = () => reading.changeView({ ignoresWhitespace: !view.ignoresWhitespace });
  return html`
    <div class="buttons toolbar">
      ${request.sinceTree && scope}
      <${Button} aria-pressed=${view.ignoresWhitespace} onPress=${toggleWhitespace}>Ignore whitespace<//>
      <${Button} class="roomy" aria-pressed=${diff.isSplit} onPress=${() => diff.toggleLayout()}>Side by side<//>
      <${Button} onPress=${() => search(diff)}>Search<//>
      <span class="muted touch-note">Tap a line to comment on it or drop it.</span>
    </div>`;
}
