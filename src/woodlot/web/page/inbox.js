// The inbox view: first the features that need you, and then the others and the queue, by repository.

import { actionButtons, actionKeys } from "./actions.js";
import { get } from "./api.js";
import { errorElement } from "./dialogs.js";
import { folderName, h, keepingFocus, navigate, setChildren, timeAgo, viewUrl } from "./dom.js";
import { findingsPill } from "./evidence.js";
import { newsBox } from "./news.js";
import { disableAnswersBriefly, questionCard } from "./question.js";

/** @import { Feature, Snapshot, Row, View } from "./types.js" */

// The actions that a card has buttons for, if its feature offers them.
const VERBS_WHEN_WAITING = [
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
const VERBS_OTHERWISE = ["resume", "clean", "restore"];
const MAX_QUESTION_LENGTH = 600; // characters; a longer one is read on its own page
const MAX_QUESTION_LINES = 8;
/** @type {Record<string, string>} */
const STATE_TONES = {
  crashed: "bad",
  damaged: "bad",
  missing: "bad",
  blocked: "bad",
  approved: "good",
  merged: "good",
  done: "good",
  working: "busy",
};

/**
 * Return a coloured pill with a feature's state.
 * @param {{label: string, needsPerson: boolean}} feature
 */
export function statePill({ label: state, needsPerson }) {
  let tone = "";
  if (Object.hasOwn(STATE_TONES, state)) tone = STATE_TONES[state];
  else if (state.includes("fail")) tone = "bad";
  else if (needsPerson) tone = "warning";
  return h("span", `pill ${tone}`, state);
}

/**
 * Return the inbox. With `all` in the query, it also lists the finished features.
 * @param {URLSearchParams} query
 * @returns {View}
 */
export function inboxView(query) {
  const showsFinished = query.has("all");
  const list = h("div", "stack loose", h("p", "empty", "Loading…"));
  const finishedBox = h("div");
  const filter = h("input", {
    type: "search",
    placeholder: "Filter",
    "aria-label": "Filter",
    oninput: draw,
    onkeydown: leaveFilter,
  });
  /** @type {Map<string, {signature: string, element: HTMLElement}>} */
  let cards = new Map(); // by their feature's id; a card is reused while its signature stays the same
  /** @type {Snapshot | undefined} */
  let snapshot;
  let waitingOrder = "";

  /**
   * Take the focus off the filter on Enter or Escape.
   * @param {KeyboardEvent} event
   */
  function leaveFilter(event) {
    if (event.key === "Enter" || event.key === "Escape") filter.blur();
  }

  /** Redraw the list from the last snapshot and the filter. */
  function draw() {
    // Building a section moves the cards that are reused, which would lose the focus.
    keepingFocus(list, () => {
      if (snapshot) drawList(snapshot);
    });
  }

  /**
   * Fill the list with the sections for the features that match the filter.
   * @param {Snapshot} snapshot
   */
  function drawList(snapshot) {
    const term = filter.value.toLowerCase();
    const rows = snapshot.rows.filter((row) => searchableText(row).includes(term));
    const waiting = rows.filter((row) => row.needsPerson);
    const others = rows.filter((row) => !row.needsPerson);
    updateCards(rows, snapshot);

    let top;
    if (snapshot.problem) top = h("p", "failure", snapshot.problem);
    else top = section("Needs you", waiting) ?? emptyMessage(snapshot.rows.length, rows.length);
    setChildren(list, top, repositorySections(others));

    const order = waiting.map((row) => `${row.id} ${row.question?.id}`).join();
    if (order !== waitingOrder) disableAnswersBriefly(list);
    waitingOrder = order;
  }

  /**
   * Keep exactly one card for each of these rows, and make a new one only where what it shows has changed.
   * @param {Row[]} rows
   * @param {Snapshot} snapshot
   */
  function updateCards(rows, snapshot) {
    const withRepository = new Set(snapshot.rows.map((row) => row.repo)).size > 1;
    const previousCards = cards;
    cards = new Map();
    for (const row of rows) {
      const progress = snapshot.progress[row.address];
      // A new card would lose what has been ticked, so the age of a question with tick boxes is not updated.
      const updatesAge = row.needsPerson && !row.question?.multiple;
      const age = updatesAge ? timeAgo(row.waitingSince) : "";
      const signature = JSON.stringify([row, progress, withRepository, age]);

      const previous = previousCards.get(row.id);
      if (previous?.signature === signature) cards.set(row.id, previous);
      else cards.set(row.id, { signature, element: featureCard(row, progress, withRepository) });
    }
  }

  /**
   * Return a titled section with the cards of these rows, or null if there are none.
   * @param {string} title
   * @param {Row[]} rows
   */
  function section(title, rows) {
    if (!rows.length) return null;
    const elements = rows.map((row) => cards.get(row.id)?.element);
    return h("section", "", h("h2", "", title, h("span", "count", rows.length)), h("ul", "cards", elements));
  }

  /**
   * Return two sections for each repository: its started features, and its queued ones.
   * @param {Row[]} rows
   */
  function repositorySections(rows) {
    const repos = [...new Set(rows.map((row) => row.repo))].sort();
    return repos.flatMap((repo) => {
      const started = rows.filter((row) => row.repo === repo && row.label !== "queued");
      const queued = rows.filter((row) => row.repo === repo && row.label === "queued");
      return [section(folderName(repo), started), section(`Queued in ${folderName(repo)}`, queued)];
    });
  }

  /**
   * Move the focus to the next card (1) or the previous one (-1).
   * @param {number} step
   */
  function moveFocus(step) {
    const links = [...list.querySelectorAll("li")].flatMap((item) => item.querySelector("a") ?? []);
    const current = links.findIndex((link) => link.closest("li")?.contains(document.activeElement));
    const next = Math.max(0, Math.min(links.length - 1, current + step));
    links[next]?.focus();
  }

  /** Return the row whose card has the focus, if any. */
  function focusedRow() {
    return snapshot?.rows.find((row) => cards.get(row.id)?.element.contains(document.activeElement));
  }

  /**
   * Show a new snapshot. If the number of features has changed, fetch the finished ones again.
   * @param {Snapshot} latest
   */
  async function onSnapshot(latest) {
    const hasCountChanged = latest.rows.length !== snapshot?.rows.length;
    snapshot = latest;
    draw();
    if (showsFinished && hasCountChanged) setChildren(finishedBox, await finishedSection().catch(errorElement));
  }

  const toggle = showsFinished ? h("a", { href: "/" }, "Hide finished") : h("a", { href: "/?all" }, "Show finished");
  const heading = h("div", "heading", h("h1", "", "Inbox"), filter);
  return {
    title: "",
    element: h("div", "page stack loose", heading, newsBox(), list, finishedBox, h("p", "centred", toggle)),
    keys: {
      j: ["Next feature", () => moveFocus(1)],
      k: ["Previous feature", () => moveFocus(-1)],
      "/": ["Filter", () => filter.focus()],
      A: ["Include finished features", () => navigate(toggle.href)],
      ...actionKeys(focusedRow),
    },
    onSnapshot,
  };
}

/**
 * Return the text of a feature that the filter is matched against, in lower case.
 * @param {Row} row
 */
function searchableText(row) {
  return `${row.address} ${row.repo} ${row.repositories} ${row.host ?? ""} ${row.label} ${row.summary}`.toLowerCase();
}

/**
 * Return what is shown when no listed feature needs the person.
 * @param {number} totalCount of all features
 * @param {number} matchCount of those that match the filter
 */
function emptyMessage(totalCount, matchCount) {
  if (matchCount) return h("p", "empty small", "Nobody is waiting for you.");
  if (totalCount) return h("p", "empty small", "No feature matches that.");
  return h(
    "div",
    "empty stack",
    h("h2", "", "No features yet"),
    h("p", "", "Hand an agent a task, and it shows up here."),
    h("p", "", h("a", { href: "/new", class: "button primary" }, "Add a task")),
  );
}

/**
 * Return a feature's card, with its state and either its question or its buttons.
 * @param {Row} row
 * @param {string | undefined} progress
 * @param {boolean} withRepository
 */
function featureCard(row, progress, withRepository) {
  const { question } = row;
  const showsQuestion = question !== null && isShortQuestion(question.text);
  const about = h(
    "div",
    "about",
    cardTitle(row, withRepository),
    row.summary && h("p", "summary", row.summary),
    row.reason && !showsQuestion && h("p", "muted reason", row.reason),
    progress && h("p", "progress", progress),
  );
  const card = h("li", `card ${row.needsPerson ? "waiting" : ""}`, about);

  if (showsQuestion) {
    card.append(questionCard(row.address, question));
  } else if (question) {
    const href = viewUrl("feature", { name: row.address });
    card.append(h("a", { href, class: "button primary" }, "Read and answer"));
  } else {
    const buttons = actionButtons(row, cardVerbs(row));
    if (buttons.length) card.append(h("div", "buttons", buttons));
  }
  return card;
}

/**
 * Return a card's first line: a link to the feature or its review, its state, and where and how long it waits.
 * @param {Row} row
 * @param {boolean} withRepository
 */
function cardTitle(row, withRepository) {
  const awaitsReview = row.needsPerson && row.verbs.includes("review") && !row.question;
  const href = viewUrl(awaitsReview ? "review" : "feature", { name: row.address });

  const details = [];
  const spansSeveral = row.repositories !== folderName(row.repo);
  if (spansSeveral || (row.needsPerson && withRepository)) details.push(row.repositories);
  if (row.host) details.push(`on ${row.host}`);
  if (row.needsPerson && row.waitingSince) details.push(timeAgo(row.waitingSince));

  return h(
    "div",
    "title",
    h("a", { href, class: "name", "data-key": row.id }, row.address),
    statePill(row),
    row.checksPassed === false && h("span", "pill bad", row.checksState),
    findingsPill(row.findings),
    h("span", "muted when", details.filter(Boolean).join(" · ")),
  );
}

/**
 * Whether a question is short enough to be shown on a card.
 * @param {string} text
 */
function isShortQuestion(text) {
  return text.length <= MAX_QUESTION_LENGTH && text.split("\n").length <= MAX_QUESTION_LINES;
}

/**
 * Return the verbs that a feature's card may have buttons for.
 * @param {Row} row
 */
function cardVerbs(row) {
  if (row.state === "needs input") return [...VERBS_WHEN_WAITING, "send"];
  return row.needsPerson ? VERBS_WHEN_WAITING : VERBS_OTHERWISE;
}

/** Fetch the cleaned and abandoned features, and return a section that lists them. */
async function finishedSection() {
  /** @type {Feature[]} */
  const features = await get("list", { all: true });
  const finished = features.filter(({ cleanedAt, state }) => cleanedAt || state === "abandoned");
  const content = finished.length ? h("ul", "cards", finished.map(finishedCard)) : h("p", "empty small", "None yet.");
  return h("section", "", h("h2", "", "Finished"), content);
}

/**
 * Return the card of a finished feature, with a button that restores it.
 * @param {Feature} feature
 */
function finishedCard(feature) {
  const link = h("a", { href: viewUrl("feature", { name: feature.address }), class: "name" }, feature.address);
  const title = h("div", "title", link, statePill(feature));
  const summary = h("p", "summary", feature.description.split("\n")[0]);
  const buttons = h("div", "buttons", actionButtons(feature, ["restore", "revert"]));
  return h("li", "card", h("div", "about", title, summary), buttons);
}
