// Reading a request: its overview, its diff and its comments. `review.js` adds the answers.

import { get, post } from "./api.js";
import { Comments } from "./comments.js";
import { attempt, show, toast } from "./dialogs.js";
import { DiffView } from "./diff.js";
import { address, button, counted, fill, folderOf, h, keepingFocus, revealed, size } from "./dom.js";
import { draft, keep } from "./drafts.js";
import { checksPill, overview } from "./overview.js";

/** @import { Spot } from "./comments.js" */
/** @import { Child } from "./dom.js" */
/** @import { FileView } from "./file.js" */
/** @import { Discussion, Keys, Place, Request } from "./types.js" */

/**
 * @typedef {object} Answers what the reading offers, and `review.js` carries out
 * @property {(path: string, line: number | null) => unknown} drop
 * @property {() => unknown} editMessage
 * @property {() => void} drawn
 */

export class Reading {
  /**
   * @param {string} name
   * @param {Request} request
   * @param {URLSearchParams} query
   * @param {Answers} answers
   */
  constructor(name, request, query, answers) {
    this.name = name;
    this.request = request;
    this.answers = answers;
    /** @type {Discussion} */
    this.talk = request;
    this.old = request.baseCommit; // the side that the files on the screen are compared with
    this.onlyNew = query.has("since")
      ? query.get("since") === "review"
      : request.sinceLastReview.length > 0 && request.lastReviewAnswered;
    this.ignoreWhitespace = query.has("w");
    this.loads = 0;
    this.diff = new DiffView((place) => this.comment(place));
    this.comments = new Comments(
      name,
      () => this.afterComment(),
      (spot) => this.dropButton(spot),
    );
    this.head = h("div", "title");
    this.about = h("div");
    this.general = h("div", "stack");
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
   * A request and its diff reach the screen together, so that an approval is of what is shown.
   * @param {Request} request
   */
  async load(request) {
    const turn = ++this.loads;
    this.onlyNew &&= Boolean(request.sinceTree);
    const old = (this.onlyNew && request.sinceTree) || request.baseCommit;
    const between = { name: this.name, old, new: request.tree, ignoreWhitespace: this.ignoreWhitespace };
    const files = await get("files", between);
    if (turn !== this.loads) return;
    if (request !== this.request) this.talk = request;
    this.request = request;
    this.old = old;
    this.whitespaceHidden = between.ignoreWhitespace;
    keepingFocus(document.body, () => {
      this.diff.show(between, files, "Nothing is new since your last review.");
      for (const file of this.diff.files) file.fold(Boolean(this.remarkOn(file)));
      this.draw();
    });
  }

  /** A person's wording lasts for as long as the agent proposes the same, and until an approval has fixed it. */
  get message() {
    return (!this.request.approved && draft(this.messageKey)) || this.request.message;
  }

  set message(text) {
    keep(this.messageKey, text);
  }

  get messageKey() {
    return `reworded ${this.name} ${this.request.message}`;
  }

  /** @param {FileView} file */
  remarkOn({ file: { path } }) {
    return this.talk.viewed.includes(path) ? "viewed" : new Map(Object.entries(this.request.folded)).get(path);
  }

  draw() {
    const { request, talk, name } = this;
    const title = h("h1", "", h("a", { href: address("feature", { name }) }, request.address));
    fill(
      this.head,
      title,
      h("span", "muted", `in ${folderOf(request.repo)}`),
      checksPill(talk),
      request.approved && h("span", "pill good", "approved"),
      h("span", "muted", `${counted(request.files.length, "file")} `, size(request.files)),
    );
    const about = overview(request, talk, this.message, {
      log: () => this.showLog(),
      message: this.answers.editMessage,
    });
    if (about.textContent !== this.about.textContent) fill(this.about, about);
    this.drawTools();
    this.drawFiles();
    keepingFocus(document.body, () => this.drawNotes());
    this.answers.drawn();
  }

  drawTools() {
    /** @type {(label: string, pressed: boolean, action: () => unknown) => Child} */
    const toggle = (label, pressed, action) => button(label, action, { "aria-pressed": String(pressed) });
    const since = `Since your last review (${this.request.sinceLastReview.length})`;
    fill(
      this.tools,
      this.request.sinceTree && toggle(since, this.old !== this.request.baseCommit, () => this.toggle("onlyNew")),
      toggle("Ignore whitespace", Boolean(this.whitespaceHidden), () => this.toggle("ignoreWhitespace")),
      h(
        "span",
        "roomy",
        toggle("Side by side", this.diff.split, () => this.toggleLayout()),
      ),
      button("Search", () => this.diff.search()),
    );
  }

  drawFiles() {
    const entries = this.diff.files.map((file) => {
      const { path } = file.file;
      const viewed = this.talk.viewed.includes(path);
      const remark = this.remarkOn(file) ?? "";
      if (file.tools.dataset.state !== `${viewed}`) {
        file.tools.dataset.state = `${viewed}`;
        file.remark.textContent = viewed ? "" : remark;
        const box = h("input", {
          type: "checkbox",
          checked: viewed,
          "aria-label": `Viewed ${path}`,
          "data-key": "viewed",
          onchange: () => this.markViewed(file),
        });
        const comment = button("Comment", () => this.comment({ path, line: null, endLine: null, side: "new" }), {
          class: "quiet",
          "aria-label": `Comment on ${path}`,
        });
        const drop = button("Drop", () => this.answers.drop(path, null), {
          class: "quiet",
          "aria-label": `Drop ${path}`,
        });
        fill(file.tools, this.isInRequest(path) && [comment, drop, h("label", "tick", box, "Viewed")]);
      }
      const jump = button(
        revealed(path),
        () => this.diff.moveTo({ file: file.index, row: -1 }),
        `quiet ${viewed ? "done" : ""}`,
      );
      return h("li", "", jump, size([file.file]));
    });
    fill(this.list, entries);
  }

  /** @param {string} path an interdiff also has those that are gone */
  isInRequest(path) {
    return this.request.files.some((file) => file.path === path);
  }

  drawNotes() {
    const notes = this.comments.notes(this.talk.comments);
    const homeless = new Set(notes);
    for (const file of this.diff.files) {
      const own = notes.filter(
        ({ place }) => place.path === file.file.path || (place.side === "old" && place.path === file.file.oldPath),
      );
      file.setNotes(own.map(({ place, element }) => ({ side: place.side, line: place.endLine ?? 0, element })));
      for (const note of own) homeless.delete(note);
    }
    const elements = [...homeless].map(({ element }) => element);
    for (const element of elements) element.classList.add("adrift");
    if (elements.length !== this.general.children.length || elements.some((one) => one.parentElement !== this.general))
      fill(this.general, elements);
  }

  async renewTalk() {
    const { request } = this;
    const talk = await get("discussion", { name: this.name, base: request.baseCommit, tree: request.tree }).catch(
      () => null,
    );
    if (!talk || request.request !== this.request.request) return;
    this.talk = talk;
    this.draw();
  }

  async afterComment() {
    await this.renewTalk();
    this.drawNotes();
    const cursor = this.diff.element.querySelector(".here");
    if (document.activeElement === document.body && cursor instanceof HTMLElement)
      cursor.focus({ preventScroll: true });
  }

  /** @param {Place} place */
  comment(place) {
    const form = this.comments.open({ ...place, tree: place.side === "old" ? this.old : this.request.tree });
    this.drawNotes();
    form.querySelector("textarea")?.focus();
    form.scrollIntoView({ block: "nearest" });
  }

  /** @param {Spot} spot */
  dropButton({ path, line, side, tree }) {
    const file = this.diff.files.find((one) => one.file.path === path || one.file.oldPath === path);
    const found = file?.file.lines.find(([kind, , old, now]) =>
      side === "old" ? kind === "-" && old === line : kind === "+" && now === line,
    );
    return (
      found &&
      file &&
      [this.old, this.request.tree].includes(tree) &&
      button("Drop this hunk", () => this.answers.drop(file.file.path, found[3]), "quiet danger")
    );
  }

  /** @param {FileView} file */
  async markViewed(file) {
    const { path } = file.file;
    const viewed = !this.talk.viewed.includes(path);
    const shown = { name: this.name, base: this.request.baseCommit, tree: this.request.tree };
    this.talk = (this.isInRequest(path) && (await attempt(post("viewed", { ...shown, path, viewed })))) || this.talk;
    file.tools.dataset.state = "";
    file.fold(this.talk.viewed.includes(path));
    this.draw();
    file.element.scrollIntoView({ block: "nearest" });
  }

  /** @param {"onlyNew" | "ignoreWhitespace"} setting */
  async toggle(setting) {
    if (setting === "onlyNew" && !this.request.sinceTree) return toast("This is your first review of it");
    this[setting] = setting === "onlyNew" ? this.old === this.request.baseCommit : !this.whitespaceHidden;
    const since = this.request.sinceTree ? { since: this.onlyNew ? "review" : "base" } : null;
    history.replaceState(
      null,
      "",
      address("review", { name: this.name, ...since, ...(this.ignoreWhitespace ? { w: "1" } : null) }),
    );
    return attempt(this.load(this.request));
  }

  toggleLayout() {
    this.diff.toggleLayout();
    this.drawTools();
  }

  async showLog() {
    const found = await attempt(get("log", { name: this.name }));
    if (!found) return;
    const text = h("pre", { class: "terminal", tabindex: 0 }, found.log || "No script has run.");
    const closed = show("The check's log", text);
    text.scrollTop = text.scrollHeight;
    await closed;
  }

  /** @returns {Keys} */
  keys() {
    const { diff } = this;
    const viewed = async () => {
      const { file } = diff;
      if (file) await this.markViewed(file);
      if (!file || file.folded) diff.seek(1, (other, row) => other !== file && row < 0);
    };
    return {
      ...diff.keys(),
      "|": ["Side by side, or not", () => this.toggleLayout()],
      w: ["Ignore whitespace", () => this.toggle("ignoreWhitespace")],
      i: ["Since your last review, or all", () => this.toggle("onlyNew")],
      v: ["Mark the file as viewed", viewed],
      V: ["Select several lines", () => Object.assign(diff, { anchor: diff.anchor ? null : diff.cursor })],
      c: ["Comment", () => this.comment(diff.takePlace())],
      L: ["Read the log", () => this.showLog()],
    };
  }
}
