// The keyboard. Each key has the name and the meaning that it has in the terminal's dashboard.

/** @import { Keys } from "../types.js" */

/** @type {Record<string, [string, string]>} For each name, its keys as the browser calls them, and its meaning. */
export const KEYS = {
  keys: ["?", "List the keys"],
  leave: ["q Escape", "Go back to the inbox"],
  open: ["Enter", "Open what the cursor is on"],
  down: ["j ArrowDown", "Move down"],
  up: ["k ArrowUp", "Move up"],
  page_up: ["b", "Move up a page"],
  top: ["g", "Go to the top"],
  end: ["G", "Go to the end"],
  old_side: ["ArrowLeft", "Take the old side"],
  new_side: ["ArrowRight", "Take the new side"],
  search: ["/", "Search"],
  next_match: ["n", "Next match"],
  previous_match: ["N", "Previous match"],
  next_hunk: ["]", "Next hunk"],
  previous_hunk: ["[", "Previous hunk"],
  next_file: ["}", "Next file"],
  previous_file: ["{", "Previous file"],
  next_comment: [">", "Next comment"],
  previous_comment: ["<", "Previous comment"],
  next_finding: ["F", "Go to the next finding's place"],
  more_context: ["+", "More context in this file"],
  less_context: ["-", "The usual context"],
  whitespace: ["w", "Ignore whitespace"],
  layout: ["|", "Side by side, or not"],
  interdiff: ["i", "Since your last review, or all"],
  viewed: ["v", "Mark the file as viewed"],
  select: ["V", "Select several lines"],
  log: ["L", "Read the log"],
  comment: ["c", "Comment, or edit a comment"],
  delete: ["Delete Backspace", "Delete the comment"],
  yes: ["y", "Yes: confirm, allow, choose, pass a finding on"],
  drop: ["d", "Drop the hunk"],
  drop_file: ["D", "Drop the file"],
  undo: ["u", "Undo a drop or a removal"],
  ask: ["Q", "Ask the agent a question"],
  opinion: ["o", "Get a second opinion"],
  deep: ["E", "Undo each hunk, to see whether a test fails"],
  dev: ["T", "Start or stop the dev server"],
  message: ["M", "Edit the commit message"],
  modify: ["m", "Send it back for more work"],
  approve: ["a", "Approve"],
  land: ["l", "Land it, approving it if need be"],
  anyway: ["!", "Land it without a pass"],
  update: ["U", "Bring its target in"],
  pr: ["p", "Open a pull request"],
  review: ["r", "Review"],
  spawn: ["S", "Add a task"],
  attach: ["t", "See the agent's terminal"],
  send: ["s", "Send the agent a message"],
  advance: ["f", "Advance past a step, a pause or the queue"],
  resume: ["R", "Resume the agent"],
  compare: ["=", "Compare the attempts at its task"],
  pick: ["P", "Keep this attempt, and abandon the rest"],
  clean: ["C", "Remove a merged worktree"],
  revert: ["Z", "Revert a feature that has landed"],
  news: ["H", "Read what has happened since you last looked"],
  abandon: ["x", "Abandon"],
  everything: ["A", "Include finished features"],
};

/** @type {Record<string, string>} */
const SHOWN_AS = { ArrowDown: "↓", ArrowUp: "↑", ArrowLeft: "←", ArrowRight: "→", Escape: "Esc", Backspace: "⌫" };
const SCROLL_STEP = 60; // px

/** @type {Keys} */
const SCROLLING_KEYS = {
  down: () => scrollBy(0, SCROLL_STEP),
  up: () => scrollBy(0, -SCROLL_STEP),
  page_up: () => scrollBy(0, -0.85 * innerHeight),
  top: () => scrollTo(0, 0),
  end: () => scrollTo(0, document.body.scrollHeight),
};

/** @type {Keys} */
let commonKeys = {};
/** @type {Keys} */
let screenKeys = {};

/** @param {Keys} keys those that work on every screen */
export function setCommonKeys(keys) {
  commonKeys = keys;
}

/** @param {Keys} keys those of the current screen */
export function setScreenKeys(keys) {
  screenKeys = keys;
}

/** @returns {Keys} */
const currentKeys = () => ({ ...SCROLLING_KEYS, ...commonKeys, ...screenKeys });

/** Return each key that works now, with its meaning. */
export function keyList() {
  const keys = currentKeys();
  const bound = Object.entries(KEYS).filter(([name]) => name in keys);
  const entries = bound.map(([, [names, meaning]]) => {
    const shown = names.split(" ").map((key) => SHOWN_AS[key] ?? key);
    return [shown.join(" "), meaning];
  });
  return [...entries, ["y n", "In a dialog: yes, no"], ["Ctrl-Enter", "In a text box: send it"]];
}

/**
 * Run a key's action, unless the key is meant for a field, a control, a dialog or the browser.
 * @param {KeyboardEvent} event
 */
function onKeyDown(event) {
  const target = event.target instanceof HTMLElement ? event.target : null;
  const hasModifier = event.metaKey || (event.ctrlKey && !event.altKey); // AltGr, which types brackets, is Ctrl+Alt
  if (hasModifier || event.defaultPrevented || document.querySelector("dialog[open]")) return;
  if (target?.closest("textarea, select, input:not([type=checkbox])")) {
    if (event.key === "Escape") target.blur();
    return;
  }
  const isPressingControl = event.key === "Enter" && target?.closest("a, button, summary");
  const isScrollingBox = event.key.startsWith("Arrow") && target?.closest("pre");
  if (isPressingControl || isScrollingBox) return;

  const name = Object.keys(KEYS).find((name) => KEYS[name][0].split(" ").includes(event.key));
  const action = name && currentKeys()[name];
  if (!action) return;
  event.preventDefault();
  action();
}

addEventListener("keydown", onKeyDown);
