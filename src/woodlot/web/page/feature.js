// The view of one feature: its task, its state, and what its agent is doing.

import { actionButtons, actionKeys, runAction } from "./actions.js";
import { get } from "./api.js";
import { confirm, errorElement } from "./dialogs.js";
import { button, externalLink, folderName, h, setChildren, timeAgo, viewUrl } from "./dom.js";
import { statePill } from "./inbox.js";
import { questionSlot } from "./question.js";

/** @import { Feature, PullRequest, Snapshot, View } from "./types.js" */

const REFRESH_INTERVAL = 1000; // ms
const TABS = ["Task", "Screen", "Log", "History"];

/**
 * Return the view of the named feature.
 * @param {URLSearchParams} query
 * @returns {Promise<View>}
 */
export async function featureView(query) {
  const name = query.get("name") ?? "";
  /** @type {Feature} */
  let feature = await get("show", { name });
  const defaultTab = feature.verbs.includes("attach") ? "Screen" : "Task";
  let tab = TABS.find((title) => title === query.get("tab")) ?? defaultTab;

  const head = h("div", "stack");
  const question = questionSlot(name);
  const progress = h("p", { class: "progress", role: "status" });
  const tabs = h("nav", { class: "tabs", "aria-label": "Parts" });
  const panel = h("div");
  let lastRow = ""; // the feature's row in the last snapshot, as JSON
  let panelTab = ""; // the tab that the panel shows
  let panelText = "";

  /** Redraw everything above the panel. */
  function draw() {
    setChildren(head, heading(feature), featureButtons(feature));
    question.show(feature.question);
    const titles = feature.worktreePath ? TABS : TABS.slice(0, 1);
    const tabButtons = titles.map((title) =>
      button(title, () => selectTab(title), { "aria-current": title === tab && "page" }),
    );
    setChildren(tabs, tabButtons);
  }

  /**
   * Show this tab, and note it in the URL.
   * @param {string} title
   */
  function selectTab(title) {
    tab = title;
    history.replaceState(null, "", viewUrl("feature", { name, tab }));
    draw();
    return refreshPanel();
  }

  /** Fetch the selected tab's content, and show it if it has changed. */
  async function refreshPanel() {
    const requestedTab = tab;
    let content;
    try {
      content = await fetchTabContent(requestedTab, name);
    } catch (error) {
      if (panelTab === requestedTab) return; // a failed refresh leaves what is there
      content = errorElement(error);
    }

    const isSameTab = panelTab === requestedTab;
    const text = content.textContent ?? "";
    if (requestedTab !== tab || (isSameTab && panelText === text)) return;
    panelTab = requestedTab;
    panelText = text;
    replacePanelContent(panel, content, isSameTab);
  }

  /**
   * Show the latest progress, and fetch the feature again if its row has changed.
   * @param {Snapshot} snapshot
   */
  async function onSnapshot(snapshot) {
    progress.textContent = snapshot.progress[name] ?? "";
    const row = JSON.stringify(snapshot.rows.find(({ address }) => address === feature.address) ?? null);
    if (row === lastRow) return;
    lastRow = row;

    const latest = await get("show", { name }).catch(() => null);
    if (row !== lastRow) return; // a newer snapshot has arrived meanwhile
    if (latest) feature = latest;
    else lastRow = ""; // so that the next snapshot tries again
    draw();
    await refreshPanel();
  }

  draw();
  refreshPanel(); // not awaited, as the panel can only scroll to its end once it is on the page
  const timer = setInterval(() => {
    if (!document.hidden && tab !== "Task") refreshPanel();
  }, REFRESH_INTERVAL);

  const keys = actionKeys(() => feature);
  for (const [index, title] of TABS.entries()) keys[index + 1] = [title, () => selectTab(title)];

  const element = h("div", "page stack loose", head, progress, question.element, h("div", "stack", tabs, panel));
  return { title: name, element, keys, onSnapshot, leave: () => clearInterval(timer) };
}

/**
 * Put new content in the panel. Terminal output is scrolled to its end, unless the reader had scrolled up in that tab.
 * @param {HTMLElement} panel
 * @param {HTMLElement} content
 * @param {boolean} isSameTab
 */
function replacePanelContent(panel, content, isSameTab) {
  const previous = panel.querySelector("pre");
  const left = previous?.scrollLeft ?? 0;
  const top = previous?.scrollTop ?? 0;
  const wasScrolledUp = previous !== null && top + previous.clientHeight < previous.scrollHeight - 4;

  setChildren(panel, content);
  if (content instanceof HTMLPreElement) {
    content.scrollTo(left, isSameTab && wasScrolledUp ? top : content.scrollHeight);
  }
}

/**
 * Return the facts about a feature's part in one repository.
 * @param {{name: string, branch?: string, target?: string, landedCommit: string | null, pr?: PullRequest | null}} part
 */
function repositoryFacts({ name, branch, target, landedCommit, pr }) {
  /** @type {(string | HTMLElement)[]} */
  const facts = [name];
  if (branch) facts.push(`${branch} → ${target}`);
  if (landedCommit) facts.push(`landed as ${landedCommit.slice(0, 10)}`);
  if (pr) facts.push(externalLink(pr.url, `Pull request #${pr.number}, CI ${pr.ciStatus}`));
  return facts;
}

/**
 * Return the elements at the top of the view: the feature's name, its facts, and what it is waiting for.
 * @param {Feature} feature
 */
function heading(feature) {
  const { agent, tokens } = feature;
  const repositories = feature.repositories ?? [{ ...feature, name: folderName(feature.repo) }];
  const facts = repositories.flatMap(repositoryFacts);
  if (feature.host) facts.push(`on ${feature.host}`);
  if (agent) facts.push(`${agent.kind}${agent.confined ? ", confined" : ", not confined"}`);
  if (tokens) facts.push(`${tokens.total.toLocaleString("en")} tokens`);
  if (feature.devUrl) facts.push(externalLink(feature.devUrl));
  const items = facts.filter(Boolean).map((fact) => h("li", "", fact));

  const showsReason = feature.reason && !feature.question;
  return [
    h("div", "title", h("h1", "", feature.address), statePill(feature)),
    h("p", "summary", feature.description.split("\n")[0]),
    h("ul", "facts", items),
    showsReason && h("p", `banner ${feature.needsPerson ? "warning" : ""}`, feature.reason),
    feature.report && h("p", "card prose", feature.report),
    ...feature.refusedWrites.map(refusedWriteBanner),
  ];
}

/**
 * Return a banner about a write that the sandbox refused, with the setting that would allow it.
 * @param {Feature["refusedWrites"][number]} refusal
 */
function refusedWriteBanner({ path, allow, allowIn, createFirst }) {
  const lead = createFirst ? " To allow it, create it and put " : " To allow it, put ";
  const advice = allow && [lead, h("code", "", allow), ` in ${allowIn}.`];
  return h("p", "banner", `The sandbox refused a write to ${path}.`, advice);
}

/**
 * Return the feature's row of buttons. After a failed step, one of them goes past that.
 * @param {Feature} feature
 */
function featureButtons(feature) {
  const name = feature.address;
  const goPastFailure = async () => {
    const confirmed = await confirm(`Go past the failed step of ${name}? The review will say so.`, "Go on");
    if (confirmed) await runAction("advance", { name, anyway: true });
  };
  const hasFailed = ["step", "checks"].includes(feature.block?.need ?? "");
  return h("div", "buttons", actionButtons(feature), hasFailed && button("Go on anyway", goPastFailure));
}

/**
 * Fetch what a tab shows about the named feature, and return it as an element.
 * @param {string} tab
 * @param {string} name
 */
async function fetchTabContent(tab, name) {
  if (tab === "Task") return taskElement(await get("task", { name }));
  if (tab === "History") return historyElement(await get("history", { name }));
  if (tab === "Log") {
    const { log } = await get("log", { name });
    return terminalElement(tab, log, "No script has run.");
  }
  const { text } = await get("screen", { name });
  return terminalElement(tab, compactScreen(text), "There is no screen to show.");
}

/**
 * Return an element with a feature's task, and its plan if it has one.
 * @param {{task: string, plan: string}} texts
 */
function taskElement({ task, plan }) {
  const taskCard = task ? h("p", "card prose", task) : h("p", "empty small", "It was given no task.");
  return h("div", "stack", taskCard, plan && [h("h2", "", "Plan"), h("p", "card prose", plan)]);
}

/**
 * Return a list of a feature's history, newest first.
 * @param {{ts: string, action: string, actor: {kind: string, name: string, via: string}, anyway?: boolean}[]} entries
 */
function historyElement(entries) {
  const items = entries.map(({ ts, action, actor, anyway }) =>
    h(
      "li",
      "",
      h("strong", "", action, anyway && " anyway"),
      ` by ${actor.name}, through ${actor.via}`,
      h("time", { datetime: ts, class: "muted when" }, timeAgo(ts)),
    ),
  );
  return h("ol", "history card", items.reverse());
}

/**
 * Return a scrolling box with a program's output, or `emptyText` if there is none.
 * @param {string} label
 * @param {string} text
 * @param {string} emptyText
 */
function terminalElement(label, text, emptyText) {
  if (!text) return h("p", "empty small", emptyText);
  return h("pre", { class: "terminal", tabindex: 0, "aria-label": label }, text);
}

/**
 * Shorten a terminal's runs of blank lines and its horizontal rules, which would fill a phone's screen.
 * @param {string} screen
 */
const compactScreen = (screen) => screen.replace(/\n{3,}/g, "\n\n").replace(/─{40,}/g, "─".repeat(40));
