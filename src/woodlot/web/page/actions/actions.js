// The actions on a feature, as buttons and as keys. Every screen offers the same ones.
//
// Each is given the row that the person saw, and names that to the server, which refuses it if the feature has changed.

import { get, post } from "../core/api.js";
import { rows } from "../core/fleet.js";
import { listed } from "../core/format.js";
import { navigate, screenUrl } from "../core/navigation.js";
import { html } from "../core/render.js";
import { Button } from "../widgets/controls.js";
import { confirm } from "../widgets/dialogs.js";
import { attempt } from "../widgets/failure.js";
import { askText } from "../widgets/text_form.js";
import { toast } from "../widgets/toasts.js";

/** @import { Changed, Keys, Row } from "../types.js" */

const TRASH = "to the trash, from which Restore brings them back for 14 days";

/**
 * Return the arguments that name a feature, whatever state it is in by now.
 * @param {Row} row
 */
export const naming = (row) => ({ name: row.address, featureId: row.id });

/**
 * Return the arguments that name a feature in the state that its row shows.
 * @param {Row} row
 */
const asShown = (row) => ({ ...naming(row), stamp: row.stamp });

/**
 * Show the summary and the warnings of each result in a reply.
 * @param {Partial<Changed> | Partial<Changed>[] | undefined} reply
 * @param {() => unknown} [undo]
 */
export function showResults(reply, undo) {
  for (const result of [reply ?? []].flat()) {
    if (result.summary) toast(result.summary, { undo });
    for (const warning of result.warnings ?? []) toast(warning, { isWarning: true });
  }
}

/**
 * Call a route that changes a feature, and show its results or its error. Return its reply, or undefined.
 * @param {string} route
 * @param {object} body
 * @param {() => unknown} [undo]
 */
export async function runAction(route, body, undo) {
  const reply = await attempt(post(route, body));
  showResults(reply, undo);
  return reply;
}

/** @param {Row} row */
const restore = (row) => runAction("restore", naming(row));

/**
 * Merge an approved feature or push it, if the person confirms.
 * @param {Row} row
 * @param {"merge" | "pr"} how
 * @param {boolean} [anyway]
 */
export async function land(row, how, anyway = false) {
  const question =
    how === "pr" ? `Push ${row.address} and open a pull request?` : `Merge ${row.address} into ${row.target}?`;
  const effect = anyway ? "It lands even if its check fails or is flaky." : "It lands only if its check passes.";
  const isConfirmed = await confirm(question, how === "pr" ? "Push" : "Merge", effect, anyway ? "danger" : "primary");
  if (isConfirmed) await runAction(how, { ...asShown(row), anyway });
}

/** @param {Row} row */
async function update(row) {
  const effect = "Any conflict goes to its agent.";
  if (!(await confirm(`Bring ${row.target} into ${row.address}?`, "Update", effect))) return;
  // Conflicts are reported as an error although the update has been made, so the dialog gets a neutral title.
  showResults(await attempt(post("update", asShown(row)), `Updating ${row.address}`));
}

/** @param {Row} row */
async function abandon(row) {
  let effect = `Its worktree and its branch go ${TRASH}.`;
  if (row.agent === "running") effect = `Its agent is stopped. ${effect}`;
  if (row.stamp === "queued") effect = "It leaves the queue. Restore puts it back.";
  if (await confirm(`Abandon ${row.address}?`, "Abandon", effect, "danger")) {
    await runAction("abandon", asShown(row), () => restore(row));
  }
}

/** @param {Row} row */
async function pick(row) {
  const attempts = rows().filter((other) => other.repo === row.repo && other.attemptOf === row.attemptOf);
  const others = attempts.filter((other) => other.id !== row.id && other.verbs.includes("abandon"));
  const names = listed(others.map((other) => other.address).sort());
  const effect = others.length ? `That abandons ${names}. Their files go ${TRASH}.` : "No other attempt is left.";
  if (await confirm(`Pick ${row.address}?`, "Pick", effect)) {
    await runAction("pick", { ...asShown(row), among: attempts.map((other) => other.id) });
  }
}

/** @param {Row} row */
async function stop(row) {
  const effect = "Its files and its conversation are kept, and Resume goes on from there.";
  if (await confirm(`Stop the agent of ${row.address}?`, "Stop", effect)) await runAction("stop", naming(row));
}

/** @param {Row} row */
async function goPastFailure(row) {
  if (await confirm(`Go past the failed step of ${row.address}?`, "Go on", "The review will say so.", "danger")) {
    await runAction("advance", { ...asShown(row), anyway: true });
  }
}

/**
 * Submit a feature for review in its agent's place, if the person confirms.
 * @param {Row} row
 * @param {boolean} anyway
 */
export async function submit(row, anyway) {
  const effect = anyway ? "It goes to review even if its check fails." : "Its check runs first.";
  if (await confirm(`Submit ${row.address} for review?`, "Submit", effect)) {
    await runAction("ready", { ...asShown(row), anyway });
  }
}

/** @param {Row} row */
async function sendMessage(row) {
  const resume = row.agent === "stopped";
  const note = resume && html`<p class="muted">Its agent has stopped, and is resumed for this.</p>`;
  const form = {
    draftKey: `${row.id} message`,
    label: "Your message",
    action: "Send",
    call: (/** @type {string} */ text) => routeCall("send", { ...naming(row), text, wait: false, resume }),
  };
  showResults(await askText(`Message for ${row.address}`, form, note));
}

/** @param {Row} row */
async function reopen(row) {
  const form = {
    draftKey: `${row.id} feedback`,
    label: "What should change?",
    action: "Send",
    optional: true,
    call: (/** @type {string} */ message) => routeCall("revise", { ...asShown(row), message }),
  };
  showResults(await askText(`Send ${row.address} back`, form));
}

/** @param {Row} row */
async function revert(row) {
  const plan = await attempt(get("revert", naming(row)));
  if (!plan) return;
  const form = {
    draftKey: `${row.id} revert`,
    label: "Why? Its agent is told",
    action: "Revert",
    call: (/** @type {string} */ message) => routeCall("revert", { ...naming(row), message, tree: plan.tree }),
  };
  const effect = html`<p>${plan.question}</p><p class="muted">The feature opens again, with that change.</p>`;
  showResults(await askText(`Revert ${row.address}`, form, effect));
}

/**
 * Return a route and its body in the form that a text form's `call` gives.
 * @param {string} route
 * @param {object} body
 * @returns {[string, object]}
 */
export const routeCall = (route, body) => [route, body];

/** @param {Row} row */
const hasFailedStep = (row) => row.blockedBy === "step" || row.blockedBy === "checks";

/**
 * Return what `advance` would do for a feature.
 * @param {Row} row
 */
function advanceLabel(row) {
  if (hasFailedStep(row)) return row.state === "set-up failed" ? "Run set-up again" : "Run the check again";
  return row.blockedBy === "pause" ? "Go on" : "Start now";
}

/**
 * Return a test of whether the server offers a verb for a feature.
 * @param {string} verb
 */
const offers = (verb) => (/** @type {Row} */ row) => row.verbs.includes(verb);

/**
 * @typedef {object} Action
 * @property {string | ((row: Row) => string)} label
 * @property {(row: Row) => boolean} applies
 * @property {(row: Row) => unknown} run
 * @property {string} [key] its name in `KEYS`
 */

/** @type {Record<string, Action>} In the order of their buttons. */
export const ACTIONS = {
  review: {
    label: "Review",
    key: "review",
    applies: offers("review"),
    run: (row) => navigate(screenUrl("review", row.address)),
  },
  land: {
    label: (row) => (row.land === "pr" ? "Open a pull request" : "Merge"),
    key: "land",
    applies: (row) => row.verbs.includes(row.land),
    run: (row) => land(row, row.land === "pr" ? "pr" : "merge"),
  },
  landAnyway: {
    label: (row) => (row.land === "pr" ? "Push anyway" : "Merge anyway"),
    key: "anyway",
    applies: (row) => row.verbs.includes(`${row.land}-anyway`),
    run: (row) => land(row, row.land === "pr" ? "pr" : "merge", true),
  },
  pr: {
    label: "Open a pull request",
    key: "pr",
    applies: (row) => row.verbs.includes("pr") && row.land !== "pr",
    run: (row) => land(row, "pr"),
  },
  update: { label: "Update", key: "update", applies: offers("update"), run: update },
  advance: {
    label: advanceLabel,
    key: "advance",
    applies: offers("advance"),
    run: (row) => runAction("advance", asShown(row)),
  },
  advanceAnyway: { label: "Go on anyway", applies: hasFailedStep, run: goPastFailure },
  resume: {
    label: (row) => (row.agent ? "Resume" : "Start an agent"),
    key: "resume",
    applies: (row) => row.verbs.includes("resume") || (row.agent === "stopped" && row.verbs.includes("review")),
    run: (row) => runAction("resume", naming(row)),
  },
  clean: {
    label: "Clean up",
    key: "clean",
    applies: offers("clean"),
    run: (row) => runAction("clean", asShown(row), () => restore(row)),
  },
  restore: { label: "Restore", key: "undo", applies: offers("restore"), run: restore },
  compare: {
    label: "Compare",
    key: "compare",
    applies: offers("compare"),
    run: (row) => navigate(screenUrl("compare", row.address)),
  },
  send: {
    label: "Message",
    key: "send",
    applies: (row) => row.verbs.includes("send") || (row.agent === "stopped" && ACTIONS.resume.applies(row)),
    run: sendMessage,
  },
  revise: { label: "Send back", key: "modify", applies: offers("revise"), run: reopen },
  revert: { label: "Revert", key: "revert", applies: offers("revert"), run: revert },
  stop: { label: "Stop", applies: (row) => row.agent === "running", run: stop },
  pick: { label: "Pick", key: "pick", applies: offers("pick"), run: pick },
  abandon: { label: "Abandon", key: "abandon", applies: offers("abandon"), run: abandon },
};

/**
 * @param {Action} action
 * @param {Row} row
 */
export const labelOf = ({ label }, row) => (typeof label === "string" ? label : label(row));

/**
 * Return the name of the action that is the way forward for a feature, or undefined if none clearly is.
 * @param {Row} row
 * @param {string[]} names of the actions that have buttons
 */
function nextStep(row, names) {
  if (!row.needsPerson || row.question || hasFailedStep(row)) return undefined;
  return names.find((name) => name === "land" || name === "update") ?? names[0];
}

/**
 * A button for each action that applies to a feature.
 * @param {{row: Row, only?: string[]}} props `only` limits the buttons to the actions with these names
 */
export function ActionButtons({ row, only = Object.keys(ACTIONS) }) {
  const names = Object.keys(ACTIONS).filter((name) => only.includes(name) && ACTIONS[name].applies(row));
  if (!names.length) return null;

  const buttons = names.map((name) => {
    const label = labelOf(ACTIONS[name], row);
    let tone = name === nextStep(row, names) ? "primary" : "";
    if (name === "abandon") tone = "danger";
    return html`
      <${Button} key=${name} class=${tone} aria-label="${label} ${row.address}" data-key="${row.id} ${name}"
        onPress=${() => ACTIONS[name].run(row)}>${label}<//>`;
  });
  return html`<div class="buttons">${buttons}</div>`;
}

/**
 * Return the keys of the actions. Each acts on the current feature, if it applies to that.
 * @param {() => Row | undefined} currentRow
 * @returns {Keys}
 */
export function actionKeys(currentRow) {
  /** @type {Keys} */
  const keys = {};
  for (const { key, applies, run } of Object.values(ACTIONS)) {
    if (!key) continue;
    keys[key] = () => {
      const row = currentRow();
      if (row && applies(row)) run(row);
    };
  }

  /** @param {string} tab */
  const openTab = (tab) => () => {
    const row = currentRow();
    if (row) navigate(screenUrl("feature", row.address, { tab }));
  };
  return { ...keys, attach: openTab("Screen"), log: openTab("Log") };
}
