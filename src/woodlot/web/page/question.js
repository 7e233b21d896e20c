// Shows an agent's question with its answers. Each answer carries the question's id, so a late one answers nothing.

import { runAction } from "./actions.js";
import { post } from "./api.js";
import { askText } from "./dialogs.js";
import { button, escapeInvisible, h, setChildren } from "./dom.js";

/** @import { Question } from "./types.js" */

const DISABLED_TIME = 600; // ms

/**
 * Disable the answers inside `parent` for a moment, so that a tap meant for what stood there before allows nothing.
 * @param {Element} parent
 */
export function disableAnswersBriefly(parent) {
  for (const answers of parent.querySelectorAll("fieldset")) {
    answers.disabled = true;
    clearTimeout(Number(answers.dataset.timer));
    answers.dataset.timer = String(setTimeout(() => answers.removeAttribute("disabled"), DISABLED_TIME));
  }
}

/**
 * Return an element for the named feature's question, and a function `show` that puts a question in it or clears it.
 * @param {string} name
 */
export function questionSlot(name) {
  const element = h("div");
  /** @type {string | undefined} */
  let shownId;
  /** @param {Question | null | undefined} question */
  function show(question) {
    if (shownId === question?.id) return;
    shownId = question?.id;
    setChildren(element, question && h("div", "card waiting", questionCard(name, question)));
    disableAnswersBriefly(element);
  }
  return { element, show };
}

/**
 * Return an element with a question and its answers. The whole text comes first, so that none of it can be missed.
 * @param {string} name
 * @param {Question} question
 */
export function questionCard(name, question) {
  const asker = question.subagent ? "A subagent" : "It";
  const text = escapeInvisible(question.text);
  const answers = answerControls(name, question);
  if (question.kind === "permission") {
    const label = h("p", "label", `${asker} asks to use ${question.tool || "a tool"}`);
    return h("div", "question stack", label, h("pre", "wrapped", text), answers);
  }
  return h("div", "question stack", h("p", "label", `${asker} asks`), h("p", "prose", text), answers);
}

/**
 * Return the controls that answer a question, or a note if only the agent's terminal can.
 * @param {string} name
 * @param {Question} question
 */
function answerControls(name, question) {
  if (!question.answerable) {
    return h("p", "muted", "Only its own terminal can take the answer: ", h("code", "", `woodlot attach ${name}`));
  }
  const label = `Answer ${name}`;
  if (question.kind === "permission") {
    return h("fieldset", { class: "buttons", "aria-label": label }, permissionButtons(name, question));
  }
  return h("fieldset", { class: "stack", "aria-label": label }, optionControls(name, question));
}

/**
 * Return the buttons that allow or deny a permission request.
 * @param {string} name
 * @param {Question} question
 */
function permissionButtons(name, { id, always }) {
  const denyWithReason = () =>
    askText(`Answer ${name}`, {
      key: `why ${id}`,
      label: "Why not, or what to do instead",
      action: "Deny",
      save: (message) => post("answer", { name, id, deny: true, message }),
    });
  return [
    button("Allow", () => runAction("answer", { name, id, allow: true }), "primary"),
    always.length > 0 &&
      button(`Always allow ${always.join(", ")}`, () => runAction("answer", { name, id, always: true })),
    button("Deny", () => runAction("answer", { name, id, deny: true })),
    button("Deny, and say why", denyWithReason),
  ];
}

/**
 * Return a button for each option, or a tick box if several may be chosen, and a button for the person's own words.
 * @param {string} name
 * @param {Question} question
 */
function optionControls(name, { id, options, descriptions, multiple }) {
  const boxes = options.map(() => h("input", { type: "checkbox" }));
  const tickedOptions = () => options.filter((_, index) => boxes[index].checked);

  const controls = options.map((option, index) => {
    const description = descriptions[index] && h("span", "muted", descriptions[index]);
    if (multiple) return h("label", "option", boxes[index], h("strong", "", option), description);
    const choice = button("", () => runAction("answer", { name, id, choose: [option] }), "option");
    choice.append(h("strong", "", option), description);
    return choice;
  });

  const answerWithTicked = () => runAction("answer", { name, id, choose: tickedOptions() });
  const answerInOwnWords = () =>
    askText(`Answer ${name}`, {
      key: `answer ${id}`,
      label: "Your answer",
      action: "Answer",
      save: (message) => post("answer", { name, id, choose: tickedOptions(), message }),
    });
  const buttons = h(
    "div",
    "buttons",
    multiple && button("Answer", answerWithTicked, "primary"),
    button("Your own words", answerInOwnWords),
  );
  return [...controls, buttons];
}
