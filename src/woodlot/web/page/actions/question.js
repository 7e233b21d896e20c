// An agent's question with its answers. Each answer carries the question's id, so a late one answers nothing.

import { drafts } from "../core/drafts.js";
import { counted, escapeInvisible } from "../core/format.js";
import { html } from "../core/render.js";
import { isHeld } from "../core/steady.js";
import { Button } from "../widgets/controls.js";
import { Markdown } from "../widgets/markdown.js";
import { askText } from "../widgets/text_form.js";
import { Hint } from "../widgets/words.js";
import { naming, routeCall, runAction, showResults } from "./actions.js";

/** @import { Question, Row } from "../types.js" */
/** @typedef {{row: Row, question: Question}} Props */

/**
 * A feature's question. The whole text comes before the answers, so that none of it can be missed.
 * @param {{row: Row}} props
 */
export function QuestionBox({ row }) {
  const { question } = row;
  if (!question) return null;

  const asker = question.subagent ? "A subagent" : "It";
  const isPermission = question.kind === "permission";
  const Answers = isPermission ? PermissionButtons : Options;
  const inTerminal = `Only its own terminal can take the answer: \`woodlot attach ${row.address}\``;
  return html`
    <div key=${question.id} class="question stack" role="group" aria-label="Answer ${row.address}">
      <p class="label">${asker} asks${isPermission && ` to use ${question.tool || "a tool"}`}</p>
      <${QuestionText} question=${question} />
      ${question.answerable ? html`<${Answers} row=${row} question=${question} />` : html`<p><${Hint} text=${inTerminal} /></p>`}
      ${row.unsentCount > 0 && html`<p class="muted">${counted(row.unsentCount, "message")} held until you answer</p>`}
    </div>`;
}

/**
 * What is asked. A permission is shown exactly as it is, since every character may matter.
 * @param {{question: Question}} props
 */
function QuestionText({ question }) {
  if (question.kind === "permission") return html`<pre class="wrapped">${escapeInvisible(question.text)}</pre>`;
  return html`<${Markdown} text=${question.text} />`;
}

/**
 * Press the Allow button that is inside an element, unless it has only just appeared.
 * @param {Element | null | undefined} parent
 */
export function allowIn(parent) {
  const button = parent?.querySelector(".question .allow");
  if (button instanceof HTMLElement && !isHeld(button)) button.click();
}

/**
 * @param {Props} asked
 * @param {object} choice
 */
const answer = ({ row, question }, choice) => runAction("answer", { ...naming(row), id: question.id, ...choice });

/**
 * Ask for the person's own words, below the question, and answer with those.
 * @param {Props} asked
 * @param {{label: string, action: string}} labels
 * @param {object} choice
 */
async function answerWithWords({ row, question }, labels, choice) {
  const form = {
    ...labels,
    draftKey: `${row.id} answer ${question.id}`,
    call: (/** @type {string} */ message) =>
      routeCall("answer", { ...naming(row), id: question.id, ...choice, message }),
  };
  showResults(await askText(`Answer ${row.address}`, form, html`<${QuestionText} question=${question} />`));
}

/** @param {Props} asked */
function PermissionButtons(asked) {
  const { always } = asked.question;
  const denyWithReason = () =>
    answerWithWords(asked, { label: "Why not, or what to do instead", action: "Deny" }, { deny: true });
  return html`
    <div class="buttons">
      <${Button} class="primary allow" onPress=${() => answer(asked, { allow: true })}>Allow<//>
      ${
        always.length > 0 &&
        html`<${Button} class="wraps" onPress=${() => answer(asked, { always: true })}>Always allow ${always.join(", ")}<//>`
      }
      <${Button} onPress=${() => answer(asked, { deny: true })}>Deny<//>
      <${Button} onPress=${denyWithReason}>Deny, and say why<//>
    </div>`;
}

/**
 * A button for each option, or a tick box if several may be chosen, and a button for the person's own words.
 * @param {Props} asked
 */
function Options(asked) {
  const { id, options, descriptions, multiple } = asked.question;
  const ticksKey = `${asked.row.id} ticks ${id}`;
  /** @type {string[]} */
  const ticked = drafts.get(ticksKey) ?? [];

  /** @param {string} toggled */
  function toggle(toggled) {
    const isTicked = (/** @type {string} */ option) => ticked.includes(option) !== (option === toggled);
    drafts.set(ticksKey, options.filter(isTicked));
  }

  const controls = options.map((option, index) => {
    const text = html`<strong>${escapeInvisible(option)}</strong> <span class="muted">${descriptions[index]}</span>`;
    if (!multiple)
      return html`<${Button} class="option" onPress=${() => answer(asked, { choose: [option] })}>${text}<//>`;
    return html`
      <label class="option">
        <input type="checkbox" checked=${ticked.includes(option)} onChange=${() => toggle(option)} />${text}
      </label>`;
  });
  const answerWithTicked = () => answer(asked, { choose: ticked });
  const answerInOwnWords = () => answerWithWords(asked, { label: "Your answer", action: "Answer" }, { choose: ticked });
  return html`
    ${multiple && html`<p class="muted">Tick all that apply.</p>`}
    ${controls}
    <div class="buttons">
      ${multiple && html`<${Button} class="primary" disabled=${!ticked.length} onPress=${answerWithTicked}>Answer<//>`}
      <${Button} onPress=${answerInOwnWords}>Your own words<//>
    </div>`;
}
