// The reviewer's answers to a request: approving it, or sending it back.

import { naming, routeCall, runAction, showResults } from "../actions/actions.js";
import { rows } from "../core/fleet.js";
import { capitalised, counted } from "../core/format.js";
import { navigate, screenUrl } from "../core/navigation.js";
import { html } from "../core/render.js";
import { confirm } from "../widgets/dialogs.js";
import { attempt } from "../widgets/failure.js";
import { toneOf } from "../widgets/pills.js";
import { askText } from "../widgets/text_form.js";
import { requireCurrent } from "./amending.js";
import { saveAllComments, unsavedComments } from "./comments.js";

/** @import { Request } from "../types.js" */
/** @import { Reading } from "./reading.js" */

/**
 * Return how many comments would go to the agent.
 * @param {Reading} reading
 */
export const unsentCount = (reading) =>
  reading.discussion.comments.filter(({ chosen, sent }) => chosen && !sent).length;

/**
 * Return a sentence that says that a request conflicts with its target, or "" if it does not.
 * @param {Request} request
 */
export const conflictOf = ({ conflicts, baseBranch }) =>
  conflicts.withTarget.length ? `It conflicts with ${baseBranch}.` : "";

/**
 * Return the label of the button that lands a request.
 * @param {Request} request
 */
export function landLabel({ land, approved, report }) {
  if (report) return "Approve";
  const how = land === "pr" ? "open PR" : "merge";
  return approved ? capitalised(how) : `Approve and ${how}`;
}

/**
 * Return the question that an approval asks.
 * @param {Request} request
 * @param {boolean} lands
 */
function approvalQuestion({ address, approved, land, report, repositories, target }, lands) {
  if (!lands || report) return `Approve ${address}?`;
  const changed = repositories.filter((repository) => repository.changed);
  const targets = changed.map(({ name, target }) => `${target} of ${name}`).join(", ") || target;
  const landing = land === "pr" ? `open a pull request for ${address}` : `merge ${address} into ${targets}`;
  return approved ? `${capitalised(landing)}?` : `Approve and ${landing}?`;
}

/**
 * Return what the person may have missed, each with its tone.
 * @param {Reading} reading
 */
function cautions(reading) {
  const { request, discussion, view } = reading;
  const checks = discussion.checkStatus?.state ?? "not checked";
  const { findings } = discussion.evidence;
  const unsavedCount = unsavedComments(reading).length;

  const found = [];
  if (toneOf(checks, "") !== "good" && !request.report) {
    found.push([toneOf(checks, "warning"), `${capitalised(checks)}: ${request.checksSummary}.`]);
  }
  if (conflictOf(request)) found.push(["warning", `${conflictOf(request)} Update it first.`]);
  if (findings.length) found.push(["warning", `The evidence has ${counted(findings.length, "finding")}.`]);
  if (unsentCount(reading)) found.push(["warning", `${counted(unsentCount(reading), "comment")} will not be sent.`]);
  if (unsavedCount) found.push(["warning", `${counted(unsavedCount, "comment")} will stay unsaved.`]);
  if (view.ignoresWhitespace) found.push(["warning", "Changes to whitespace are not being shown."]);
  if (view.onlyNew && !request.lastReviewAnswered) {
    found.push(["warning", "Only what is new is being shown. You approve the whole change."]);
  }
  return found;
}

/**
 * Approve the request on the screen, if the person confirms, and go to the next review.
 * @param {Reading} reading
 * @param {boolean} lands whether to land it too
 */
export async function approve(reading, lands) {
  if (!requireCurrent(reading)) return;
  const { request, message, row } = reading;
  const banners = cautions(reading).map(([tone, text]) => html`<p class="banner ${tone}">${text}</p>`);
  const content = html`<p class="prose muted">${message}</p>${banners}`;
  if (!(await confirm(approvalQuestion(request, lands), lands ? landLabel(request) : "Approve", content))) return;

  const newMessage = message === request.message ? "" : message;
  const body = { ...naming(row), request: request.request, message: newMessage, land: lands };
  const result = await reading.whileBusy(() => runAction("approve", body));
  if (result) goToNextReview(reading);
}

/**
 * Ask for feedback, send the feature back to its agent with that and the comments, and go to the next review.
 * @param {Reading} reading
 */
export async function sendBack(reading) {
  if (reading.isBusy) return;
  const unsavedCount = unsavedComments(reading).length;
  if (unsavedCount) {
    const title = `Save ${counted(unsavedCount, "comment")} first?`;
    if (!(await confirm(title, "Save and go on", "The agent gets only what is saved."))) return;
    await attempt(saveAllComments(reading));
    if (unsavedComments(reading).length) return;
  }

  const { row, request } = reading;
  const count = unsentCount(reading);
  const form = {
    draftKey: `${row.id} feedback`,
    label: count ? "Anything more?" : "What should change?",
    action: "Send",
    optional: count > 0,
    call: (/** @type {string} */ message) => routeCall("revise", { ...naming(row), message, tree: request.tree }),
  };
  const result = await askText(
    count ? `Send ${counted(count, "comment")} to the agent` : `Send ${row.address} back`,
    form,
  );
  showResults(result);
  if (result) goToNextReview(reading);
}

/**
 * Go to the review that has waited longest in the same repository, or else to the inbox.
 * @param {Reading} reading
 */
function goToNextReview({ row, isOpen }) {
  const next = rows().find((other) => other.state === "needs review" && other.repo === row.repo && other.id !== row.id);
  if (isOpen) navigate(next ? screenUrl("review", next.address) : "/");
}
