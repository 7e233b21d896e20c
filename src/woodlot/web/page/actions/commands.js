// The buttons that stand for the woodlot commands in a hint.

import { useLive } from "../core/live.js";
import { navigate, screenUrl } from "../core/navigation.js";
import { html } from "../core/render.js";
import { Button } from "../widgets/controls.js";
import { closeDialogs } from "../widgets/dialogs.js";
import { ACTIONS, land, submit } from "./actions.js";

/** @import { Row } from "../types.js" */
/** @typedef {(row: Row, anyway: boolean) => unknown} Run */

/**
 * Return a function that opens a feature's screen.
 * @param {string} [tab]
 * @returns {Run}
 */
const opening = (tab) => (row) => navigate(screenUrl("feature", row.address, tab ? { tab } : {}));

/** @type {Record<string, [string, Run]>} For each command, its button's label, where NAME is the feature's. */
const COMMANDS = {
  abandon: ["Abandon NAME", ACTIONS.abandon.run],
  advance: ["Advance NAME", (row, anyway) => (anyway ? ACTIONS.advanceAnyway : ACTIONS.advance).run(row)],
  answer: ["Answer NAME", opening()],
  approve: ["Review NAME", ACTIONS.review.run],
  clean: ["Clean up NAME", ACTIONS.clean.run],
  comment: ["Review NAME", ACTIONS.review.run],
  compare: ["Compare the attempts", ACTIONS.compare.run],
  diff: ["Review NAME", ACTIONS.review.run],
  evidence: ["Review NAME", ACTIONS.review.run],
  history: ["History of NAME", opening("History")],
  log: ["Log of NAME", opening("Log")],
  merge: ["Merge NAME", (row, anyway) => land(row, "merge", anyway)],
  pr: ["Push NAME", (row, anyway) => land(row, "pr", anyway)],
  ready: ["Submit NAME", submit],
  restore: ["Restore NAME", ACTIONS.restore.run],
  resume: ["Resume NAME", ACTIONS.resume.run],
  revert: ["Revert NAME", ACTIONS.revert.run],
  review: ["Review NAME", ACTIONS.review.run],
  revise: ["Send NAME back", ACTIONS.revise.run],
  send: ["Message NAME", ACTIONS.send.run],
  show: ["See NAME", opening()],
  stop: ["Stop NAME", ACTIONS.stop.run],
  update: ["Update NAME", ACTIONS.update.run],
};
// The flags whose values the page asks for by itself. With any other, a button would not do what the hint means.
const KNOWN_FLAGS = ["--anyway", "-m", "--request", "--choose", "--allow", "--always", "--deny"];

/**
 * Split a command line into words, as a shell would with its single quotes.
 * @param {string} command
 */
function splitWords(command) {
  const words = command.match(/(?:'[^']*'|"'"|[^\s'])+/g) ?? [];
  return words.map((word) => word.replace(/'([^']*)'|"(')"/g, "$1$2"));
}

/**
 * Return the button that does what a command would, or null if the page cannot.
 * @param {string} command
 */
export function commandButton(command) {
  const [program, verb, ...words] = splitWords(command);
  if (program !== "woodlot") return null;
  if (verb === "list") {
    const url = words.includes("--all") ? "/?all" : "/";
    return html`<${Button} class="inline" onPress=${() => navigate(url)}>See all features<//>`;
  }

  const [name] = words;
  const flags = words.filter((word) => word.startsWith("-"));
  const isForOneFeature = name && !name.startsWith("-") && name !== "NAME";
  if (!Object.hasOwn(COMMANDS, verb) || !isForOneFeature || !flags.every((flag) => KNOWN_FLAGS.includes(flag))) {
    return null;
  }

  return html`<${CommandButton} key=${command} verb=${verb} name=${name} anyway=${flags.includes("--anyway")} />`;
}

/** @param {{verb: string, name: string, anyway: boolean}} props */
function CommandButton({ verb, name, anyway }) {
  const [label, run] = COMMANDS[verb];
  // The hint is about the feature as it was when the hint was given.
  const { value: feature } = useLive("feature", { name }, { once: true });

  function onPress() {
    closeDialogs();
    return run(feature.row, anyway);
  }
  const text = `${label.replace("NAME", () => name)}${anyway ? " anyway" : ""}`;
  return html`<${Button} class="inline" disabled=${!feature} onPress=${onPress}>${text}<//>`;
}
