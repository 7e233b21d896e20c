// One file of a diff. A long one is drawn in chunks as they come near, and each chunk then fetches its colours.

import { get } from "./api.js";
import { attempt } from "./dialogs.js";
import { button, counted, fill, h, revealed, size } from "./dom.js";

/** @import { Between, FileDiff, Pair } from "./types.js" */
/** @typedef {{side: "old" | "new", line: number, element: HTMLElement}} Note line 0 is the file as a whole */

const CHUNK = 100; // rows
const ROW_HEIGHT = 20; // px, until a chunk has been drawn
const USUAL_CONTEXT = 3;
const KINDS = { "+": "added", "-": "removed", " ": "same", "@": "gap", "\\": "remark" };

export class FileView {
  /**
   * @param {Between} between
   * @param {FileDiff} file
   * @param {number} index
   * @param {{split: boolean, eager: boolean, commentable: boolean}} how
   */
  constructor(between, file, index, how) {
    this.between = between;
    this.file = file;
    this.index = index;
    this.how = how;
    this.context = USUAL_CONTEXT;
    /** @type {Pair[]} */
    this.rows = [];
    /** @type {HTMLElement[]} */
    this.chunks = [];
    /** @type {Map<number, HTMLElement>} */
    this.drawn = new Map();
    /** @type {Note[]} */
    this.notes = [];
    this.near = new IntersectionObserver((entries) => this.cameNear(entries), { rootMargin: "800px" });
    const name = [file.oldPath, file.path].filter(Boolean).join(" → ");
    this.toggle = button(revealed(name).replaceAll("\n", "\\n"), () => this.fold(!this.folded), {
      class: "fold",
      "aria-expanded": "true",
    });
    this.remark = h("span", "muted");
    this.tools = h("span", "tools");
    this.top = h("div");
    this.body = h("div");
    const remarks = [file.status === "modified" ? "" : file.status, ...file.remarks.slice(file.oldPath ? 1 : 0)].filter(
      Boolean,
    );
    const counts = file.added + file.deleted > 0 && size([file]);
    this.head = h(
      "header",
      { tabindex: -1 },
      h("h3", "", this.toggle),
      h(
        "span",
        "about",
        counts,
        remarks.map((remark) => h("span", "pill", remark)),
        this.remark,
      ),
      this.tools,
    );
    this.element = h("section", { class: "file", "data-file": index }, this.head, this.top, this.body);
    this.layOut();
  }

  get folded() {
    return this.body.hidden !== false;
  }

  /** @param {boolean} folded */
  fold(folded) {
    this.body.hidden = folded;
    this.toggle.ariaExpanded = String(!folded);
    this.placeNotes();
  }

  layOut() {
    const { file } = this;
    // Half of the screen would be blank beside a file that is all new.
    this.split = this.how.split && file.status !== "added" && file.status !== "deleted";
    this.rows = this.split ? file.pairs : file.lines.map((_, at) => /** @type {Pair} */ ([at, at]));
    this.near.disconnect();
    this.drawn.clear();
    this.chunks = Array.from({ length: Math.ceil(this.rows.length / CHUNK) }, (_, at) => {
      const chunk = h("div", { "data-chunk": at });
      chunk.style.height = `${Math.min(CHUNK, this.rows.length - at * CHUNK) * ROW_HEIGHT}px`;
      this.near.observe(chunk);
      return chunk;
    });
    const digits = String(Math.max(...(file.lines.at(-1)?.slice(2) ?? [0]).map(Number))).length;
    this.body.style.setProperty("--digits", String(Math.max(2, digits)));
    const why =
      file.added + file.deleted
        ? "Only whitespace has changed."
        : file.remarks.includes("binary")
          ? "A binary file."
          : "No line has changed.";
    fill(
      this.body,
      file.image && this.images(),
      this.chunks,
      !this.rows.length && !file.image && h("p", "empty small", why),
    );
    if (this.how.eager) for (const at of this.chunks.keys()) this.draw(at);
    this.placeNotes();
  }

  images() {
    const frame = h("div", "images");
    get("image", { ...this.between, file: this.index }).then(
      ({ before, after }) => {
        const sides = [
          ["Before", before, "added"],
          ["After", after, "deleted"],
        ].filter(([, , lacking]) => lacking !== this.file.status);
        fill(
          frame,
          sides.map(([label, src]) => picture(label, src, this.file.path)),
        );
      },
      () => fill(frame, h("p", "muted", "The images could not be fetched.")),
    );
    return frame;
  }

  /** @param {IntersectionObserverEntry[]} entries */
  cameNear(entries) {
    for (const { target, isIntersecting } of entries) {
      const at = this.chunks.indexOf(/** @type {HTMLElement} */ (target));
      if (!isIntersecting || at < 0) continue;
      this.near.unobserve(target);
      this.draw(at);
      this.colour(at);
    }
  }

  /** @param {number} at */
  draw(at) {
    const first = at * CHUNK;
    if (this.drawn.has(first)) return;
    const rows = this.rows.slice(first, first + CHUNK).map((pair, step) => {
      const row = this.row(pair, first + step);
      this.drawn.set(first + step, row);
      return row;
    });
    this.chunks[at].append(...rows);
    this.chunks[at].style.height = "";
  }

  /**
   * @param {Pair} pair
   * @param {number} at
   */
  row([left, right], at) {
    const [kind, text, skipped] = this.file.lines[right ?? left ?? 0];
    const row = h("div", { class: `row ${this.split ? "split" : ""}`, "data-row": at, tabindex: -1 });
    if (kind === "@")
      row.append(button(`⋯ ${counted(skipped, "line")}   ${text}`, () => this.widen(), { class: "gap", tabindex: -1 }));
    else if (kind === "\\") row.append(h("span", "gap", text));
    else
      row.append(
        ...(this.split
          ? [this.cell(left, "old"), this.cell(right, "new")]
          : [this.cell(left, kind === "-" ? "old" : "new")]),
      );
    return row;
  }

  /**
   * @param {number | null} at
   * @param {"old" | "new"} side
   */
  cell(at, side) {
    if (at === null) return h("div", "cell blank");
    const [kind, text, old, now] = this.file.lines[at];
    const number = side === "old" ? old : now;
    const label = `Comment on ${kind === "-" ? "removed " : ""}line ${number}`;
    const gutter = this.how.commentable
      ? h("button", { type: "button", class: "number", tabindex: -1, "aria-label": label }, number)
      : h("span", "number", number);
    return h(
      "div",
      { class: `cell ${KINDS[kind]}`, "data-line": at },
      gutter,
      h("span", "sign", kind.trim()),
      h("code", "", text),
    );
  }

  /** @param {number} at */
  async colour(at) {
    const chunk = this.chunks[at];
    const cells = [...chunk.querySelectorAll(".cell[data-line]")];
    const places = cells.map((cell) => Number(cell.getAttribute("data-line")));
    // Side by side, the two halves of a long change lie far apart.
    const starts = new Set(places.map((place) => place - (place % (2 * CHUNK))));
    for (const start of starts) {
      /** @type {[string, string][][]} */
      const marks = await get("marks", {
        ...this.between,
        file: this.index,
        context: this.context,
        start,
        stop: start + 2 * CHUNK,
      }).catch(() => []);
      cells.forEach((cell, step) => {
        const pieces = marks[places[step] - start];
        const code = cell.lastElementChild;
        if (pieces && code?.textContent === pieces.map(([text]) => text).join(""))
          fill(
            code,
            pieces.map(([text, kind]) => (kind ? h("span", kind, text) : text)),
          );
      });
    }
  }

  /** @param {number} [context] lines; by default, more than now */
  async widen(context = Math.min(10 ** 6, Math.max(20, 2 * this.context))) {
    const wider = await attempt(get("file", { ...this.between, file: this.index, context }));
    if (!wider) return;
    this.file = wider;
    this.context = context;
    this.layOut();
    this.element.dispatchEvent(new Event("laidout", { bubbles: true }));
  }

  narrow() {
    return this.widen(USUAL_CONTEXT);
  }

  /** @param {number} at */
  rowElement(at) {
    this.draw(Math.floor(at / CHUNK));
    return /** @type {HTMLElement} */ (this.drawn.get(at));
  }

  /**
   * @param {"old" | "new"} side
   * @param {number} number
   */
  rowOf(side, number) {
    return this.rows.findIndex((pair) =>
      pair.some((at) => {
        const [kind, , old, now] = at === null ? ["@"] : this.file.lines[at];
        return side === "old" ? kind === "-" && old === number : (kind === "+" || kind === " ") && now === number;
      }),
    );
  }

  /** @param {Note[]} notes */
  setNotes(notes) {
    for (const { element } of this.notes) if (!notes.some((note) => note.element === element)) element.remove();
    this.notes = notes;
    this.placeNotes();
  }

  /** One whose line is not in sight goes to the top, where it shows what it quotes. */
  placeNotes() {
    for (const { side, line, element } of this.notes) {
      const at = line && !this.folded ? this.rowOf(side, line) : -1;
      const home = at < 0 ? this.top : this.rowElement(at);
      element.classList.toggle("adrift", at < 0);
      if (element.parentElement !== home) home.append(element);
    }
  }
}

/**
 * @param {string} label
 * @param {string | null} src
 * @param {string} path
 */
function picture(label, src, path) {
  const caption = h("figcaption", "", label);
  const missing = h("p", "muted", "It cannot be shown.");
  const image = src && h("img", { src, alt: `${path}, ${label.toLowerCase()}` });
  if (image) {
    image.addEventListener("load", () =>
      caption.append(h("span", "muted", ` ${image.naturalWidth} × ${image.naturalHeight}`)),
    );
    image.addEventListener("error", () => image.replaceWith(missing));
  }
  return h("figure", "", caption, image || missing);
}
