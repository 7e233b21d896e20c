// The screen that shows the attempts at one task side by side, and the diff between two of them.

import { useState } from "preact/hooks";
import { ActionButtons } from "../actions/actions.js";
import { rows } from "../core/fleet.js";
import { counted, duration, escapeInvisible, firstLine } from "../core/format.js";
import { useLive } from "../core/live.js";
import { queryValue, setQuery } from "../core/navigation.js";
import { html } from "../core/render.js";
import { useScreen } from "../core/screen.js";
import { Diff } from "../diff/diff.js";
import { diffKeys } from "../diff/keys.js";
import { DiffState } from "../diff/state.js";
import { DiffSize, Facts, Loading } from "../widgets/controls.js";
import { Failure, NotAvailable } from "../widgets/failure.js";
import { Markdown } from "../widgets/markdown.js";
import { Pills, toneOf } from "../widgets/pills.js";
import { Words } from "../widgets/words.js";
import { Card, cardKeys, NameLink } from "./cards.js";

/** @import { Feature, FileChange, Row } from "../types.js" */

const MAX_FILES = 12;
const INTERVAL = 4000; // ms; no snapshot tells of an edit to a file

/** @param {{name: string}} props */
export function CompareScreen({ name }) {
  const watch = rows().filter((row) => row.attemptOf);
  const { value, error } = useLive("attempts", { name }, { watch, every: INTERVAL });
  /** @type {Feature[]} */
  const attempts = value?.live ?? [];
  /** @type {Row[]} */
  const removed = value?.removed ?? [];
  const [diff] = useState(() => new DiffState());

  // j and k move among the cards until the cursor is in the diff, where } or ] takes it.
  const keysOfCards = cardKeys([...attempts.map((attempt) => attempt.row), ...removed]);
  const keys = diff.cursor ? { ...keysOfCards, ...diffKeys(diff) } : { ...diffKeys(diff), ...keysOfCards };
  const title = `Attempts at ${attempts[0]?.attemptOf ?? name}`;
  useScreen({ title, keys, isLoaded: Boolean(value ?? error) });
  if (error) return html`<${NotAvailable} error=${error} />`;
  if (!value) return html`<${Loading} />`;

  const started = attempts.filter((attempt) => attempt.worktreePath).map((attempt) => attempt.address);
  const removedCards = removed.map((row) => html`<${Card} key=${row.id} row=${row} />`);
  return html`
    <div class="page wide stack loose">
      <div class="stack">
        <h1>${title}</h1>
        <p class="summary"><${Words} text=${firstLine(attempts[0].description)} /></p>
      </div>
      <ul class="attempts">${attempts.map((attempt) => html`<${AttemptCard} key=${attempt.row.id} feature=${attempt} />`)}</ul>
      ${removed.length > 0 && html`<section><h2>Removed attempts</h2><ul class="cards">${removedCards}</ul></section>`}
      ${started.length > 1 && html`<${DiffBetween} addresses=${started} diff=${diff} />`}
    </div>`;
}

/**
 * The menus that choose two attempts, and the diff between those.
 * @param {{addresses: string[], diff: DiffState}} props
 */
function DiffBetween({ addresses, diff }) {
  const from = addresses.find((address) => address === queryValue("from")) ?? addresses[0];
  const to = addresses.find((address) => address === queryValue("to")) ?? addresses[1];
  const trees = useLive("compare", { name: from, other: to }, { every: INTERVAL });
  const range = trees.value && { name: to, old: trees.value.base, new: trees.value.tree, ignoreWhitespace: false };
  const files = useLive("files", range ?? null, { once: true });
  if (files.value) diff.show(range, files.value);

  /**
   * @param {"from" | "to"} end
   * @param {string} selected
   */
  function drawMenu(end, selected) {
    /** @param {{currentTarget: HTMLSelectElement}} event */
    const onChange = (event) => setQuery({ from, to, [end]: event.currentTarget.value });
    const options = addresses.map((address) => html`<option>${address}</option>`);
    return html`<select aria-label="Diff ${end}" value=${selected} onChange=${onChange}>${options}</select>`;
  }

  // Until the new pair has arrived, the old diff holds the page's height, faded.
  const error = trees.error ?? files.error;
  return html`
    <section class="stack">
      <h2 class="title">From ${drawMenu("from", from)} to ${drawMenu("to", to)}</h2>
      <${Failure} error=${error} />
      ${diff.range && !error && html`<div inert=${!trees.value}><${Diff} state=${diff} emptyText="These two are the same." /></div>`}
    </section>`;
}

/**
 * One attempt's facts and actions.
 * @param {{feature: Feature}} props
 */
function AttemptCard({ feature }) {
  const { attempt, review, tokens, row } = feature;
  const facts = {
    Agent: feature.agent?.kind,
    Checks: review && html`<span class=${toneOf(row.checksState ?? "", "")}>${review.summary}</span>`,
    Size: attempt && html`${counted(attempt.files.length, "file")} <${DiffSize} files=${attempt.files} />`,
    Files: attempt && drawPaths(attempt.files),
    Time: attempt && attempt.seconds !== null && duration(attempt.seconds),
    Tokens: tokens?.total.toLocaleString("en"),
    Said: attempt?.agentSaid && html`<${Markdown} text=${attempt.agentSaid} folds />`,
  };
  return html`
    <li class="card stack" data-feature=${row.id}>
      <div class="title"><${NameLink} row=${row} /><${Pills} row=${row} /></div>
      <${Facts} values=${facts} />
      <${ActionButtons} row=${row} only=${["review", "pick", "advance"]} />
    </li>`;
}

/**
 * Return the paths of the first files, or null if there are none.
 * @param {FileChange[]} files
 */
function drawPaths(files) {
  if (!files.length) return null;
  const lines = files.slice(0, MAX_FILES).map((file) => escapeInvisible(file.path));
  if (files.length > MAX_FILES) lines.push("…");
  return html`<span class="paths">${lines.join("\n")}</span>`;
}
