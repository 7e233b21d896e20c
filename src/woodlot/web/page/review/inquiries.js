// The ways to learn more about a request: its findings, its log, its agent, a second opinion, and a deep measurement.

import { naming, routeCall } from "../actions/actions.js";
import { get, post } from "../core/api.js";
import { drafts } from "../core/drafts.js";
import { html } from "../core/render.js";
import { Output } from "../widgets/controls.js";
import { menu, showDialog } from "../widgets/dialogs.js";
import { attempt } from "../widgets/failure.js";
import { askText } from "../widgets/text_form.js";
import { toast } from "../widgets/toasts.js";

/** @import { Reading } from "./reading.js" */

/**
 * Move the cursor to a finding's place or, if the diff does not show that, focus the finding itself.
 * @param {Reading} reading
 * @param {number} index
 */
export function showFinding(reading, index) {
  const { path, line } = reading.discussion.evidence.findings[index];
  reading.findingIndex = index;
  const file = reading.diff.files.find((shown) => shown.path === path);
  if (file) {
    reading.diff.moveTo({ file: file.index, row: line ? file.rowOf("new", line) : -1 });
    return;
  }
  if (path) toast(`The diff does not show ${path}`);
  const element = document.querySelector(`[data-finding="${index}"]`);
  if (element instanceof HTMLElement) element.focus();
}

/** @param {Reading} reading */
export function showNextFinding(reading) {
  const { findings } = reading.discussion.evidence;
  if (findings.length === 0) toast("There is no finding");
  else showFinding(reading, (reading.findingIndex + 1) % findings.length);
}

/**
 * Make a comment of a finding, which goes to the agent when the request is sent back.
 * @param {Reading} reading
 * @param {number} index
 */
export async function commentOnFinding({ row, request }, index) {
  if (index < 0) {
    toast("Go to a finding first: F goes to the next");
    return;
  }
  const comment = await attempt(post("comment", { ...naming(row), finding: index + 1, tree: request.tree }));
  if (comment) toast("It is a comment now, which Send back delivers");
}

/** @param {Reading} reading */
export async function showLog({ row }) {
  const result = await attempt(get("log", naming(row)));
  if (result)
    await showDialog("The check's log", html`<${Output} label="Log" text=${result.log || "No script has run."} />`);
}

/**
 * Return the key under which the last question to the agent and its answer are kept.
 * @param {Reading} reading
 */
export const exchangeKey = (reading) => `${reading.row.id} exchange`;

/**
 * Ask the agent a question. The dialog may be closed meanwhile, as the answer goes to the top of the review.
 * @param {Reading} reading
 */
export async function ask(reading) {
  const { row } = reading;
  const form = {
    draftKey: `${row.id} ask`,
    label: "Your question",
    action: "Ask",
    call: (/** @type {string} */ question) => routeCall("ask", { ...naming(row), question }),
    onDone: (/** @type {{question: string, answer: string}} */ exchange) => {
      drafts.set(exchangeKey(reading), exchange);
      toast(`The agent of ${row.address} has answered`);
    },
  };
  const note = html`<p class="muted">You can hide this while it thinks. Its answer shows at the top of the review.</p>`;
  if (await askText(`Ask the agent of ${row.address}`, form, note)) scrollTo(0, 0);
}

/**
 * Offer a menu of the repository's agents, and have the chosen one review the change.
 * @param {Reading} reading
 */
export async function getSecondOpinion({ row }) {
  /** @type {{repo: string, agents: string[]}[] | undefined} */
  const repositories = await attempt(get("repositories"));
  if (!repositories) return;
  const agents = repositories.find(({ repo }) => repo === row.repo)?.agents ?? [];
  /** @param {string} agent */
  const consult = (agent) => attempt(post("review", { ...naming(row), with: agent }));
  await menu(
    "Get a second opinion from",
    agents.map((agent) => [agent, () => consult(agent)]),
  );
}

/**
 * Have each hunk undone in turn. The results arrive among the evidence.
 * @param {Reading} reading
 */
export async function measureDeeply({ row }) {
  if (await attempt(post("evidence", naming(row)))) toast("Measuring. The results will show under Evidence");
}
