// Attempts at one task side by side, and the diff between two of them.

import { actionButtons } from "./actions.js";
import { get } from "./api.js";
import { DiffView } from "./diff.js";
import { address, counted, fill, go, h, revealed, size, span } from "./dom.js";
import { statePill } from "./inbox.js";

/** @import { Feature, View } from "./types.js" */

/**
 * @param {URLSearchParams} query
 * @returns {Promise<View>}
 */
export async function compareView(query) {
  const name = query.get("name") ?? "";
  /** @type {Feature[]} */
  const attempts = await get("compare", { name });
  const group = attempts[0]?.attemptOf ?? name;
  const columns = h("ul", "attempts", attempts.map(column));
  const started = attempts.filter((attempt) => attempt.worktreePath).map((attempt) => attempt.address);
  const [from, to] = ["from", "to"].map((end, at) => {
    const chosen = started.find((one) => one === query.get(end)) ?? started[at];
    return h(
      "select",
      { "aria-label": `Diff ${end}`, onchange: choose },
      started.map((one) => h("option", { selected: one === chosen }, one)),
    );
  });

  function choose() {
    go(address("compare", { name, from: from.value, to: to.value }));
  }

  const diff = new DiffView();
  let trees = "";
  async function drawDiff() {
    if (started.length < 2) return;
    const { base, tree } = await get("compare", { name: from.value, other: to.value });
    if (trees === base + tree) return;
    const between = { name: to.value, old: base, new: tree, ignoreWhitespace: false };
    diff.show(between, await get("files", between), "These two are the same.");
    trees = base + tree;
  }

  await drawDiff();
  let seen = "";
  const between = started.length > 1 && [
    h("div", "title", h("h2", "", "From"), from, h("h2", "", "to"), to),
    diff.element,
  ];
  return {
    title: `Attempts at ${group}`,
    element: h(
      "div",
      "page wide stack loose",
      h("h1", "", `Attempts at ${group}`),
      h("p", "summary", attempts[0]?.description.split("\n")[0]),
      columns,
      between,
    ),
    keys: diff.keys(),
    async hear(news) {
      const now = JSON.stringify(
        news.rows.filter((row) => attempts.some((attempt) => attempt.address === row.address)),
      );
      const first = !seen;
      if (now === seen) return;
      seen = now;
      if (first) return;
      try {
        await drawDiff();
      } catch {
        fill(diff.element, h("p", "empty", "These two can no longer be compared."));
        trees = "";
      }
      fill(columns, (await get("compare", { name }).catch(() => attempts)).map(column));
    },
    leave: () => diff.close(),
  };
}

/** @param {Feature} feature */
function column(feature) {
  const { attempt, review, tokens } = feature;
  const facts = {
    Agent: feature.agent?.kind,
    Checks: review && h("span", review.passed ? "good" : review.passed === false ? "bad" : "", review.summary),
    Size: attempt && h("span", "", `${counted(attempt.files.length, "file")} `, size(attempt.files)),
    Files:
      attempt?.files.length &&
      h(
        "span",
        "paths",
        attempt.files
          .slice(0, 12)
          .map((file) => revealed(file.path))
          .join("\n"),
        attempt.files.length > 12 && "\n…",
      ),
    Time: attempt && attempt.seconds !== null && span(attempt.seconds),
    Tokens: tokens?.total.toLocaleString("en"),
    Said: attempt?.agentSaid && h("span", "prose", attempt.agentSaid),
  };
  return h(
    "li",
    "card stack",
    h(
      "div",
      "title",
      h("a", { href: address("feature", { name: feature.address }), class: "name" }, feature.address),
      statePill(feature),
    ),
    h(
      "dl",
      "overview",
      Object.entries(facts).flatMap(([label, fact]) => (fact ? [h("dt", "", label), h("dd", "", fact)] : [])),
    ),
    h("div", "buttons", actionButtons(feature, ["review", "pick", "advance"])),
  );
}
