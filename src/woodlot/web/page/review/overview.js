// The top of a review: the evidence, the task, the agent's message, the checks, and any warnings.

import { ActionButtons } from "../actions/actions.js";
import { DevServerButtons } from "../actions/dev_server.js";
import { drafts } from "../core/drafts.js";
import { firstLine, timeAgo } from "../core/format.js";
import { html } from "../core/render.js";
import { Button, Facts } from "../widgets/controls.js";
import { Markdown } from "../widgets/markdown.js";
import { toneOf } from "../widgets/pills.js";
import { Words } from "../widgets/words.js";
import { editMessage } from "./amending.js";
import { drawCommands, drawEvidence } from "./evidence.js";
import { exchangeKey, showLog } from "./inquiries.js";

/** @import { Request } from "../types.js" */
/** @import { Reading } from "./reading.js" */

/** @param {string} text */
const drawMarkdown = (text) => text.trim() && html`<${Markdown} text=${text} folds />`;

/** @param {string[]} texts */
const drawProse = (texts) => texts.length > 0 && html`<p class="prose">${texts.join("\n\n")}</p>`;

/**
 * The card above a request's diff.
 * @param {{reading: Reading}} props
 */
export function Overview({ reading }) {
  const { request, discussion, row } = reading;
  const warningItems = warnings(request).map((warning) => html`<li><${Words} text=${warning} /></li>`);
  const lookAt = warningItems.length > 0 && html`<ul class="notes">${warningItems}</ul>`;
  const aboutTheWork = {
    "You asked": drawExchange(reading),
    Task: drawMarkdown(request.task),
    Agent: drawAgent(reading),
    "It ran": drawCommands(discussion.agentCommands),
  };

  if (request.report) {
    const report = html`<${Markdown} text=${request.report} />`;
    return html`<${Facts} class="card" values=${{ ...aboutTheWork, Report: report, "Look at": lookAt }} />`;
  }
  const { opinion } = discussion;
  const values = {
    Evidence: drawEvidence(reading),
    "Look at": lookAt,
    Checks: drawChecks(reading),
    ...aboutTheWork,
    Opinion: opinion && drawMarkdown(`${opinion.agent}: ${opinion.summary || "still reading"}`),
    "Try it": discussion.devUrl && html`<${DevServerButtons} row=${row} />`,
    Message: drawMessage(reading),
    Replaced: drawProse(request.replacedMessages),
    Commits: drawProse(request.commits.map((commit) => `${commit.author}: ${commit.message.trim()}`)),
    Branch: html`<span class="muted">${destinations(request)}</span>`,
  };
  return html`<${Facts} class="card" values=${values} />`;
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
 * Return the person's last question to the agent with its answer, or null.
 * @param {Reading} reading
 */
function drawExchange(reading) {
  const exchange = drafts.get(exchangeKey(reading));
  if (!exchange) return null;
  return html`
    <p class="prose">${exchange.question}</p>
    <div class="reply"><${Markdown} text=${exchange.answer} /></div>
    <${Button} class="link" onPress=${() => drafts.delete(exchangeKey(reading))}>Dismiss<//>`;
}

/**
 * Return the agent's last message and, if it has stopped, the buttons that start it again. Return null if neither.
 * @param {Reading} reading
 */
function drawAgent({ discussion, row }) {
  const hasStopped = row.agent === "stopped";
  if (!discussion.agentSaid.trim() && !hasStopped) return null;
  const stopped = html`<div class="title"><span class="muted">It has stopped.</span><${ActionButtons} row=${{ ...row, needsPerson: false }} only=${["resume", "send"]} /></div>`;
  return html`${drawMarkdown(discussion.agentSaid)}${hasStopped && stopped}`;
}

/**
 * Return the commit message, with a button to edit it until the request is approved.
 * @param {Reading} reading
 */
function drawMessage(reading) {
  const { approved, messageLands } = reading.request;
  const editButton = html`<${Button} class="link" aria-label="Edit the commit message" onPress=${() => editMessage(reading)}>Edit<//>`;
  return html`
    <div class="beside"><p class="prose">${reading.message.trim()}</p>${!approved && editButton}</div>
    ${!messageLands && html`<p class="warning">Not used: the branch's commits hold the whole change</p>`}`;
}

/**
 * Return what is known of a request's checks: their result, their command and what failed.
 * @param {Reading} reading
 */
function drawChecks(reading) {
  const { request } = reading;
  const { checkStatus } = reading.discussion;
  const { checksCommand: command, checksAt, baselineFailure } = request;
  const when = checksAt ? `, ${timeAgo(checksAt)} in ${request.checksWhere}` : "";
  const outputs = [checkStatus?.mergeCheck?.output, request.checksOutput].filter(Boolean);
  return html`
    <div class="beside">
      <strong class=${toneOf(checkStatus?.state ?? "", "warning")}>${request.checksSummary}</strong>
      ${command && html`<${Button} class="link" onPress=${() => showLog(reading)}>Log<//>`}
    </div>
    ${command && html`<p class="muted"><code>${firstLine(command)}</code>${when}</p>`}
    ${checkStatus?.lines.map(({ text, tone }) => html`<p class=${tone}><${Words} text=${text} /></p>`)}
    ${request.objection && html`<p class="bad">It cannot be approved as it is: <${Words} text=${request.objection} /></p>`}
    ${outputs.map((output) => html`<pre class="wrapped">${output}</pre>`)}
    ${baselineFailure && html`<details><summary>What failed before the work began</summary><pre class="wrapped">${baselineFailure}</pre></details>`}`;
}
