// The part of the review view that shows a request: its overview, its diff and its comments. `review.js` adds the ways
// to answer it.

import { get, post } from "./api.js";
import { Comments } from "./comments.js";
import { awaitOrShowError, showDialog, toast } from "./dialogs.js";
import { DiffView } from "./diff.js";
import {
  button,
  counted,
  diffSize,
  escapeInvisible,
  folderName,
  h,
  keepingFocus,
  setChildren,
  viewUrl,
} from "./dom.js";
import { loadDraft, saveDraft } from "./drafts.js";
import { attachmentFigures, findingsPill } from "./evidence.js";
import { checksPill, overview } from "./overview.js";

/** @import { CommentTarget } from "./comments.js" */
/** @import { FileView } from "./file.js" */
/** @import { Discussion, Keys, Place, Request } from "./types.js" */

/**
 * @typedef {object} Callbacks what `review.js` does for this part
 * @property {(path: string, line: number | null) => unknown} drop
 * @property {() => unknown} editMessage
 * @property {() => void} onDrawn
 */

/** The elements that show one request, and the settings for how its diff is shown. */
export class Reading {
  /**
   * @param {string} name
   * @param {Request} request
   * @param {URLSearchParams} query
   * @param {Callbacks} callbacks
   */
  constructor(name, request, query, callbacks) {
    this.name = name;
    this.request = request;
    this.callbacks = callbacks;
    /** @type {Discussion} */
    this.discussion = request;
    this.oldSide = request.baseCommit; // the commit or tree that the files are compared with
    this.onlyNew = query.has("since")
      ? query.get("since") === "review"
      : request.sinceLastReview.length > 0 && request.lastReviewAnswered;
    this.ignoreWhitespace = query.has("w");
    this.loadCount = 0; // so that a slow load cannot replace a later one
    this.diff = new DiffView((place) => this.startComment(place));
    this.comments = new Comments(
      name,
      () => this.onCommentsChanged(),
      (target) => this.dropButton(target),
    );
    this.head = h("div", "title");
    this.about = h("div");
    this.attached = h("div", "stack");
    this.findingIndex = -1; // of the finding that was last gone to
    this.general = h("div", "stack"); // holds the comments that are on none of the files shown
    this.tools = h("div", "buttons toolbar");
    this.list = h("ul");
    this.index = h(
      "details",
      { class: "index", open: matchMedia("(min-width: 1000px)").matches },
      h("summary", "", "Files"),
      h("nav", { "aria-label": "Files" }, this.list),
    );
  }

  /**
   * Fetch a request's diff, and show the two together, so that an approval is always of what is shown.
   * @param {Request} request
   */
  async load(request) {
    this.loadCount += 1;
    const thisLoad = this.loadCount;
    if (!request.sinceTree) this.onlyNew = false;
    const oldSide = this.onlyNew && request.sinceTree ? request.sinceTree : request.baseCommit;
    const range = { name: this.name, old: oldSide, new: request.tree, ignoreWhitespace: this.ignoreWhitespace };
    const files = await get("files", range);
    if (thisLoad !== this.loadCount) return;

    if (request !== this.request) this.discussion = request;
    this.request = request;
    this.oldSide = oldSide;
    this.whitespaceHidden = range.ignoreWhitespace;
    keepingFocus(document.body, () => {
      this.diff.show(range, files, "Nothing is new since your last review.");
      for (const file of this.diff.files) file.fold(Boolean(this.foldReason(file)));
      this.draw();
    });
  }

  /**
   * The commit message to approve with. The person's rewording lasts until the agent proposes another, or until
   * approval.
   */
  get message() {
    if (this.request.approved) return this.request.message;
    return loadDraft(this.messageKey) || this.request.message;
  }

  set message(text) {
    saveDraft(this.messageKey, text);
  }

  /** The key of the draft that holds the person's rewording of the commit message. */
  get messageKey() {
    return `reworded ${this.name} ${this.request.message}`;
  }

  /**
   * Return why a file starts folded, such as "viewed" or "generated", or "" if it does not.
   * @param {FileView} view
   */
  foldReason(view) {
    const { path } = view.file;
    if (this.discussion.viewed.includes(path)) return "viewed";
    return Object.hasOwn(this.request.folded, path) ? this.request.folded[path] : "";
  }

  /** Redraw everything but the code, from the request and the discussion that are loaded. */
  draw() {
    const { request, discussion, name } = this;
    const repositories = request.repositories.map((repository) => repository.name).join("+");
    const title = h("h1", "", h("a", { href: viewUrl("feature", { name }) }, request.address));
    setChildren(
      this.head,
      title,
      h("span", "muted", `in ${repositories || folderName(request.repo)}`),
      checksPill(discussion),
      findingsPill(discussion.evidence.findings.length),
      request.approved && h("span", "pill good", "approved"),
      h("span", "muted", `${counted(request.files.length, "file")} `, diffSize(request.files)),
    );
    const about = overview(request, discussion, this.message, {
      showLog: () => this.showLog(),
      editMessage: this.callbacks.editMessage,
      showFinding: (index) => this.showFinding(index),
      commentOnFinding: (index) => this.commentOnFinding(index),
    });
    if (about.textContent !== this.about.textContent) setChildren(this.about, about);
    this.drawAttachments();
    this.drawTools();
    this.drawFiles();
    keepingFocus(document.body, () => this.drawNotes());
    this.callbacks.onDrawn();
  }

  /** Show the agent's attachments, unless they are shown already. */
  drawAttachments() {
    const { attachments } = this.discussion;
    const state = JSON.stringify([this.request.request, attachments]);
    if (this.attached.dataset.state === state) return;
    this.attached.dataset.state = state;
    this.attached.hidden = attachments.length === 0;
    setChildren(this.attached, attachmentFigures(this.name, attachments));
  }

  /**
   * Move the cursor to a finding's place or, if the diff does not show that, focus the finding itself.
   * @param {number} index
   */
  showFinding(index) {
    const { path, line } = this.discussion.evidence.findings[index];
    this.findingIndex = index;
    const view = this.diff.files.find(({ file }) => file.path === path);
    if (view) {
      this.diff.moveTo({ file: view.index, row: line ? view.rowOf("new", line) : -1 });
      return;
    }
    if (path) toast(`The diff does not show ${path}`);
    const element = this.about.querySelector(`[data-finding="${index}"]`);
    if (element instanceof HTMLElement) element.focus();
  }

  /** Go to the place of the finding after the last one that was gone to. */
  showNextFinding() {
    const { findings } = this.discussion.evidence;
    if (findings.length === 0) toast("There is no finding");
    else this.showFinding((this.findingIndex + 1) % findings.length);
  }

  /**
   * Make a comment of a finding, which goes to the agent when the request is sent back.
   * @param {number} index
   */
  async commentOnFinding(index) {
    if (index < 0) {
      toast("Go to a finding first: F goes to the next");
      return;
    }
    const body = { name: this.name, finding: index + 1, tree: this.request.tree };
    if (await awaitOrShowError(post("comment", body))) toast("It is a comment now, which Send back delivers");
    await this.onCommentsChanged();
  }

  /** Redraw the buttons above the diff. */
  drawTools() {
    const sinceLabel = `Since your last review (${this.request.sinceLastReview.length})`;
    const sinceButton = toggleButton(sinceLabel, this.showsOnlyNew, () => this.toggleOnlyNew());
    const whitespaceButton = toggleButton("Ignore whitespace", Boolean(this.whitespaceHidden), () =>
      this.toggleWhitespace(),
    );
    const layoutButton = toggleButton("Side by side", this.diff.split, () => this.toggleLayout());
    const searchButton = button("Search", () => this.diff.search());
    setChildren(
      this.tools,
      this.request.sinceTree && sinceButton,
      whitespaceButton,
      h("span", "roomy", layoutButton),
      searchButton,
    );
  }

  /** Whether the diff on the screen has only what is new since the last review. */
  get showsOnlyNew() {
    return this.oldSide !== this.request.baseCommit;
  }

  /** Redraw the list of files, and the controls in each file's heading. */
  drawFiles() {
    const entries = [];
    for (const view of this.diff.files) {
      const { path } = view.file;
      const viewed = this.discussion.viewed.includes(path);
      this.drawFileTools(view, viewed);
      const { linesNotRun } = this.discussion.evidence;
      view.markLinesNotRun(Object.hasOwn(linesNotRun, path) ? linesNotRun[path] : []);

      const goToFile = () => this.diff.moveTo({ file: view.index, row: -1 });
      const link = button(escapeInvisible(path), goToFile, `quiet ${viewed ? "done" : ""}`);
      entries.push(h("li", "", link, diffSize([view.file])));
    }
    setChildren(this.list, entries);
  }

  /**
   * Draw the controls in a file's heading, unless they already show this state.
   * @param {FileView} view
   * @param {boolean} viewed
   */
  drawFileTools(view, viewed) {
    if (view.tools.dataset.state === String(viewed)) return;
    view.tools.dataset.state = String(viewed);
    view.remark.textContent = viewed ? "" : this.foldReason(view);

    const { path } = view.file;
    const viewedBox = h("input", {
      type: "checkbox",
      checked: viewed,
      "aria-label": `Viewed ${path}`,
      "data-key": "viewed",
      onchange: () => this.toggleViewed(view),
    });
    const commentOnFile = () => this.startComment({ path, line: null, endLine: null, side: "new" });
    const dropFile = () => this.callbacks.drop(path, null);
    const controls = [
      button("Comment", commentOnFile, { class: "quiet", "aria-label": `Comment on ${path}` }),
      button("Drop", dropFile, { class: "quiet", "aria-label": `Drop ${path}` }),
      h("label", "tick", viewedBox, "Viewed"),
    ];
    setChildren(view.tools, this.isInRequest(path) && controls);
  }

  /**
   * Whether the request changes this file. The diff since the last review also has files that it no longer does.
   * @param {string} path
   */
  isInRequest(path) {
    return this.request.files.some((file) => file.path === path);
  }

  /** Put each comment and each open form in its file or, if that file is not shown, above the diff. */
  drawNotes() {
    const notes = this.comments.notes(this.discussion.comments);
    const unplaced = new Set(notes);
    for (const view of this.diff.files) {
      const { path, oldPath } = view.file;
      const inFile = notes.filter(
        ({ place }) => place.path === path || (place.side === "old" && place.path === oldPath),
      );
      view.setNotes(inFile.map(({ place, element }) => ({ side: place.side, line: place.endLine ?? 0, element })));
      for (const note of inFile) unplaced.delete(note);
    }

    const elements = [...unplaced].map(({ element }) => element);
    for (const element of elements) element.classList.add("adrift");
    const isUnchanged =
      elements.length === this.general.children.length &&
      elements.every((element) => element.parentElement === this.general);
    if (!isUnchanged) setChildren(this.general, elements);
  }

  /** Fetch the request's comments, viewed files and check status again, and show them. */
  async refreshDiscussion() {
    const { request } = this;
    const query = { name: this.name, base: request.baseCommit, tree: request.tree };
    const discussion = await get("discussion", query).catch(() => null);
    if (!discussion || request.request !== this.request.request) return;
    this.discussion = discussion;
    this.draw();
  }

  /** Redraw the comments, and give the focus back to the cursor if a closed form had it. */
  async onCommentsChanged() {
    await this.refreshDiscussion();
    this.drawNotes();
    const cursor = this.diff.element.querySelector(".here");
    if (document.activeElement === document.body && cursor instanceof HTMLElement)
      cursor.focus({ preventScroll: true });
  }

  /**
   * Open the form for a comment on this place, and focus it.
   * @param {Place} place
   */
  startComment(place) {
    const tree = place.side === "old" ? this.oldSide : this.request.tree;
    const form = this.comments.openForm({ ...place, tree });
    this.drawNotes();
    form.querySelector("textarea")?.focus();
    form.scrollIntoView({ block: "nearest" });
  }

  /**
   * Return a button that drops the hunk that a comment is about, or null if the target is not a changed line on the
   * screen.
   * @param {CommentTarget} target
   */
  dropButton({ path, line, side, tree }) {
    const isCurrentTree = tree === this.oldSide || tree === this.request.tree;
    const view = this.diff.files.find(({ file }) => file.path === path || file.oldPath === path);
    if (!isCurrentTree || !view) return null;

    const changedLine = view.file.lines.find(([kind, , oldNumber, newNumber]) => {
      if (side === "old") return kind === "-" && oldNumber === line;
      return kind === "+" && newNumber === line;
    });
    if (!changedLine) return null;

    const [, , , newNumber] = changedLine;
    return button("Drop this hunk", () => this.callbacks.drop(view.file.path, newNumber), "quiet danger");
  }

  /**
   * Mark a file as viewed and fold it, or undo both.
   * @param {FileView} view
   */
  async toggleViewed(view) {
    const { path } = view.file;
    if (this.isInRequest(path)) {
      const viewed = !this.discussion.viewed.includes(path);
      const body = { name: this.name, base: this.request.baseCommit, tree: this.request.tree, path, viewed };
      const discussion = await awaitOrShowError(post("viewed", body));
      if (discussion) this.discussion = discussion;
    }

    view.tools.dataset.state = ""; // so that the tick box is redrawn even if the call failed
    view.fold(this.discussion.viewed.includes(path));
    this.draw();
    view.element.scrollIntoView({ block: "nearest" });
  }

  /** Toggle the viewed mark of the cursor's file, and go to the next file unless that one is left open. */
  async toggleViewedAtCursor() {
    const { file } = this.diff;
    if (file) await this.toggleViewed(file);
    if (!file || file.folded) this.diff.seek(1, (other, row) => other !== file && row < 0);
  }

  /** Switch between the whole change and what is new since the last review. */
  async toggleOnlyNew() {
    if (!this.request.sinceTree) {
      toast("This is your first review of it");
      return;
    }
    this.onlyNew = !this.showsOnlyNew;
    await this.applySettings();
  }

  /** Hide or show the changes to whitespace. */
  async toggleWhitespace() {
    this.ignoreWhitespace = !this.whitespaceHidden;
    await this.applySettings();
  }

  /** Note the diff's settings in the URL, and load the diff again with them. */
  async applySettings() {
    /** @type {Record<string, string>} */
    const query = { name: this.name };
    if (this.request.sinceTree) query.since = this.onlyNew ? "review" : "base";
    if (this.ignoreWhitespace) query.w = "1";
    history.replaceState(null, "", viewUrl("review", query));
    await awaitOrShowError(this.load(this.request));
  }

  /** Switch between the unified and the side-by-side layout. */
  toggleLayout() {
    this.diff.toggleLayout();
    this.drawTools();
  }

  /** Show what the feature's checks printed in a dialog, scrolled to its end. */
  async showLog() {
    const result = await awaitOrShowError(get("log", { name: this.name }));
    if (!result) return;
    const text = h("pre", { class: "terminal", tabindex: 0 }, result.log || "No script has run.");
    const closed = showDialog("The check's log", text);
    text.scrollTop = text.scrollHeight;
    await closed;
  }

  /**
   * Return the keys for reading the request, including those of its diff.
   * @returns {Keys}
   */
  keys() {
    const { diff } = this;
    return {
      ...diff.keys(),
      "|": ["Side by side, or not", () => this.toggleLayout()],
      w: ["Ignore whitespace", () => this.toggleWhitespace()],
      i: ["Since your last review, or all", () => this.toggleOnlyNew()],
      v: ["Mark the file as viewed", () => this.toggleViewedAtCursor()],
      V: ["Select several lines", () => diff.toggleSelection()],
      c: ["Comment", () => this.startComment(diff.takePlace())],
      F: ["Go to the next finding's place", () => this.showNextFinding()],
      y: ["Pass that finding on to the agent", () => this.commentOnFinding(this.findingIndex)],
      L: ["Read the log", () => this.showLog()],
    };
  }
}

/**
 * Return a button that shows whether its setting is on.
 * @param {string} label
 * @param {boolean} pressed
 * @param {() => unknown} action
 */
function toggleButton(label, pressed, action) {
  return button(label, action, { "aria-pressed": String(pressed) });
}
