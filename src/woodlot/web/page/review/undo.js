// Undoing a drop or the deletion of a comment. The steps are kept in the browser, so a reload loses none.

import { showResults } from "../actions/actions.js";
import { post } from "../core/api.js";
import { drafts } from "../core/drafts.js";
import { attempt } from "../widgets/failure.js";
import { toast } from "../widgets/toasts.js";

/** @import { Reading } from "./reading.js" */
/** @typedef {{label: string, route: string, body: object, request: string}} Step a call that undoes what made `request` */

/** @param {Reading} reading */
const keyOf = (reading) => `${reading.row.id} undo`;

/**
 * @param {Reading} reading
 * @returns {Step[]}
 */
const stepsOf = (reading) => drafts.get(keyOf(reading)) ?? [];

/**
 * Return the step that would be undone next, if the request is still as that left it.
 * @param {Reading} reading
 */
export function nextUndo(reading) {
  const step = stepsOf(reading).at(-1);
  return step?.request === reading.request.request ? step : undefined;
}

/**
 * Say what has just been done, and keep the call that undoes it.
 * @param {Reading} reading
 * @param {string} summary
 * @param {Step} step
 */
export function offerUndo(reading, summary, step) {
  drafts.set(keyOf(reading), [...stepsOf(reading), step]);
  toast(summary);
}

/** @param {Reading} reading */
export async function undo(reading) {
  const step = nextUndo(reading);
  if (reading.isBusy) return;
  if (!step) {
    toast("There is nothing to undo");
    return;
  }
  await reading.whileBusy(async () => {
    const result = await attempt(post(step.route, step.body));
    if (!result) return;
    drafts.set(keyOf(reading), stepsOf(reading).slice(0, -1));
    if (step.route === "undo") await reading.showLatest(result.request);
    showResults(result);
  });
}
