// One feature: its task, its state, and what its agent is doing.

import { act, actionButtons, actionKeys } from "./actions.js";
import { get } from "./api.js";
import { confirm, explained } from "./dialogs.js";
import { address, ago, button, fill, folderOf, h, outward } from "./dom.js";
import { statePill } from "./inbox.js";
import { questionSlot } from "./question.js";

/** @import { Feature, View } from "./types.js" */

const REFRESH = 1000; // ms
const TABS = ["Task", "Screen", "Log", "History"];

/**
 * @param {URLSearchParams} query
 * @returns {Promise<View>}
 */
export async function featureView(query) {
  const name = query.get("name") ?? "";
  /** @type {Feature} */
  let feature = await get("show", { name });
  let tab = TABS.find((known) => known === query.get("tab")) ?? (feature.verbs.includes("attach") ? "Screen" : "Task");
  const [head, asking, progress] = [
    h("div", "stack"),
    questionSlot(name),
    h("p", { class: "progress", role: "status" }),
  ];
  const [tabs, panel] = [h("nav", { class: "tabs", "aria-label": "Parts" }), h("div")];
  let [seen, shown] = ["", ""];

  function draw() {
    fill(head, heading(feature), buttons(feature));
    asking.show(feature.question);
    const offered = feature.worktreePath ? TABS : TABS.slice(0, 1);
    fill(
      tabs,
      offered.map((title) => button(title, () => choose(title), { "aria-current": title === tab && "page" })),
    );
  }

  /** @param {string} title */
  function choose(title) {
    tab = title;
    history.replaceState(null, "", address("feature", { name, tab }));
    draw();
    return refreshPanel();
  }

  async function refreshPanel() {
    const wanted = tab;
    const content = await contentOf(wanted, name).catch((error) =>
      shown.startsWith(wanted) ? null : explained(error),
    );
    if (!content || wanted !== tab || shown === wanted + content.textContent) return;
    const before = panel.querySelector("pre");
    const reading =
      shown.startsWith(wanted) && before && before.scrollTop + before.clientHeight < before.scrollHeight - 4;
    const [top, left] = [before?.scrollTop, before?.scrollLeft];
    shown = wanted + content.textContent;
    fill(panel, content);
    if (content instanceof HTMLPreElement)
      content.scrollTo(left ?? 0, reading && top !== undefined ? top : content.scrollHeight);
  }

  draw();
  refreshPanel(); // not awaited, as the panel can only scroll to its end once it is on the page
  const timer = setInterval(() => document.hidden || tab === "Task" || refreshPanel(), REFRESH);
  return {
    title: name,
    element: h("div", "page stack loose", head, progress, asking.element, h("div", "stack", tabs, panel)),
    keys: {
      ...actionKeys(() => feature),
      ...Object.fromEntries(TABS.map((title, at) => [at + 1, [title, () => choose(title)]])),
    },
    async hear(news) {
      progress.textContent = news.progress[name] ?? "";
      const now = JSON.stringify(news.rows.find((row) => row.address === feature.address) ?? null);
      if (now === seen) return;
      seen = now;
      const latest = await get("show", { name }).catch(() => null);
      if (now !== seen) return;
      if (!latest) seen = ""; // so that the next news tries again
      feature = latest ?? feature;
      draw();
      await refreshPanel();
    },
    leave: () => clearInterval(timer),
  };
}

/** @param {Feature} feature */
function heading(feature) {
  const { agent, pr, tokens } = feature;
  const facts = [
    folderOf(feature.repo),
    feature.host && `on ${feature.host}`,
    feature.branch && `${feature.branch} → ${feature.target}`,
    agent && `${agent.kind}${agent.confined ? ", confined" : ", not confined"}`,
    tokens && `${tokens.total.toLocaleString("en")} tokens`,
    pr && outward(pr.url, `Pull request #${pr.number}, CI ${pr.ciStatus}`),
    feature.devUrl && outward(feature.devUrl),
  ];
  return [
    h("div", "title", h("h1", "", feature.address), statePill(feature)),
    h("p", "summary", feature.description.split("\n")[0]),
    h(
      "ul",
      "facts",
      facts.map((fact) => fact && h("li", "", fact)),
    ),
    feature.reason && !feature.question && h("p", `banner ${feature.needsPerson ? "warning" : ""}`, feature.reason),
    ...feature.refusedWrites.map(refusedWrite),
  ];
}

/** @param {Feature["refusedWrites"][number]} refusal */
function refusedWrite({ path, allow, allowIn }) {
  const advice = allow && [" To allow it, put ", h("code", "", allow), ` in ${allowIn}.`];
  return h("p", "banner", `The sandbox refused a write to ${path}.`, advice);
}

/** @param {Feature} feature */
function buttons(feature) {
  const name = feature.address;
  const goPast = async () =>
    (await confirm(`Go past the failed step of ${name}? The review will say so.`, "Go on")) &&
    act("advance", { name, anyway: true });
  const failed = ["step", "checks"].includes(feature.block?.need ?? "");
  return h("div", "buttons", actionButtons(feature), failed && button("Go on anyway", goPast));
}

/**
 * @param {string} tab
 * @param {string} name
 */
async function contentOf(tab, name) {
  if (tab === "Task") {
    const { task, plan } = await get("task", { name });
    return h(
      "div",
      "stack",
      task ? h("p", "card prose", task) : h("p", "empty small", "It was given no task."),
      plan && [h("h2", "", "Plan"), h("p", "card prose", plan)],
    );
  }
  if (tab === "History") {
    /** @type {{ts: string, action: string, actor: {kind: string, name: string, via: string}, anyway?: boolean}[]} */
    const deeds = await get("history", { name });
    const items = deeds.map(({ ts, action, actor, anyway }) =>
      h(
        "li",
        "",
        h("strong", "", action, anyway && " anyway"),
        ` by ${actor.name}, through ${actor.via}`,
        h("time", { datetime: ts, class: "muted when" }, ago(ts)),
      ),
    );
    return h("ol", "history card", items.reverse());
  }
  const text = tab === "Log" ? (await get("log", { name })).log : compact((await get("screen", { name })).text);
  return text
    ? h("pre", { class: "terminal", tabindex: 0, "aria-label": tab }, text)
    : h("p", "empty small", tab === "Log" ? "No script has run." : "There is no screen to show.");
}

/**
 * A terminal's blank lines and its rules, which wrap, would fill a phone.
 * @param {string} screen
 */
const compact = (screen) => screen.replace(/\n{3,}/g, "\n\n").replace(/─{40,}/g, "─".repeat(40));
