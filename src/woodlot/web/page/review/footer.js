// The bar at the bottom of a review, within a thumb's reach: what to do with the selected lines, and with the request.

import { ACTIONS, labelOf } from "../actions/actions.js";
import { toggleDevServer } from "../actions/dev_server.js";
import { progressOf } from "../core/fleet.js";
import { counted } from "../core/format.js";
import { navigate, screenUrl } from "../core/navigation.js";
import { html } from "../core/render.js";
import { Button } from "../widgets/controls.js";
import { menu } from "../widgets/dialogs.js";
import { dropAtCursor, update } from "./amending.js";
import { approve, conflictOf, landLabel, sendBack, unsentCount } from "./answers.js";
import { describePlace, focusDraft, startComment, unsavedComments } from "./comments.js";
import { ask, getSecondOpinion, measureDeeply } from "./inquiries.js";
import { nextUndo, undo } from "./undo.js";

/** @import { Reading } from "./reading.js" */
/** @typedef {{reading: Reading}} Props */

/** @param {Props} props */
export function Footer({ reading }) {
  const { request, isBusy } = reading;
  const cannotApprove = isBusy || !reading.isCurrent || Boolean(request.objection) || request.checksRunning;
  const count = unsentCount(reading);
  const canOnlyApprove = !request.approved && !request.report;
  return html`
    <div class="footer" role="group" aria-label="Answer the request">
      <div role="status">${!isBusy && html`<${Obstacle} reading=${reading} />`}</div>
      <p class="progress" role="status">${progressOf(reading.row.address)}</p>
      <div class="bars">
        <${Context} reading=${reading} />
        <div class="buttons end answers">
          <${Button} disabled=${isBusy} onPress=${() => showMoreMenu(reading)}>More<//>
          <${Button} disabled=${isBusy || reading.isGone} onPress=${() => sendBack(reading)}>
            Send back${count > 0 && ` (${count})`}
          <//>
          ${canOnlyApprove && html`<${Button} disabled=${cannotApprove} onPress=${() => approve(reading, false)}>Approve<//>`}
          <${Button} class="primary" disabled=${cannotApprove} onPress=${() => approve(reading, true)}>${landLabel(request)}<//>
        </div>
      </div>
    </div>`;
}

/**
 * Why the request on the screen cannot land, and what to do about that.
 * @param {Props} props
 */
function Obstacle({ reading }) {
  const { request, newer, row } = reading;
  const showLatest = () => reading.whileBusy(() => reading.showLatest());

  /** @type {(text: string, label: string, action: () => unknown) => unknown} */
  const banner = (text, label, action) =>
    html`<div class="banner warning"><span>${text}</span><${Button} class="primary" onPress=${action}>${label}<//></div>`;

  if (newer) {
    const hasSameFiles = newer.tree === request.tree && newer.baseCommit === request.baseCommit;
    const text = hasSameFiles
      ? "It was submitted again, with the same files."
      : "There is a newer request than this one.";
    return banner(text, "Show it", showLatest);
  }
  if (reading.isGone) {
    return banner("This request is no longer in review.", "See the feature", () =>
      navigate(screenUrl("feature", row.address)),
    );
  }
  if (reading.isOutdated)
    return banner("Its files have changed since this request.", "Check and show them", showLatest);
  if (conflictOf(request)) return banner(conflictOf(request), "Update it", () => update(reading));
  return null;
}

/**
 * The buttons for the selected lines or, without any, for what was last done or is still unsaved.
 * @param {Props} props
 */
function Context({ reading }) {
  const { diff } = reading;
  const lines = diff.selectedLines();
  const isWriting = Boolean(document.activeElement?.closest(".note .form"));
  const undoStep = reading.isBusy ? undefined : nextUndo(reading);
  const undoButton =
    undoStep && html`<${Button} class="quiet" aria-label=${undoStep.label} onPress=${() => undo(reading)}>Undo<//>`;

  if (lines.length > 0 && !isWriting) {
    const place = diff.selectedPlace();
    const isChanged = lines.some(([kind]) => kind !== " ");
    return html`
      <div class="buttons context" role="group" aria-label="The selected lines">
        <span class="muted place">${describePlace({ ...place, path: place.path.split("/").at(-1) ?? "" })}</span>
        <${Button} onPress=${() => startComment(reading, place)}>Comment<//>
        <${Button} aria-pressed=${diff.anchor !== null} onPress=${() => diff.toggleSelection()}>Range<//>
        ${isChanged && html`<${Button} class="danger" aria-label="Drop this hunk" onPress=${() => dropAtCursor(reading, "hunk")}>Drop<//>`}
        ${undoButton}
      </div>`;
  }

  const unsaved = isWriting ? [] : unsavedComments(reading);
  if (!unsaved.length && !undoStep) return null;
  const draftButton = html`<${Button} class="link" onPress=${() => focusDraft(unsaved[0].key)}>${counted(unsaved.length, "unsaved comment")}<//>`;
  return html`
    <div class="buttons context">
      ${unsaved.length > 0 && draftButton}
      ${undoStep && html`<${Button} class="link place" onPress=${() => undo(reading)}>${undoStep.label}<//>`}
    </div>`;
}

/**
 * Show the menu of the less common actions.
 * @param {Reading} reading
 */
function showMoreMenu(reading) {
  const { row, request } = reading;
  const isServing = Boolean(reading.discussion.devUrl);
  /** @type {[string, () => unknown][]} */
  const entries = [
    ["Comment on the whole change", () => startComment(reading, {})],
    ["Ask the agent", () => ask(reading)],
    ["Get a second opinion", () => getSecondOpinion(reading)],
    ["See whether a test needs each hunk", () => measureDeeply(reading)],
    [isServing ? "Stop the dev server" : "Start the dev server", () => toggleDevServer(row, isServing)],
    [`Update from ${request.baseBranch}`, () => update(reading)],
  ];
  for (const action of [ACTIONS.landAnyway, ACTIONS.pr, ACTIONS.compare, ACTIONS.abandon]) {
    if (action.applies(row)) entries.push([labelOf(action, row), () => action.run(row)]);
  }
  return menu("More", entries);
}
