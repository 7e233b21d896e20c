// What woodlot has measured about a request, and what its agent shows for its work.

import { naming } from "../actions/actions.js";
import { counted } from "../core/format.js";
import { useLive } from "../core/live.js";
import { html } from "../core/render.js";
import { NOT_RUN_MARK } from "../diff/rows.js";
import { Button } from "../widgets/controls.js";
import { Words } from "../widgets/words.js";
import { commentOnFinding, showFinding } from "./inquiries.js";

/** @import { AgentCommand, Attachment } from "../types.js" */
/** @import { Reading } from "./reading.js" */

/**
 * Return the evidence: its findings, its other results, and what is not known. Return null if there is none.
 * @param {Reading} reading
 */
export function drawEvidence(reading) {
  const { findings, summary, gaps, linesNotRun } = reading.discussion.evidence;
  if (findings.length + summary.length + gaps.length === 0) return null;

  const items = findings.map(({ text, path }, index) => {
    const [headline, ...details] = text.split("\n");
    return html`
      <li key=${text} data-finding=${index} tabindex="-1">
        <strong><${Words} text=${headline} /></strong>
        ${details.length > 0 && html`<pre class="wrapped">${details.join("\n")}</pre>`}
        <div class="buttons">
          ${path && html`<${Button} class="link" onPress=${() => showFinding(reading, index)}>Show<//>`}
          <${Button} class="link" onPress=${() => commentOnFinding(reading, index)}>Send to the agent<//>
        </div>
      </li>`;
  });
  return html`
    ${items.length > 0 && html`<ul class="notes findings">${items}</ul>`}
    ${summary.length > 0 && html`<p><${Words} text=${summary.join(" ")} /></p>`}
    ${Object.keys(linesNotRun).length > 0 && html`<p class="muted">${NOT_RUN_MARK} marks the lines that no test ran.</p>`}
    ${gaps.map((gap) => html`<p class="muted"><${Words} text=${gap} /></p>`)}`;
}

/**
 * Return a collapsed list of the commands that the agent ran, or null if there are none.
 * @param {AgentCommand[]} commands
 */
export function drawCommands(commands) {
  if (commands.length === 0) return null;
  const items = commands.map(
    ({ command, exitCode }) => html`
      <li><span class=${exitCode ? "bad" : "muted"}>exit ${exitCode ?? "?"}</span><code>${command}</code></li>`,
  );
  return html`<details><summary>${counted(commands.length, "command")}</summary><ul class="commands">${items}</ul></details>`;
}

/**
 * A file that the agent has attached: a picture, a recording or a text.
 * @param {{reading: Reading, attachment: Attachment}} props
 */
export function AttachmentFigure({ reading, attachment }) {
  const { value, error } = useLive("attachment", { ...naming(reading.row), file: attachment.name }, { once: true });

  let content = null;
  if (error) content = html`<p class="muted">It could not be fetched.</p>`;
  else if (value?.url?.startsWith("data:video/")) content = html`<video src=${value.url} controls />`;
  else if (value?.url) content = html`<img src=${value.url} alt=${attachment.name} />`;
  else if (typeof value?.text === "string") content = html`<pre class="terminal" tabindex="0">${value.text}</pre>`;
  else if (value) content = html`<p class="muted">It cannot be shown here. It is at ${attachment.path}</p>`;

  return html`
    <figure class="attachment">
      <figcaption>${attachment.name} <span class="muted">from the agent, not checked by woodlot</span></figcaption>
      ${content}
    </figure>`;
}
