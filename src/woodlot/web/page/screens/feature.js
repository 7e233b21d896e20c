// The screen of one feature: its task, its state, and what its agent is doing.

import { ActionButtons, actionKeys } from "../actions/actions.js";
import { DevServerButtons, toggleDevServer } from "../actions/dev_server.js";
import { allowIn, QuestionBox } from "../actions/question.js";
import { progressOf, rows } from "../core/fleet.js";
import { firstLine, folderName, timeAgo } from "../core/format.js";
import { useLive } from "../core/live.js";
import { queryValue, setQuery } from "../core/navigation.js";
import { html } from "../core/render.js";
import { useScreen } from "../core/screen.js";
import { ExternalLink, Loading, Output } from "../widgets/controls.js";
import { Failure, NotAvailable } from "../widgets/failure.js";
import { Markdown } from "../widgets/markdown.js";
import { Pills } from "../widgets/pills.js";
import { Words } from "../widgets/words.js";

/** @import { Feature, FeatureRepository, HistoryEntry } from "../types.js" */

const FEATURE_INTERVAL = 3000; // ms; for what no snapshot tells, such as its tokens and its dev server
const TAB_INTERVAL = 1500; // ms

/** @type {Record<string, {route: string, draw: (result: any) => unknown}>} */
const TABS = {
  Task: { route: "task", draw: drawTask },
  Screen: { route: "screen", draw: ({ text }) => drawOutput("Screen", compact(text), "There is no screen to show.") },
  Log: { route: "log", draw: ({ log }) => drawOutput("Log", log, "No script has run.") },
  History: { route: "history", draw: drawHistory },
};

/** @param {{name: string}} props */
export function FeatureScreen({ name }) {
  const watch = rows().find((row) => row.address === name);
  const { value, error } = useLive("feature", { name }, { watch, every: FEATURE_INTERVAL });
  /** @type {Feature | undefined} */
  const feature = value;
  // The snapshot's row is the more recent.
  const row = rows().find(({ id }) => id === feature?.row.id) ?? feature?.row;

  const keys = {
    ...actionKeys(() => row),
    attach: () => setQuery({ tab: "Screen" }),
    log: () => setQuery({ tab: "Log" }),
    dev: () => row && toggleDevServer(row, Boolean(feature?.devUrl)),
    yes: () => allowIn(document.body),
  };
  useScreen({ title: name, keys, isLoaded: Boolean(feature ?? error) });
  if (error) return html`<${NotAvailable} error=${error} />`;
  if (!feature || !row) return html`<${Loading} />`;

  const progress = progressOf(row.address);
  return html`
    <div class="page stack loose">
      <div class="stack">
        <div class="title">
          <h1>${row.address}</h1>
          <${Pills} row=${row} />
          ${row.agent === "stopped" && html`<span class="pill">agent stopped</span>`}
        </div>
        <p class="summary"><${Words} text=${firstLine(feature.description)} /></p>
        <${FactList} feature=${feature} />
        ${row.reason && !row.question && html`<p class="banner ${row.needsPerson ? "warning" : ""}"><${Words} text=${row.reason} /></p>`}
        ${feature.report && html`<div class="card"><${Markdown} text=${feature.report} /></div>`}
        ${(feature.refusedWrites ?? []).map(drawRefusedWrite)}
        <${ActionButtons} row=${row} />
        ${feature.devUrl && html`<${DevServerButtons} row=${row} />`}
        <p class="progress" role="status">${progress}</p>
      </div>
      ${row.question && html`<div class="card waiting"><${QuestionBox} row=${row} /></div>`}
      <${UnsentMessages} messages=${feature.unsentMessages ?? []} isHeld=${Boolean(row.question)} />
      <${Tabs} feature=${feature} />
    </div>`;
}

/**
 * Where a feature is, where it goes, and what works on it.
 * @param {{feature: Feature}} props
 */
function FactList({ feature }) {
  const { agent, tokens, host } = feature;
  const repositories = feature.repositories?.length
    ? feature.repositories
    : [{ ...feature, name: folderName(feature.repo) }];
  const facts = repositories.flatMap(repositoryFacts);
  if (host) facts.push(`on ${host}`);
  if (agent) {
    const unconfined = agent.ownSandbox === "used" ? "in its own sandbox" : "not confined";
    facts.push(feature.worktreePath ? `${agent.kind}, ${agent.confined ? "confined" : unconfined}` : agent.kind);
  }
  if (tokens) facts.push(`${tokens.total.toLocaleString("en")} tokens`);
  return html`<ul class="facts">${facts.map((fact) => html`<li>${fact}</li>`)}</ul>`;
}

/**
 * Return the facts about a feature's part in one repository.
 * @param {Partial<FeatureRepository>} part
 * @returns {unknown[]}
 */
function repositoryFacts({ name, branch, target, landedCommit, pr }) {
  /** @type {unknown[]} */
  const facts = [branch ? `${name}: ${branch} → ${target}` : name];
  if (landedCommit) facts.push(`landed as ${landedCommit.slice(0, 10)}`);
  if (pr) {
    const progress = pr.inMergeQueue ? "in the merge queue" : `CI ${pr.ciStatus}`;
    facts.push(html`<${ExternalLink} url=${pr.url}>Pull request #${pr.number}, ${progress}<//>`);
  }
  return facts;
}

/** @param {Feature["refusedWrites"][number]} refusal */
function drawRefusedWrite({ path, allow, allowIn, createFirst }) {
  const lead = createFirst ? "To allow it, create it and put" : "To allow it, put";
  const advice = allow && html` ${lead} <code>${allow}</code> in ${allowIn}.`;
  return html`<p class="banner">The sandbox refused a write to ${path}.${advice}</p>`;
}

/** @param {{messages: string[], isHeld: boolean}} props */
function UnsentMessages({ messages, isHeld }) {
  if (!messages.length) return null;
  return html`
    <section class="stack unsent">
      <h2>${isHeld ? "Held until you answer" : "Not yet delivered to the agent"}</h2>
      ${messages.map((message) => html`<div class="card"><${Markdown} text=${message} folds /></div>`)}
    </section>`;
}

/** @param {{feature: Feature}} props */
function Tabs({ feature }) {
  const titles = feature.worktreePath ? Object.keys(TABS) : ["Task"];
  const defaultTitle = feature.row.agent === "running" ? "Screen" : "Task";
  const selected = titles.find((title) => title === queryValue("tab")) ?? defaultTitle;
  // The tab is noted in the URL, so that it stays when the agent starts or stops.
  if (!queryValue("tab")) queueMicrotask(() => setQuery({ tab: selected }));

  const { route, draw } = TABS[selected];
  const { value, error } = useLive(route, { name: feature.address }, { every: TAB_INTERVAL });
  const buttons = titles.map(
    (title) => html`
      <button type="button" aria-current=${title === selected && "page"} onClick=${() => setQuery({ tab: title })}>
        ${title}
      </button>`,
  );
  return html`
    <div class="stack">
      <nav class="tabs" aria-label="Parts">${buttons}</nav>
      <div key=${selected} class="panel stack">${value && draw(value)}<${Failure} error=${error} /></div>
    </div>`;
}

/** @param {{task: string, plan: string}} texts */
function drawTask({ task, plan }) {
  return html`
    ${task ? html`<div class="card"><${Markdown} text=${task} /></div>` : html`<p class="empty small">It was given no task.</p>`}
    ${plan && html`<h2>Plan</h2><div class="card"><${Markdown} text=${plan} /></div>`}`;
}

/**
 * @param {string} label
 * @param {string} text
 * @param {string} emptyText
 */
function drawOutput(label, text, emptyText) {
  return text ? html`<${Output} label=${label} text=${text} />` : html`<p class="empty small">${emptyText}</p>`;
}

/**
 * Return a list of a feature's history, newest first.
 * @param {HistoryEntry[]} entries
 */
function drawHistory(entries) {
  const items = entries.map(
    ({ ts, action, actor, anyway, why, repository }) => html`
      <li>
        <span>
          <strong>${action}${anyway && " anyway"}</strong> by ${actor.name}, through ${actor.via}
          ${repository && `, in ${repository}`}
          ${why && html`<br /><span class="muted"><${Words} text=${firstLine(why)} /></span>`}
        </span>
        <time datetime=${ts} class="muted when">${timeAgo(ts)}</time>
      </li>`,
  );
  return html`<ol class="history card">${items.reverse()}</ol>`;
}

/**
 * Shorten a terminal's runs of blank lines and its horizontal rules, which would fill a phone's screen.
 * @param {string} screen
 */
const compact = (screen) => screen.replace(/\n{3,}/g, "\n\n").replace(/[─╌]{36,}/g, (rule) => rule.slice(0, 36));
