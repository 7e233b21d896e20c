// What an agent asks, and the answers to it. Each answer names its question, so a late one answers nothing.

import { act } from "./actions.js";
import { post } from "./api.js";
import { askText } from "./dialogs.js";
import { button, fill, h, revealed } from "./dom.js";

/** @import { Question } from "./types.js" */

const SETTLE = 600; // ms

/**
 * A tap that was meant for what stood there a moment ago must not allow anything.
 * @param {Element} parent
 */
export function settle(parent) {
  for (const answers of parent.querySelectorAll("fieldset")) {
    answers.disabled = true;
    clearTimeout(Number(answers.dataset.timer));
    answers.dataset.timer = String(setTimeout(() => answers.removeAttribute("disabled"), SETTLE));
  }
}

/**
 * The place on a feature's own page for whatever it is asking.
 * @param {string} name
 */
export function questionSlot(name) {
  const element = h("div");
  /** @type {string | undefined} */
  let shown;
  /** @param {Question | null | undefined} question */
  function show(question) {
    if (shown === question?.id) return;
    shown = question?.id;
    fill(element, question && h("div", "card waiting", questionCard(name, question)));
    settle(element);
  }
  return { element, show };
}

/**
 * All of its text stands above the answers, so none of it can be missed.
 * @param {string} name
 * @param {Question} question
 */
export function questionCard(name, question) {
  const permission = question.kind === "permission";
  const who = question.subagent ? "A subagent" : "It";
  const answers = question.answerable
    ? h(
        "fieldset",
        { class: permission ? "buttons" : "stack", "aria-label": `Answer ${name}` },
        permission ? verdicts(name, question) : choices(name, question),
      )
    : h("p", "muted", "Only its own terminal can take the answer: ", h("code", "", `woodlot attach ${name}`));
  return h(
    "div",
    "question stack",
    h("p", "label", permission ? `${who} asks to use ${question.tool || "a tool"}` : `${who} asks`),
    h(permission ? "pre" : "p", permission ? "wrapped" : "prose", revealed(question.text)),
    answers,
  );
}

/**
 * @param {string} name
 * @param {Question} question
 */
function verdicts(name, { id }) {
  const why = { key: `why ${id}`, label: "Why not, or what to do instead", action: "Deny" };
  return [
    button("Allow", () => act("answer", { name, id, allow: true }), "primary"),
    button("Deny", () => act("answer", { name, id, deny: true })),
    button("Deny, and say why", () =>
      askText(`Answer ${name}`, { ...why, save: (message) => post("answer", { name, id, deny: true, message }) }),
    ),
  ];
}

/**
 * @param {string} name
 * @param {Question} question
 */
function choices(name, { id, options, descriptions, multiple }) {
  const boxes = options.map(() => h("input", { type: "checkbox" }));
  const ticked = () => options.filter((_, at) => boxes[at].checked);
  const own = { key: `answer ${id}`, label: "Your answer", action: "Answer" };
  const ownWords = button("Your own words", () =>
    askText(`Answer ${name}`, { ...own, save: (message) => post("answer", { name, id, choose: ticked(), message }) }),
  );
  const entries = options.map((option, at) => {
    const note = descriptions[at] && h("span", "muted", descriptions[at]);
    if (multiple) return h("label", "option", boxes[at], h("strong", "", option), note);
    const choice = button("", () => act("answer", { name, id, choose: [option] }), "option");
    choice.append(h("strong", "", option), note);
    return choice;
  });
  return [
    ...entries,
    h(
      "div",
      "buttons",
      multiple && button("Answer", () => act("answer", { name, id, choose: ticked() }), "primary"),
      ownWords,
    ),
  ];
}
