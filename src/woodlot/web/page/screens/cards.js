// A feature's card in a list, and the keys that move among such cards.

import { ActionButtons, actionKeys } from "../actions/actions.js";
import { allowIn, QuestionBox } from "../actions/question.js";
import { progressOf } from "../core/fleet.js";
import { folderName, timeAgo } from "../core/format.js";
import { screenUrl } from "../core/navigation.js";
import { html } from "../core/render.js";
import { Pills } from "../widgets/pills.js";
import { Words } from "../widgets/words.js";

/** @import { Keys, Row } from "../types.js" */

// The actions that a card has buttons for, if they apply. The feature's own screen has the rest.
const ALWAYS_OFFERED = ["clean", "restore"];
const OFFERED_WHEN_WAITING = [...ALWAYS_OFFERED, "review", "land", "landAnyway", "update", "advance", "compare"];
const MAX_QUESTION_LENGTH = 600; // characters; a longer one is read on the feature's screen
const MAX_QUESTION_LINES = 8;

/**
 * A feature's card, with its state and either its question or its buttons.
 * @param {{row: Row, withRepository?: boolean}} props
 */
export function Card({ row, withRepository = false }) {
  const showsQuestion = row.question !== null && isShort(row.question.text);
  const progress = progressOf(row.address);

  let controls = html`<${ActionButtons} row=${row} only=${offeredActions(row)} />`;
  if (showsQuestion) controls = html`<${QuestionBox} row=${row} />`;
  else if (row.question)
    controls = html`<a href=${screenUrl("feature", row.address)} class="button primary">Read and answer</a>`;

  return html`
    <li class="card ${row.needsPerson ? "waiting" : ""}" data-feature=${row.id}>
      <div class="about">
        <div class="title">
          <${NameLink} row=${row} />
          <${Pills} row=${row} />
          <span class="muted when">${whereAndWhen(row, withRepository)}</span>
        </div>
        ${row.summary && html`<p class="summary"><${Words} text=${row.summary} /></p>`}
        ${row.reason && !showsQuestion && html`<p class="muted reason"><${Words} text=${row.reason} /></p>`}
        ${progress && html`<p class="progress">${progress}</p>`}
      </div>
      ${controls}
    </li>`;
}

/**
 * A feature's name, as a link to its screen.
 * @param {{row: Row}} props
 */
export function NameLink({ row }) {
  return html`<a href=${screenUrl("feature", row.address)} class="name" data-key=${row.id}>${row.address}</a>`;
}

/**
 * @param {Row} row
 * @param {boolean} withRepository
 */
function whereAndWhen(row, withRepository) {
  const details = [];
  const spansSeveral = row.repositories !== folderName(row.repo);
  if (spansSeveral || withRepository) details.push(row.repositories);
  if (row.host) details.push(`on ${row.host}`);
  if (row.needsPerson && row.waitingSince) details.push(timeAgo(row.waitingSince));
  return details.join(" · ");
}

/** @param {string} text */
const isShort = (text) => text.length <= MAX_QUESTION_LENGTH && text.split("\n").length <= MAX_QUESTION_LINES;

/**
 * Return the names of the actions that a feature's card may have buttons for.
 * @param {Row} row
 */
function offeredActions(row) {
  const names = [...(row.needsPerson ? OFFERED_WHEN_WAITING : ALWAYS_OFFERED)];
  if (row.agent && row.verbs.includes("resume")) names.push("resume");
  if (row.verbs.includes("restore")) names.push("revert");
  if (row.state === "needs input") names.push("send");
  return names;
}

const focusedCard = () => document.activeElement?.closest("[data-feature]");

/**
 * Move the focus to the next card (1) or the previous one (-1).
 * @param {number} step
 */
function moveFocus(step) {
  const cards = [...document.querySelectorAll("[data-feature]")];
  const focused = focusedCard();
  const current = focused ? cards.indexOf(focused) : -1;
  const card = cards[Math.max(0, Math.min(cards.length - 1, current + step))];
  card?.querySelector("a")?.focus({ preventScroll: true });
  card?.scrollIntoView({ block: "nearest" });
}

/**
 * Return the keys that move among the cards of these rows, and act on the one that has the focus.
 * @param {Row[]} rows
 * @returns {Keys}
 */
export function cardKeys(rows) {
  const focusedRow = () => rows.find((row) => row.id === focusedCard()?.getAttribute("data-feature"));
  return {
    ...actionKeys(focusedRow),
    down: () => moveFocus(1),
    up: () => moveFocus(-1),
    yes: () => allowIn(focusedCard()),
  };
}
