// What a review opens on: the task, the agent's words, the checks, and what deserves a second look.

import { ago, button, h, outward } from "./dom.js";

/** @import { Child } from "./dom.js" */
/** @import { Discussion, Request } from "./types.js" */

const LONG = 8; // lines
/** @type {Record<string, string>} */
const TONES = {
  "checks passed": "good",
  "checks passed at ready": "good",
  "checks running": "busy",
  "checks failed": "bad",
  "checks flaky": "bad",
};

/**
 * @param {Request} request
 * @param {Discussion} talk
 * @param {string} message
 * @param {{log: () => unknown, message: () => unknown}} actions
 */
export function overview(request, talk, message, actions) {
  const lists = {
    "Already committed": request.commits.map((commit) => commit.subject),
    "Upstream commits that land with it": request.incoming.map((commit) => commit.subject),
    "Only in those commits": request.historyOnly,
  };
  const notes = [
    ...request.notes,
    ...Object.entries(lists).flatMap(([what, items]) => (items.length ? [`${what}: ${items.join(", ")}`] : [])),
  ];
  /** @type {Record<string, Child | Child[]>} */
  const parts = {
    Task: prose(request.task),
    Agent: prose(talk.agentSaid),
    Checks: checks(request, talk, actions.log),
    "Look at":
      notes.length > 0 &&
      h(
        "ul",
        "notes",
        notes.map((note) => h("li", "", note)),
      ),
    Opinion: talk.opinion && `${talk.opinion.agent}: ${talk.opinion.summary || "still reading"}`,
    "Try it": talk.devUrl && outward(talk.devUrl),
    Message: [
      h("span", "prose", message),
      " ",
      !request.approved &&
        button("Edit", actions.message, { class: "quiet inline", "aria-label": "Edit the commit message" }),
      !request.messageLands && h("p", "warning", "Not used: the branch's commits hold the whole change"),
    ],
    Replaced: prose(request.replacedMessages.join("\n\n")),
    Commits: prose(request.commits.map((commit) => `${commit.author}: ${commit.message}`).join("\n")),
    Branch: h("span", "muted", `${request.branch} → ${request.target}, request ${request.request.slice(0, 10)}`),
  };
  return h(
    "dl",
    "overview card",
    Object.entries(parts).flatMap(([label, part]) => (part ? [h("dt", "", label), h("dd", "", part)] : [])),
  );
}

/** @param {string} text */
function prose(text) {
  const lines = text.trim().split("\n");
  if (lines.length <= LONG + 1) return text.trim() && h("p", "prose", text.trim());
  return [
    h("p", "prose", lines.slice(0, LONG).join("\n")),
    h(
      "details",
      "",
      h("summary", "", `${lines.length - LONG} more lines`),
      h("p", "prose", lines.slice(LONG).join("\n")),
    ),
  ];
}

/**
 * @param {Request} request
 * @param {Discussion} talk
 * @param {() => unknown} showLog
 */
function checks(request, { checkStatus }, showLog) {
  const { checksCommand: command, checksAt: at } = request;
  const tone = TONES[checkStatus?.state ?? ""];
  const freshOutput = checkStatus?.mergeCheck?.output;
  return [
    h(
      "p",
      "",
      h("strong", tone === "good" || tone === "bad" ? tone : "warning", request.checksSummary),
      " ",
      command && button("Log", showLog, "quiet inline"),
    ),
    command && h("p", "muted", h("code", "", command.split("\n")[0]), at && `, ${ago(at)} in ${request.checksWhere}`),
    ...(checkStatus?.lines ?? []).map((line) => h("p", line.tone, line.text)),
    freshOutput && h("pre", "wrapped", freshOutput),
    request.objection && h("p", "bad", `It cannot be approved as it is: ${request.objection}`),
    request.checksOutput && h("pre", "wrapped", request.checksOutput),
    request.baselineFailure &&
      h(
        "details",
        "",
        h("summary", "", "What failed before the work began"),
        h("pre", "wrapped", request.baselineFailure),
      ),
  ];
}

/** @param {Discussion} talk */
export function checksPill({ checkStatus }) {
  const state = checkStatus?.state ?? "not checked";
  return h("span", `pill ${TONES[state] ?? "warning"}`, state);
}
