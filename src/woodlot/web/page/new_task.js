// Handing an agent a task.

import { report } from "./actions.js";
import { get, post } from "./api.js";
import { textForm } from "./dialogs.js";
import { fill, folderOf, go, h } from "./dom.js";

/** @import { View } from "./types.js" */

/** @returns {Promise<View>} */
export async function newTaskView() {
  /** @type {{repo: string, agents: string[], hosts: string[]}[]} */
  const known = await get("repositories");
  const title = "New task";
  if (!known.length) {
    const why = h(
      "p",
      "empty",
      "woodlot knows no repository yet. Start ",
      h("code", "", "woodlot web"),
      " again, from inside one.",
    );
    return { title, element: h("div", "page narrow", h("h1", "", title), why) };
  }
  /** @param {string} path */
  const shown = (path) =>
    known.filter((other) => folderOf(other.repo) === folderOf(path)).length > 1 ? path : folderOf(path);
  const repo = h(
    "select",
    { onchange: offerAgents },
    known.map((one) =>
      h("option", { value: one.repo, selected: one.repo === localStorage.getItem("repo") }, shown(one.repo)),
    ),
  );
  const agent = h("select");
  const { hosts } = known[0];
  const host = h(
    "select",
    {},
    h("option", "", "This machine"),
    hosts.map((one) => h("option", "", one)),
    h("option", { value: "auto" }, "The one with most room"),
  );
  const plain = { autocapitalize: "none", spellcheck: "false" };
  const name = h("input", { ...plain, placeholder: "Made from the task" });
  const after = h("input", { ...plain, placeholder: "Features that must land first" });
  const attempts = h("input", { type: "number", min: 1, max: 20, value: 1 });
  const phased = h("input", { type: "checkbox" });

  function offerAgents() {
    const agents = known[repo.selectedIndex].agents;
    fill(
      agent,
      (agents.length ? agents : ["claude"]).map((one) => h("option", "", one)),
    );
  }

  /** @param {string} text */
  async function save(text) {
    const order = {
      repo: repo.value,
      text,
      name: name.value.trim(),
      agent: agent.value,
      host: host.selectedIndex ? host.value : "",
      mode: phased.checked ? "phased" : "slfg",
    };
    const more = {
      after: after.value.split(/[\s,]+/).filter(Boolean),
      attempts: attempts.valueAsNumber > 1 ? attempts.value : "",
    };
    for (const result of [await post("spawn", { ...order, ...more })].flat()) report(result);
    localStorage.setItem("repo", repo.value);
  }

  offerAgents();
  /**
   * @param {string} label
   * @param {HTMLElement} control
   */
  const field = (label, control) => h("label", "field", label, control);
  const form = textForm({
    key: "task",
    label: "What should the agent do?",
    action: "Start",
    save,
    done: () => form.isConnected && go("/"),
  });
  const task = /** @type {HTMLTextAreaElement} */ (form.firstElementChild);
  Object.assign(task, { rows: 6, autofocus: true, placeholder: "What should the agent do? Or #12, for an issue" });
  task.after(
    h(
      "div",
      "fields",
      field("Repository", repo),
      field("Agent", agent),
      hosts.length > 0 && field("Host", host),
      field("Name", name),
      field("After", after),
      field("Attempts", attempts),
      h("label", "tick", phased, "Plan first, and wait for me"),
    ),
  );
  return { title, element: h("div", "page narrow stack", h("h1", "", title), form) };
}
