// The things that can be done to a feature, as every view offers them.

import { post } from "./api.js";
import { askText, attempt, confirm, toast } from "./dialogs.js";
import { address, button, go } from "./dom.js";

/** @import { Changed, Keys } from "./types.js" */

/**
 * Call a route that changes a feature, and say what came of it.
 * @param {string} route
 * @param {object} body
 * @returns {Promise<Changed | undefined>}
 */
export async function act(route, body) {
  const results = [(await attempt(post(route, body))) ?? []].flat();
  for (const result of results) report(result);
  return results[0];
}

/** @param {Changed} result */
export function report(result) {
  toast(result.summary);
  showWarnings(result);
}

/** @param {{ warnings?: string[] }} result */
export function showWarnings(result) {
  for (const warning of result.warnings ?? []) toast(warning, "warning");
}

/**
 * @param {string} route
 * @param {(name: string) => string} question
 * @param {string} yes
 * @param {object} [flags]
 */
const asking = (route, question, yes, flags) => async (/** @type {string} */ name) =>
  (await confirm(question(name), yes)) && act(route, { name, ...flags });

/** @param {string} name */
const message = (name) =>
  askText(`Message for ${name}`, {
    key: `message ${name}`,
    label: "Your message",
    action: "Send",
    save: async (text) => report(await post("send", { name, text, wait: false })),
  });

/** @param {string} name */
const reopen = (name) =>
  askText(`Open ${name} for more work`, {
    key: `feedback ${name}`,
    label: "What should change?",
    action: "Reopen",
    optional: true,
    save: async (text) => report(await post("revise", { name, message: text })),
  });

/**
 * By the verb that a feature must offer: the label, the terminal's key, and the action.
 * @type {[string, string, string, (name: string) => unknown][]}
 */
const ACTIONS = [
  ["review", "Review", "r", (name) => go(address("review", { name }))],
  ["merge", "Merge", "l", asking("merge", (name) => `Merge ${name}?`, "Merge")],
  ["pr", "Pull request", "p", asking("pr", (name) => `Push ${name} and open a pull request?`, "Push")],
  [
    "merge-anyway",
    "Merge anyway",
    "",
    asking("merge", (name) => `Merge ${name}, even if its check fails or is flaky?`, "Merge", { anyway: true }),
  ],
  [
    "pr-anyway",
    "Push anyway",
    "",
    asking("pr", (name) => `Push ${name}, even if its check fails or is flaky?`, "Push", { anyway: true }),
  ],
  ["update", "Update", "U", asking("update", (name) => `Bring the target into ${name}?`, "Update")],
  ["advance", "Advance", "f", (name) => act("advance", { name })],
  ["resume", "Resume", "R", (name) => act("resume", { name })],
  ["clean", "Clean up", "C", (name) => act("clean", { name })],
  ["restore", "Restore", "u", (name) => act("restore", { name })],
  ["compare", "Compare", "=", (name) => go(address("compare", { name }))],
  ["send", "Message", "s", message],
  ["revise", "Reopen", "m", reopen],
  ["attach", "Stop", "", asking("stop", (name) => `Stop the agent of ${name}?`, "Stop")],
  ["pick", "Pick", "P", asking("pick", (name) => `Keep ${name}, and abandon the other attempts?`, "Pick")],
  [
    "abandon",
    "Abandon",
    "x",
    asking("abandon", (name) => `Abandon ${name}? It can be restored for 14 days.`, "Abandon"),
  ],
];

/**
 * @param {{address: string, verbs: string[], needsPerson: boolean}} feature
 * @param {string[]} [only] verbs
 */
export function actionButtons(feature, only) {
  // Once it is approved, landing is the next step.
  const offered = ACTIONS.filter(([verb]) => feature.verbs.includes(verb) && (!only || only.includes(verb)));
  const main = offered.find(([verb]) => verb === "merge" || verb === "update") ?? offered[0];
  return offered.map((action) => {
    const [verb, label, , run] = action;
    const tone =
      verb === "abandon"
        ? "danger"
        : action === main && feature.needsPerson && !feature.verbs.includes("answer")
          ? "primary"
          : "";
    return button(label, () => run(feature.address), {
      class: tone,
      "aria-label": `${label} ${feature.address}`,
      "data-key": `${verb} ${feature.address}`,
    });
  });
}

/**
 * @param {() => {address: string, verbs: string[]} | undefined} chosen
 * @returns {Keys}
 */
export function actionKeys(chosen) {
  const keyed = ACTIONS.filter(([, , key]) => key);
  return Object.fromEntries(
    keyed.map(([verb, label, key, run]) => [
      key,
      [
        label,
        () => {
          const feature = chosen();
          return feature?.verbs.includes(verb) && run(feature.address);
        },
      ],
    ]),
  );
}
