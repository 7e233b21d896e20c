// The form that gives an agent a new task. The whole of it is one draft.

import { useState } from "preact/hooks";
import { showResults } from "../actions/actions.js";
import { asApiError } from "../core/api.js";
import { draftErrors, drafts, draftsOnTheirWay, sendDraft } from "../core/drafts.js";
import { firstLine, folderName } from "../core/format.js";
import { useLive } from "../core/live.js";
import { visit } from "../core/navigation.js";
import { html } from "../core/render.js";
import { useScreen } from "../core/screen.js";
import { preferences } from "../core/storage.js";
import { Button, Loading, Tick } from "../widgets/controls.js";
import { Failure, NotAvailable, showFailure } from "../widgets/failure.js";
import { SendKeyNote, SetAside, TextBox } from "../widgets/text_form.js";
import { showInInbox } from "./inbox.js";

/** @typedef {{repo: string, agents: string[], hosts: string[]}} Repository */
/**
 * @typedef {object} Task
 * @property {string} text
 * @property {string} repo
 * @property {string} agent
 * @property {string} host
 * @property {string} name
 * @property {string} after
 * @property {string} attempts
 * @property {boolean} plansFirst
 * @property {string[]} also
 */

const TITLE = "New task";
const DRAFT_KEY = "new task";
const MAX_ATTEMPTS = 20;
const BLANK = { text: "", agent: "", host: "", name: "", after: "", attempts: "1", plansFirst: false, also: [] };

export function NewTaskScreen() {
  const { value: repositories, error } = useLive("repositories", {});
  useScreen({ title: TITLE, isLoaded: Boolean(repositories ?? error) });
  if (error) return html`<${NotAvailable} error=${error} />`;
  if (!repositories) return html`<${Loading} />`;

  const noRepository = html`
    <p class="empty">woodlot knows no repository yet. Start <code>woodlot web</code> again, from inside one.</p>`;
  return html`
    <div class="page narrow stack">
      <h1>${TITLE}</h1>
      ${repositories.length ? html`<${TaskForm} repositories=${repositories} />` : noRepository}
    </div>`;
}

/**
 * Return what the form holds. A choice that is no longer on offer gives way to the default.
 * @param {Repository[]} repositories
 * @returns {[Task, Repository]}
 */
function currentTask(repositories) {
  /** @type {Task} */
  const task = { ...BLANK, repo: preferences.get("repo"), ...drafts.get(DRAFT_KEY) };
  const repository = repositories.find(({ repo }) => repo === task.repo) ?? repositories[0];
  const agent = repository.agents.includes(task.agent) ? task.agent : (repository.agents[0] ?? "claude");
  const also = task.also.filter((repo) => repo !== repository.repo);
  return [{ ...task, repo: repository.repo, agent, also }, repository];
}

/**
 * Return why a task cannot be started, or "".
 * @param {Task} task
 */
function problemWith({ text, attempts }) {
  if (!text.trim()) return "Say what the agent should do.";
  const isValidCount = /^\d+$/.test(attempts) && Number(attempts) >= 1 && Number(attempts) <= MAX_ATTEMPTS;
  return isValidCount ? "" : `Attempts must be a number from 1 to ${MAX_ATTEMPTS}.`;
}

/**
 * Start a task. Then go to its card, unless the person has begun another or gone elsewhere meanwhile.
 * @param {Task} task
 */
async function start(task) {
  const body = {
    repo: task.repo,
    text: task.text,
    name: task.name.trim(),
    agent: task.agent,
    host: task.host,
    mode: task.plansFirst ? "phased" : "slfg",
    after: task.after.split(/[\s,]+/).filter(Boolean),
    attempts: Number(task.attempts) > 1 ? task.attempts : "",
    also: task.also.length ? task.also : null,
  };
  const startingVisit = visit.number;
  preferences.set("repo", task.repo);
  try {
    const reply = await sendDraft(DRAFT_KEY, task, "spawn", body);
    showResults(reply);
    if (visit.number === startingVisit && !drafts.get(DRAFT_KEY)) showInInbox([reply].flat()[0].address);
  } catch (error) {
    const failure = asApiError(error);
    if (visit.number !== startingVisit) showFailure(failure, "The task did not start, and is back in its form");
  }
}

/** @param {{repositories: Repository[]}} props */
function TaskForm({ repositories }) {
  const [hasTried, setTried] = useState(false);
  const [task, repository] = currentTask(repositories);
  const starting = draftsOnTheirWay(DRAFT_KEY);

  /** @param {Partial<Task>} changed */
  const change = (changed) => drafts.set(DRAFT_KEY, { ...task, ...changed });

  /**
   * Return the attributes that tie a control to one of the task's texts.
   * @param {"repo" | "agent" | "host" | "name" | "after" | "attempts"} field
   */
  const tiedTo = (field) => ({
    value: task[field],
    "data-key": field,
    onInput: (/** @type {{currentTarget: HTMLInputElement}} */ event) => change({ [field]: event.currentTarget.value }),
  });

  function submit() {
    const isSecondPress = starting.length > 0 && !drafts.get(DRAFT_KEY);
    const problem = problemWith(task);
    setTried(Boolean(problem) && !isSecondPress);
    if (!problem) start(task); // not awaited, so that the next task can be written and started meanwhile
  }

  /** @param {KeyboardEvent} event */
  function onKeyDown(event) {
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey) && !event.defaultPrevented) submit();
  }

  const repositoryOptions = repositories.map(
    ({ repo }) => html`<option value=${repo}>${labelOf(repo, repositories)}</option>`,
  );
  const hostMenu = html`
    <label class="field">Host
      <select ...${tiedTo("host")}>
        <option value="">This machine</option>
        ${repository.hosts.map((host) => html`<option>${host}</option>`)}
        <option value="auto">The one with most room</option>
      </select>
    </label>`;
  const noAutocorrect = { autocapitalize: "none", spellcheck: false };
  return html`
    <div class="stack form" onKeyDown=${onKeyDown}>
      ${starting.map(({ draft }) => html`<p class="banner busy" role="status">Starting: ${firstLine(draft.text)}</p>`)}
      <${SetAside} draftKey=${DRAFT_KEY} onDone=${showResults} />
      <${TextBox} aria-label="What should the agent do?" placeholder="What should the agent do? Or #12, for an issue"
        rows="6" autofocus data-key=${DRAFT_KEY} value=${task.text} onSend=${submit}
        onText=${(/** @type {string} */ text) => change({ text })} />
      <div class="fields">
        <label class="field">Repository<select ...${tiedTo("repo")}>${repositoryOptions}</select></label>
        <label class="field">Agent
          <select ...${tiedTo("agent")}>
            ${[...new Set([...repository.agents, task.agent])].map((agent) => html`<option>${agent}</option>`)}
          </select>
        </label>
        ${repository.hosts.length > 0 && hostMenu}
        <label class="field">Name<input placeholder="Made from the task" ...${noAutocorrect} ...${tiedTo("name")} /></label>
        <label class="field">After
          <input placeholder="Features that must land first" ...${noAutocorrect} ...${tiedTo("after")} />
        </label>
        <label class="field">Attempts<input inputmode="numeric" ...${tiedTo("attempts")} /></label>
        <${Tick} checked=${task.plansFirst} onChange=${() => change({ plansFirst: !task.plansFirst })}>
          Plan first, and wait for me
        <//>
        <${OtherRepositories} task=${task} repositories=${repositories} change=${change} />
      </div>
      ${hasTried && problemWith(task) && html`<p class="bad" role="alert">${problemWith(task)}</p>`}
      <${Failure} error=${draftErrors.get(DRAFT_KEY)} />
      <div class="buttons end"><${SendKeyNote} /><${Button} class="primary" onPress=${submit}>Start<//></div>
    </div>`;
}

/**
 * A tick box for each other repository that the task may span.
 * @param {{task: Task, repositories: Repository[], change: (changed: Partial<Task>) => void}} props
 */
function OtherRepositories({ task, repositories, change }) {
  const others = repositories.map(({ repo }) => repo).filter((repo) => repo !== task.repo);
  if (!others.length) return null;

  const boxes = others.map((repo) => {
    const rest = task.also.filter((other) => other !== repo);
    const onChange = (/** @type {boolean} */ isTicked) => change({ also: isTicked ? [...rest, repo] : rest });
    return html`<${Tick} checked=${task.also.includes(repo)} onChange=${onChange}>${labelOf(repo, repositories)}<//>`;
  });
  return html`<fieldset class="also"><legend>Also in</legend>${boxes}</fieldset>`;
}

/**
 * Return the name of a repository's folder, or its whole path if another has that name too.
 * @param {string} repo
 * @param {Repository[]} repositories
 */
function labelOf(repo, repositories) {
  const namesakes = repositories.filter((other) => folderName(other.repo) === folderName(repo));
  return namesakes.length > 1 ? repo : folderName(repo);
}
