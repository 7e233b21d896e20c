// The top of a review: the evidence, the task, the agent's message, the checks, and any warnings.

import { button, definitionList, externalLink, h, timeAgo } from "./dom.js";
import { commandList, evidenceDetails } from "./evidence.js";

/** @import { FindingActions } from "./evidence.js" */
/** @import { Discussion, Request } from "./types.js" */

const MAX_PROSE_LINES = 8;
/** @type {Record<string, string>} */
const CHECK_TONES = {
  "checks passed": "good",
  "checks passed at ready": "good",
  "checks running": "busy",
  "checks failed": "bad",
  "checks flaky": "bad",
};

/**
 * Return the card that is shown above a request's diff.
 * @param {Request} request
 * @param {Discussion} discussion
 * @param {string} message the commit message to show
 * @param {{showLog: () => unknown, editMessage: () => unknown} & FindingActions} actions
 */
export function overview(request, discussion, message, actions) {
  const { opinion, devUrl } = discussion;
  const warningItems = warnings(request).map((warning) => h("li", "", warning));
  const commits = request.commits.map((commit) => `${commit.author}: ${commit.message}`);

  if (request.report) {
    return definitionList("overview card", {
      Task: collapsibleProse(request.task),
      Agent: collapsibleProse(discussion.agentSaid),
      "It ran": commandList(discussion.agentCommands),
      Report: h("p", "prose", request.report),
      "Look at": warningItems.length > 0 && h("ul", "", warningItems),
    });
  }
  return definitionList("overview card", {
    Evidence: evidenceDetails(discussion.evidence, actions),
    Task: collapsibleProse(request.task),
    Agent: collapsibleProse(discussion.agentSaid),
    "It ran": commandList(discussion.agentCommands),
    Checks: checkDetails(request, discussion, actions.showLog),
    "Look at": warningItems.length > 0 && h("ul", "notes", warningItems),
    Opinion: opinion && `${opinion.agent}: ${opinion.summary || "still reading"}`,
    "Try it": devUrl && externalLink(devUrl),
    Message: commitMessage(request, message, actions.editMessage),
    Replaced: collapsibleProse(request.replacedMessages.join("\n\n")),
    Commits: collapsibleProse(commits.join("\n")),
    Branch: h("span", "muted", `${destinations(request)}, request ${request.request.slice(0, 10)}`),
  });
}

/**
 * Return where the change would land, in each of its repositories.
 * @param {Request} request
 */
function destinations(request) {
  if (!request.repositories.length) return `${request.branch} → ${request.target}`;
  const parts = request.repositories.map(({ name, branch, target, changed }) =>
    changed ? `${name}: ${branch} → ${target}` : `${name}: no change`,
  );
  return parts.join("; ");
}

/**
 * Return what the reviewer should take a second look at: the request's notes, and commits that land with it.
 * @param {Request} request
 */
function warnings(request) {
  const lists = {
    "Already committed": request.commits.map((commit) => commit.subject),
    "Upstream commits that land with it": request.incoming.map((commit) => commit.subject),
    "Only in those commits": request.historyOnly,
  };
  const result = [...request.notes];
  for (const [label, items] of Object.entries(lists)) {
    if (items.length) result.push(`${label}: ${items.join(", ")}`);
  }
  return result;
}

/**
 * Return the elements that show the commit message, with a button to edit it until the request is approved.
 * @param {Request} request
 * @param {string} message
 * @param {() => unknown} edit
 */
function commitMessage(request, message, edit) {
  return [
    h("span", "prose", message),
    " ",
    !request.approved && button("Edit", edit, { class: "quiet inline", "aria-label": "Edit the commit message" }),
    !request.messageLands && h("p", "warning", "Not used: the branch's commits hold the whole change"),
  ];
}

/**
 * Return elements for a text, with the end of a long one collapsed. Return null for a blank text.
 * @param {string} text
 */
function collapsibleProse(text) {
  const trimmed = text.trim();
  if (!trimmed) return null;
  const lines = trimmed.split("\n");
  if (lines.length <= MAX_PROSE_LINES + 1) return h("p", "prose", trimmed);

  const shown = lines.slice(0, MAX_PROSE_LINES);
  const hidden = lines.slice(MAX_PROSE_LINES);
  const summary = h("summary", "", `${hidden.length} more lines`);
  return [h("p", "prose", shown.join("\n")), h("details", "", summary, h("p", "prose", hidden.join("\n")))];
}

/**
 * Return the elements about a request's checks: their result, their command and what failed.
 * @param {Request} request
 * @param {Discussion} discussion
 * @param {() => unknown} showLog
 */
function checkDetails(request, { checkStatus }, showLog) {
  const { checksCommand: command, checksAt } = request;
  const stateTone = CHECK_TONES[checkStatus?.state ?? ""];
  const tone = stateTone === "good" || stateTone === "bad" ? stateTone : "warning";
  const logButton = command && button("Log", showLog, "quiet inline");
  /** @type {HTMLElement[]} */
  const elements = [h("p", "", h("strong", tone, request.checksSummary), " ", logButton)];

  if (command) {
    const when = checksAt ? `, ${timeAgo(checksAt)} in ${request.checksWhere}` : "";
    elements.push(h("p", "muted", h("code", "", command.split("\n")[0]), when));
  }
  for (const line of checkStatus?.lines ?? []) elements.push(h("p", line.tone, line.text));

  const trialOutput = checkStatus?.mergeCheck?.output;
  if (trialOutput) elements.push(h("pre", "wrapped", trialOutput));
  if (request.objection) elements.push(h("p", "bad", `It cannot be approved as it is: ${request.objection}`));
  if (request.checksOutput) elements.push(h("pre", "wrapped", request.checksOutput));
  if (request.baselineFailure) {
    const summary = h("summary", "", "What failed before the work began");
    elements.push(h("details", "", summary, h("pre", "wrapped", request.baselineFailure)));
  }
  return elements;
}

/**
 * Return a coloured pill with the state of a request's checks.
 * @param {Discussion} discussion
 */
export function checksPill({ checkStatus }) {
  const state = checkStatus?.state ?? "not checked";
  return h("span", `pill ${CHECK_TONES[state] ?? "warning"}`, state);
}
