// What woodlot has measured about a request, and what its agent shows for its work.

import { get } from "./api.js";
import { button, counted, h, setChildren } from "./dom.js";

/** @import { AgentCommand, Attachment, Evidence } from "./types.js" */

/**
 * @typedef {object} FindingActions each takes a finding's index
 * @property {(index: number) => unknown} showFinding
 * @property {(index: number) => unknown} commentOnFinding
 */

export const NOT_RUN_MARK = "○";

/**
 * Return the elements for the evidence: its findings, its other results, and what is not known.
 * @param {Evidence} evidence
 * @param {FindingActions} actions
 */
export function evidenceDetails(evidence, actions) {
  const items = evidence.findings.map((finding, index) => {
    const [headline, ...details] = finding.text.split("\n");
    return h(
      "li",
      { "data-finding": index, tabindex: -1 },
      h("strong", "", headline),
      details.length > 0 && h("pre", "wrapped", details.join("\n")),
      h(
        "div",
        "buttons",
        finding.path && button("Show", () => actions.showFinding(index), "quiet"),
        button("Send to the agent", () => actions.commentOnFinding(index), "quiet"),
      ),
    );
  });

  /** @type {HTMLElement[]} */
  const elements = items.length > 0 ? [h("ul", "notes findings", items)] : [];
  if (evidence.summary.length > 0) elements.push(h("p", "", evidence.summary.join(" ")));
  if (Object.keys(evidence.linesNotRun).length > 0) {
    elements.push(h("p", "muted", `${NOT_RUN_MARK} marks the lines that no test ran.`));
  }
  return [...elements, ...evidence.gaps.map((gap) => h("p", "muted", gap))];
}

/**
 * Return a pill with a number of findings, or null if there are none.
 * @param {number | null} count
 */
export function findingsPill(count) {
  return count ? h("span", "pill warning", counted(count, "finding")) : null;
}

/**
 * Return a collapsed list of the commands that the agent ran, or null if there are none.
 * @param {AgentCommand[]} commands
 */
export function commandList(commands) {
  if (commands.length === 0) return null;
  const rows = commands.map(({ command, exitCode }) =>
    h("li", "", h("span", exitCode ? "bad" : "muted", `exit ${exitCode ?? "?"}`), h("code", "", command)),
  );
  return h("details", "", h("summary", "", counted(commands.length, "command")), h("ul", "commands", rows));
}

/**
 * Return a figure for each of the agent's attachments, which fills in once it has been fetched.
 * @param {string} name the feature's
 * @param {Attachment[]} attachments
 */
export function attachmentFigures(name, attachments) {
  return attachments.map((attachment) => {
    const content = h("div");
    get("attachment", { name, file: attachment.name }).then(
      (result) => setChildren(content, attachmentContent(attachment, result)),
      () => setChildren(content, h("p", "muted", "It could not be fetched.")),
    );
    const caption = h("figcaption", "", attachment.name, h("span", "muted", " from the agent, not checked by woodlot"));
    return h("figure", "attachment", caption, content);
  });
}

/**
 * Return the element that shows a picture, a recording or a text.
 * @param {Attachment} attachment
 * @param {{url: string | null, text: string | null}} content
 */
function attachmentContent(attachment, { url, text }) {
  if (url?.startsWith("data:video/")) return h("video", { src: url, controls: true });
  if (url) return h("img", { src: url, alt: attachment.name });
  if (text !== null) return h("pre", { class: "terminal", tabindex: 0 }, text);
  return h("p", "muted", `It cannot be shown here. It is at ${attachment.path}`);
}
