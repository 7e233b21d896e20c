// The view with the form that gives an agent a new task.

import { showResult } from "./actions.js";
import { get, post } from "./api.js";
import { textForm } from "./dialogs.js";
import { folderName, h, navigate, setChildren } from "./dom.js";

/** @import { View } from "./types.js" */
/** @typedef {{repo: string, agents: string[], hosts: string[]}} Repository */

const TITLE = "New task";

/**
 * Return the form for a new task or, if woodlot knows no repository, a view that says so.
 * @returns {Promise<View>}
 */
export async function newTaskView() {
  /** @type {Repository[]} */
  const repositories = await get("repositories");
  if (!repositories.length) return noRepositoryView();

  const { hosts } = repositories[0];
  const repo = h("select", { onchange: fitToRepository }, repositoryOptions(repositories));
  const agent = h("select");
  const host = h(
    "select",
    {},
    h("option", "", "This machine"),
    hosts.map((hostName) => h("option", "", hostName)),
    h("option", { value: "auto" }, "The one with most room"),
  );
  const noAutocorrect = { autocapitalize: "none", spellcheck: "false" };
  const name = h("input", { ...noAutocorrect, placeholder: "Made from the task" });
  const after = h("input", { ...noAutocorrect, placeholder: "Features that must land first" });
  const attempts = h("input", { type: "number", min: 1, max: 20, value: 1 });
  const phased = h("input", { type: "checkbox" });
  const also = h("fieldset", "also");

  /** Offer the selected repository's agents, and the other repositories to work in too. */
  function fitToRepository() {
    const { agents } = repositories[repo.selectedIndex];
    const names = agents.length ? agents : ["claude"];
    const options = names.map((agentName) => h("option", "", agentName));
    setChildren(agent, options);

    const others = repositories.filter((other) => other.repo !== repo.value);
    const boxes = others.map((other) =>
      h(
        "label",
        "tick",
        h("input", { type: "checkbox", value: other.repo }),
        repositoryLabel(other.repo, repositories),
      ),
    );
    setChildren(also, h("legend", "", "Also in"), boxes);
  }

  /**
   * Spawn the task with the form's settings, and remember its repository for next time.
   * @param {string} text
   */
  async function spawn(text) {
    const others = [...also.querySelectorAll("input")].filter((box) => box.checked).map((box) => box.value);
    const reply = await post("spawn", {
      repo: repo.value,
      text,
      name: name.value.trim(),
      agent: agent.value,
      host: host.selectedIndex ? host.value : "",
      mode: phased.checked ? "phased" : "slfg",
      after: after.value.split(/[\s,]+/).filter(Boolean),
      also: others.length ? others : null,
      attempts: attempts.valueAsNumber > 1 ? attempts.value : "",
    });
    const results = Array.isArray(reply) ? reply : [reply];
    for (const result of results) showResult(result);
    localStorage.setItem("repo", repo.value);
  }

  fitToRepository();
  const form = textForm({
    key: "task",
    label: "What should the agent do?",
    action: "Start",
    save: spawn,
    done: () => {
      if (form.isConnected) navigate("/"); // unless the person has gone elsewhere meanwhile
    },
  });

  const task = /** @type {HTMLTextAreaElement} */ (form.firstElementChild);
  task.rows = 6;
  task.autofocus = true;
  task.placeholder = "What should the agent do? Or #12, for an issue";
  const fields = h(
    "div",
    "fields",
    labelled("Repository", repo),
    labelled("Agent", agent),
    hosts.length > 0 && labelled("Host", host),
    labelled("Name", name),
    labelled("After", after),
    labelled("Attempts", attempts),
    h("label", "tick", phased, "Plan first, and wait for me"),
    repositories.length > 1 && also,
  );
  task.after(fields);
  return { title: TITLE, element: h("div", "page narrow stack", h("h1", "", TITLE), form) };
}

/**
 * Return the view that says how to make a repository known to woodlot.
 * @returns {View}
 */
function noRepositoryView() {
  const message = h(
    "p",
    "empty",
    "woodlot knows no repository yet. Start ",
    h("code", "", "woodlot web"),
    " again, from inside one.",
  );
  return { title: TITLE, element: h("div", "page narrow", h("h1", "", TITLE), message) };
}

/**
 * Return an option for each repository, with the one that was used last selected.
 * @param {Repository[]} repositories
 */
function repositoryOptions(repositories) {
  const lastUsed = localStorage.getItem("repo");
  return repositories.map(({ repo }) =>
    h("option", { value: repo, selected: repo === lastUsed }, repositoryLabel(repo, repositories)),
  );
}

/**
 * Return the name of a repository's folder, or its whole path if another has that name too.
 * @param {string} repo
 * @param {Repository[]} repositories
 */
function repositoryLabel(repo, repositories) {
  const namesakes = repositories.filter((other) => folderName(other.repo) === folderName(repo));
  return namesakes.length > 1 ? repo : folderName(repo);
}

/**
 * Return a form's control inside its label.
 * @param {string} label
 * @param {HTMLElement} control
 */
function labelled(label, control) {
  return h("label", "field", label, control);
}
