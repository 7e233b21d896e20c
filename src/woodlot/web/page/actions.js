// The actions on a feature, as buttons and as keys. Every view offers the same ones.

import { get, post } from "./api.js";
import { askText, awaitOrShowError, confirm, toast } from "./dialogs.js";
import { button, navigate, viewUrl } from "./dom.js";

/** @import { Changed, Keys } from "./types.js" */

/**
 * Call a route that changes a feature, and show its results or its error. Return the first result.
 * @param {string} route
 * @param {object} body
 * @returns {Promise<Changed | undefined>}
 */
export async function runAction(route, body) {
  const reply = await awaitOrShowError(post(route, body));
  if (!reply) return undefined;

  const results = Array.isArray(reply) ? reply : [reply];
  for (const result of results) showResult(result);
  return results[0];
}

/**
 * Show a result's summary and its warnings as toasts.
 * @param {Changed} result
 */
export function showResult(result) {
  toast(result.summary);
  showWarnings(result);
}

/**
 * Show each of a result's warnings as a toast.
 * @param {{ warnings?: string[] }} result
 */
export function showWarnings(result) {
  for (const warning of result.warnings ?? []) toast(warning, "warning");
}

/**
 * Return an action that asks for confirmation, and then calls a route for the named feature.
 * @param {string} route
 * @param {(name: string) => string} question
 * @param {string} yesLabel
 * @param {object} [flags] further arguments for the route
 */
function confirmThenRun(route, question, yesLabel, flags) {
  return async (/** @type {string} */ name) => {
    if (await confirm(question(name), yesLabel)) await runAction(route, { name, ...flags });
  };
}

/**
 * Ask for a message, and send it to the feature's agent.
 * @param {string} name
 */
const sendMessage = (name) =>
  askText(`Message for ${name}`, {
    key: `message ${name}`,
    label: "Your message",
    action: "Send",
    save: async (text) => showResult(await post("send", { name, text, wait: false })),
  });

/**
 * Ask what should change, and open the feature for more work.
 * @param {string} name
 */
const reopen = (name) =>
  askText(`Send ${name} back`, {
    key: `feedback ${name}`,
    label: "What should change?",
    action: "Send",
    optional: true,
    save: async (text) => showResult(await post("revise", { name, message: text })),
  });

/**
 * Show what a revert would undo, ask why, and revert the feature.
 * @param {string} name
 */
async function revert(name) {
  const plan = await awaitOrShowError(get("revert", { name }));
  if (!plan || !(await confirm(plan.question, "Go on"))) return;
  await askText(`Revert ${name}`, {
    key: `revert ${name}`,
    label: "Why? Its agent is told",
    action: "Revert",
    save: async (message) => showResult(await post("revert", { name, message, tree: plan.tree })),
  });
}

/**
 * @typedef {object} Action
 * @property {string} verb what a feature must offer for the action to apply
 * @property {string} label
 * @property {string} [key] the same as in the terminal
 * @property {(name: string) => unknown} run
 */

/** @type {Action[]} */
const ACTIONS = [
  { verb: "review", label: "Review", key: "r", run: (name) => navigate(viewUrl("review", { name })) },
  { verb: "merge", label: "Merge", key: "l", run: confirmThenRun("merge", (name) => `Merge ${name}?`, "Merge") },
  {
    verb: "pr",
    label: "Pull request",
    key: "p",
    run: confirmThenRun("pr", (name) => `Push ${name} and open a pull request?`, "Push"),
  },
  {
    verb: "merge-anyway",
    label: "Merge anyway",
    run: confirmThenRun("merge", (name) => `Merge ${name}, even if its check fails or is flaky?`, "Merge", {
      anyway: true,
    }),
  },
  {
    verb: "pr-anyway",
    label: "Push anyway",
    run: confirmThenRun("pr", (name) => `Push ${name}, even if its check fails or is flaky?`, "Push", { anyway: true }),
  },
  {
    verb: "update",
    label: "Update",
    key: "U",
    run: confirmThenRun("update", (name) => `Bring the target into ${name}?`, "Update"),
  },
  { verb: "advance", label: "Advance", key: "f", run: (name) => runAction("advance", { name }) },
  { verb: "resume", label: "Resume", key: "R", run: (name) => runAction("resume", { name }) },
  { verb: "clean", label: "Clean up", key: "C", run: (name) => runAction("clean", { name }) },
  { verb: "restore", label: "Restore", key: "u", run: (name) => runAction("restore", { name }) },
  { verb: "compare", label: "Compare", key: "=", run: (name) => navigate(viewUrl("compare", { name })) },
  { verb: "send", label: "Message", key: "s", run: sendMessage },
  { verb: "revise", label: "Send back", key: "m", run: reopen },
  { verb: "revert", label: "Revert", key: "Z", run: revert },
  { verb: "attach", label: "Stop", run: confirmThenRun("stop", (name) => `Stop the agent of ${name}?`, "Stop") },
  {
    verb: "pick",
    label: "Pick",
    key: "P",
    run: confirmThenRun("pick", (name) => `Keep ${name}, and abandon the other attempts?`, "Pick"),
  },
  {
    verb: "abandon",
    label: "Abandon",
    key: "x",
    run: confirmThenRun("abandon", (name) => `Abandon ${name}? It can be restored for 14 days.`, "Abandon"),
  },
];

/**
 * Return a button for each action that applies to the feature.
 * @param {{address: string, verbs: string[], needsPerson: boolean}} feature
 * @param {string[]} [only] limits the buttons to these verbs
 */
export function actionButtons(feature, only) {
  let actions = ACTIONS.filter(({ verb }) => feature.verbs.includes(verb));
  if (only) actions = actions.filter(({ verb }) => only.includes(verb));

  // Once a feature is approved, landing is the next step.
  const nextStep = actions.find(({ verb }) => verb === "merge" || verb === "update") ?? actions[0];
  const highlightsNextStep = feature.needsPerson && !feature.verbs.includes("answer");

  return actions.map((action) => {
    let tone = "";
    if (action.verb === "abandon") tone = "danger";
    else if (action === nextStep && highlightsNextStep) tone = "primary";

    return button(action.label, () => action.run(feature.address), {
      class: tone,
      "aria-label": `${action.label} ${feature.address}`,
      "data-key": `${action.verb} ${feature.address}`,
    });
  });
}

/**
 * Return the keys of the actions. Each acts on the current feature, if it applies to that.
 * @param {() => {address: string, verbs: string[]} | undefined} currentFeature
 * @returns {Keys}
 */
export function actionKeys(currentFeature) {
  /** @type {Keys} */
  const keys = {};
  for (const { verb, label, key, run } of ACTIONS) {
    if (!key) continue;
    const runIfAvailable = () => {
      const feature = currentFeature();
      if (feature?.verbs.includes(verb)) run(feature.address);
    };
    keys[key] = [label, runIfAvailable];
  }
  return keys;
}
