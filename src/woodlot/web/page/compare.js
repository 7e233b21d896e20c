// The view that shows the attempts at one task side by side, and the diff between two of them.

import { actionButtons } from "./actions.js";
import { get } from "./api.js";
import { DiffView } from "./diff.js";
import {
  counted,
  definitionList,
  diffSize,
  duration,
  escapeInvisible,
  h,
  navigate,
  setChildren,
  viewUrl,
} from "./dom.js";
import { statePill } from "./inbox.js";

/** @import { Feature, FileChange, Snapshot, View } from "./types.js" */

const MAX_FILES = 12;

/**
 * Return the view of all attempts at the named feature's task.
 * @param {URLSearchParams} query
 * @returns {Promise<View>}
 */
export async function compareView(query) {
  const name = query.get("name") ?? "";
  /** @type {Feature[]} */
  const attempts = await get("compare", { name });
  const title = `Attempts at ${attempts[0]?.attemptOf ?? name}`;
  const cards = h("ul", "attempts", attempts.map(attemptCard));

  const started = attempts.filter((attempt) => attempt.worktreePath).map((attempt) => attempt.address);
  const canDiff = started.length > 1;
  const from = attemptMenu("from", started[0]);
  const to = attemptMenu("to", started[1]);
  const diff = new DiffView();
  let shownTrees = "";
  let lastRows = "";

  /**
   * Return the menu that chooses the attempt at one end of the diff.
   * @param {"from" | "to"} end
   * @param {string} fallback selected unless the URL names another
   */
  function attemptMenu(end, fallback) {
    const selected = started.find((address) => address === query.get(end)) ?? fallback;
    const options = started.map((address) => h("option", { selected: address === selected }, address));
    return h("select", { "aria-label": `Diff ${end}`, onchange: openSelectedPair }, options);
  }

  function openSelectedPair() {
    navigate(viewUrl("compare", { name, from: from.value, to: to.value }));
  }

  /** Show the diff between the two selected attempts, unless that is already shown. */
  async function drawDiff() {
    if (!canDiff) return;
    const { base, tree } = await get("compare", { name: from.value, other: to.value });
    if (shownTrees === base + tree) return;

    const range = { name: to.value, old: base, new: tree, ignoreWhitespace: false };
    diff.show(range, await get("files", range), "These two are the same.");
    shownTrees = base + tree;
  }

  /**
   * Redraw the diff and the cards if an attempt has changed since the last snapshot.
   * @param {Snapshot} snapshot
   */
  async function onSnapshot(snapshot) {
    const rows = snapshot.rows.filter((row) => attempts.some((attempt) => attempt.address === row.address));
    const previousRows = lastRows;
    lastRows = JSON.stringify(rows);
    if (!previousRows || previousRows === lastRows) return;

    try {
      await drawDiff();
    } catch {
      setChildren(diff.element, h("p", "empty", "These two can no longer be compared."));
      shownTrees = "";
    }
    const latest = await get("compare", { name }).catch(() => attempts);
    setChildren(cards, latest.map(attemptCard));
  }

  await drawDiff();
  const element = h(
    "div",
    "page wide stack loose",
    h("h1", "", title),
    h("p", "summary", attempts[0]?.description.split("\n")[0]),
    cards,
    canDiff && [h("div", "title", h("h2", "", "From"), from, h("h2", "", "to"), to), diff.element],
  );
  return { title, element, keys: diff.keys(), onSnapshot, leave: () => diff.close() };
}

/**
 * Return the card with one attempt's facts and actions.
 * @param {Feature} feature
 */
function attemptCard(feature) {
  const { attempt, review, tokens } = feature;
  const facts = definitionList("overview", {
    Agent: feature.agent?.kind,
    Checks: review && h("span", checkTone(review.passed), review.summary),
    Size: attempt && h("span", "", `${counted(attempt.files.length, "file")} `, diffSize(attempt.files)),
    Files: attempt && pathList(attempt.files),
    Time: attempt && attempt.seconds !== null && duration(attempt.seconds),
    Tokens: tokens?.total.toLocaleString("en"),
    Said: attempt?.agentSaid && h("span", "prose", attempt.agentSaid),
  });
  const link = h("a", { href: viewUrl("feature", { name: feature.address }), class: "name" }, feature.address);
  const buttons = h("div", "buttons", actionButtons(feature, ["review", "pick", "advance"]));
  return h("li", "card stack", h("div", "title", link, statePill(feature)), facts, buttons);
}

/**
 * Return the class that colours the result of a check.
 * @param {boolean | null} passed
 */
function checkTone(passed) {
  if (passed) return "good";
  return passed === false ? "bad" : "";
}

/**
 * Return an element with the paths of the first files, or null if there are none.
 * @param {FileChange[]} files
 */
function pathList(files) {
  if (!files.length) return null;
  const lines = files.slice(0, MAX_FILES).map((file) => escapeInvisible(file.path));
  if (files.length > MAX_FILES) lines.push("…");
  return h("span", "paths", lines.join("\n"));
}
