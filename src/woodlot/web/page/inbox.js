// Who needs you, then the rest and the queue.

import { actionButtons, actionKeys } from "./actions.js";
import { get } from "./api.js";
import { explained } from "./dialogs.js";
import { address, ago, fill, folderOf, go, h, keepingFocus } from "./dom.js";
import { questionCard, settle } from "./question.js";

/** @import { Feature, News, Row, View } from "./types.js" */

const WHEN_WAITING = [
  "review",
  "merge",
  "merge-anyway",
  "pr-anyway",
  "update",
  "advance",
  "resume",
  "clean",
  "restore",
  "compare",
];
const OTHERWISE = ["resume", "clean", "restore"];
const LONGEST_QUESTION = 600; // characters; a longer one is read on its own page
const TONES = {
  crashed: "bad",
  damaged: "bad",
  missing: "bad",
  blocked: "bad",
  approved: "good",
  merged: "good",
  working: "busy",
};

/** @param {{state: string, needsPerson: boolean}} feature */
export function statePill({ state, needsPerson }) {
  const tone = new Map(Object.entries(TONES)).get(state) ?? (/fail/.test(state) ? "bad" : needsPerson ? "warning" : "");
  return h("span", `pill ${tone}`, state);
}

/**
 * @param {URLSearchParams} query
 * @returns {View}
 */
export function inboxView(query) {
  const list = h("div", "stack loose", h("p", "empty", "Loading…"));
  const filter = h("input", {
    type: "search",
    placeholder: "Filter",
    "aria-label": "Filter",
    oninput: () => draw(),
    onkeydown: leaveFilter,
  });
  const everything = query.has("all");
  const past = h("div");
  /** @type {Map<string, {seen: string, element: HTMLElement}>} */
  let cards = new Map();
  /** @type {News | undefined} */
  let news;
  let order = "";

  /** @param {KeyboardEvent} event */
  function leaveFilter(event) {
    if (event.key === "Enter" || event.key === "Escape") filter.blur();
  }

  // Building a section moves the cards that are kept.
  const draw = () => keepingFocus(list, drawCards);

  function drawCards() {
    if (!news) return;
    const { progress, problem } = news;
    const wanted = filter.value.toLowerCase();
    const rows = news.rows.filter((row) =>
      `${row.address} ${row.repo} ${row.host ?? ""} ${row.state} ${row.summary}`.toLowerCase().includes(wanted),
    );
    const several = new Set(news.rows.map((row) => row.repo)).size > 1;
    cards = new Map(
      rows.map((row) => {
        // A new card would lose what has been ticked, so a question's age is not kept up.
        const age = row.needsPerson && !row.question?.multiple && ago(row.waitingSince);
        const seen = JSON.stringify([row, progress[row.address], several, age]);
        const known = cards.get(row.id);
        return [row.id, known?.seen === seen ? known : { seen, element: card(row, progress[row.address], several) }];
      }),
    );
    /**
     * @param {string} title
     * @param {Row[]} members
     */
    const section = (title, members) =>
      members.length > 0 &&
      h(
        "section",
        "",
        h("h2", "", title, h("span", "count", members.length)),
        h(
          "ul",
          "cards",
          members.map((row) => cards.get(row.id)?.element),
        ),
      );
    const rest = rows.filter((row) => !row.needsPerson);
    const byRepository = [...new Set(rest.map((row) => row.repo))].sort().flatMap((repo) => {
      const own = rest.filter((row) => row.repo === repo);
      return [
        section(
          folderOf(repo),
          own.filter((row) => row.state !== "queued"),
        ),
        section(
          `Queued in ${folderOf(repo)}`,
          own.filter((row) => row.state === "queued"),
        ),
      ];
    });
    const waiting = section(
      "Needs you",
      rows.filter((row) => row.needsPerson),
    );
    fill(list, problem ? h("p", "failure", problem) : waiting || nothing(news.rows.length, rows.length), byRepository);
    const before = order;
    order = rows
      .map((row) => row.needsPerson && `${row.id} ${row.question?.id}`)
      .filter(Boolean)
      .join();
    if (order !== before) settle(list);
  }

  /** @param {number} step */
  function move(step) {
    const links = [...list.querySelectorAll("li")].flatMap((item) => item.querySelector("a") ?? []);
    const at = links.findIndex((link) => link.closest("li")?.contains(document.activeElement));
    links[Math.max(0, Math.min(links.length - 1, at + step))]?.focus();
  }

  const chosen = () => news?.rows.find((row) => cards.get(row.id)?.element.contains(document.activeElement));
  const toggle = h("a", { href: everything ? "/" : "/?all" }, everything ? "Hide finished" : "Show finished");
  return {
    title: "",
    element: h(
      "div",
      "page stack loose",
      h("div", "heading", h("h1", "", "Inbox"), filter),
      list,
      past,
      h("p", "centred", toggle),
    ),
    keys: {
      j: ["Next feature", () => move(1)],
      k: ["Previous feature", () => move(-1)],
      "/": ["Filter", () => filter.focus()],
      A: ["Include finished features", () => go(toggle.href)],
      ...actionKeys(chosen),
    },
    async hear(latest) {
      const cameOrWent = latest.rows.length !== news?.rows.length;
      news = latest;
      draw();
      if (everything && cameOrWent) fill(past, await finished().catch(explained));
    },
  };
}

/**
 * @param {number} all
 * @param {number} shown
 */
function nothing(all, shown) {
  if (all) return h("p", "empty small", shown ? "Nobody is waiting for you." : "No feature matches that.");
  return h(
    "div",
    "empty stack",
    h("h2", "", "No features yet"),
    h("p", "", "Hand an agent a task, and it shows up here."),
    h("p", "", h("a", { href: "/new", class: "button primary" }, "Add a task")),
  );
}

/**
 * @param {Row} row
 * @param {string | undefined} progress
 * @param {boolean} withRepository
 */
function card(row, progress, withRepository) {
  const name = row.address;
  const { question } = row;
  const toReview = row.needsPerson && row.verbs.includes("review") && !question;
  const link = h(
    "a",
    { href: address(toReview ? "review" : "feature", { name }), class: "name", "data-key": row.id },
    name,
  );
  const where = [
    row.needsPerson && withRepository && folderOf(row.repo),
    row.host && `on ${row.host}`,
    row.needsPerson && row.waitingSince && ago(row.waitingSince),
  ];
  const fits = question && question.text.length <= LONGEST_QUESTION && question.text.split("\n").length <= 8;
  const verbs = row.state === "needs input" ? [...WHEN_WAITING, "send"] : row.needsPerson ? WHEN_WAITING : OTHERWISE;
  const buttons = question ? [] : actionButtons(row, verbs);
  return h(
    "li",
    `card ${row.needsPerson ? "waiting" : ""}`,
    h(
      "div",
      "about",
      h(
        "div",
        "title",
        link,
        statePill(row),
        row.checksPassed === false && h("span", "pill bad", row.checksState),
        h("span", "muted when", where.filter(Boolean).join(" · ")),
      ),
      row.summary && h("p", "summary", row.summary),
      row.reason && !fits && h("p", "muted reason", row.reason),
      progress && h("p", "progress", progress),
    ),
    buttons.length > 0 && h("div", "buttons", buttons),
    question &&
      (fits
        ? questionCard(name, question)
        : h("a", { href: address("feature", { name }), class: "button primary" }, "Read and answer")),
  );
}

async function finished() {
  /** @type {Feature[]} */
  const rows = await get("list", { all: true });
  const items = rows
    .filter((row) => row.state === "cleaned" || row.state === "abandoned")
    .map((row) => {
      const link = h("a", { href: address("feature", { name: row.address }), class: "name" }, row.address);
      return h(
        "li",
        "card",
        h("div", "about", h("div", "title", link, statePill(row)), h("p", "summary", row.description.split("\n")[0])),
        h("div", "buttons", actionButtons(row, ["restore"])),
      );
    });
  return h(
    "section",
    "",
    h("h2", "", "Finished"),
    items.length ? h("ul", "cards", items) : h("p", "empty small", "None yet."),
  );
}
