// The files of a diff, and a cursor that moves through them with the terminal's keys.

import { modal, toast } from "./dialogs.js";
import { fill, h } from "./dom.js";
import { FileView } from "./file.js";

/** @import { Between, FileDiff, Keys, Line, Place } from "./types.js" */
/** @typedef {{file: number, row: number}} Spot row -1 is the file's heading */

const WIDE = matchMedia("(min-width: 1200px)");
const DRAWN_AT_ONCE = 3000; // lines; so that a screen reader and the browser's search have all of a usual diff

export class DiffView {
  /** @param {(place: Place) => void} [onLine] called when a line's number is pressed */
  constructor(onLine) {
    this.onLine = onLine;
    /** @type {FileView[]} */
    this.files = [];
    /** @type {Spot | null} */
    this.cursor = null;
    /** @type {Spot | null} */
    this.anchor = null; // where a selection began
    /** @type {"old" | "new"} */
    this.side = "new";
    this.split = WIDE.matches && localStorage.getItem("layout") !== "unified";
    this.term = "";
    this.element = h("div", {
      class: "diff stack",
      onclick: this.clicked.bind(this),
      onlaidout: () => this.cursor && this.moveTo({ file: this.cursor.file, row: -1 }, false),
    });
  }

  /**
   * @param {Between} between
   * @param {FileDiff[]} files
   * @param {string} ifNone
   */
  show(between, files, ifNone) {
    this.close();
    const eager = files.reduce((sum, file) => sum + file.lines.length, 0) <= DRAWN_AT_ONCE;
    this.files = files.map(
      (file, at) => new FileView(between, file, at, { split: this.split, eager, commentable: Boolean(this.onLine) }),
    );
    this.cursor = this.anchor = null;
    fill(this.element, files.length ? this.files.map((file) => file.element) : h("p", "empty small", ifNone));
  }

  close() {
    for (const file of this.files) file.near.disconnect();
  }

  get file() {
    return this.cursor ? this.files[this.cursor.file] : undefined;
  }

  toggleLayout() {
    this.split = !this.split;
    localStorage.setItem("layout", this.split ? "split" : "unified");
    for (const file of this.files) {
      file.how.split = this.split;
      file.layOut();
    }
    if (this.cursor) this.moveTo({ file: this.cursor.file, row: -1 });
  }

  /** @param {MouseEvent} event */
  clicked(event) {
    const target = /** @type {Element} */ (event.target);
    const file = target.closest("[data-file]")?.getAttribute("data-file");
    if (!file || target.closest(".note")) return;
    const cell = target.closest(".cell");
    const spot = { file: Number(file), row: Number(target.closest("[data-row]")?.getAttribute("data-row") ?? -1) };
    this.anchor = event.shiftKey && this.cursor?.file === spot.file ? (this.anchor ?? this.cursor) : null;
    this.side = cell?.nextElementSibling?.matches(".cell") ? "old" : "new";
    this.moveTo(spot, false);
    if (target.closest("button.number")) this.onLine?.(this.takePlace());
  }

  /**
   * @param {Spot} spot
   * @param {boolean} [focus]
   */
  moveTo(spot, focus = true) {
    const file = this.files[spot.file];
    if (spot.row >= 0 && file.folded) file.fold(false);
    const element = spot.row < 0 ? file.head : file.rowElement(spot.row);
    this.cursor = spot;
    if (this.anchor?.file !== spot.file) this.anchor = null;
    for (const marked of this.element.querySelectorAll(".here")) marked.classList.remove("here");
    for (const at of this.chosenRows()) file.rowElement(at).classList.add("here");
    element.classList.add("here");
    if (!focus) return;
    element.focus({ preventScroll: true });
    (spot.row < 0 ? file.element : element).scrollIntoView({ block: spot.row < 0 ? "start" : "nearest" });
  }

  chosenRows() {
    if (!this.cursor || this.cursor.row < 0) return [];
    const [first, last] = [this.cursor.row, Math.max(0, (this.anchor ?? this.cursor).row)].sort((a, b) => a - b);
    return Array.from({ length: last - first + 1 }, (_, step) => first + step);
  }

  /** @returns {Line[]} */
  chosenLines() {
    const { file, side } = this;
    if (!file) return [];
    const places = this.chosenRows().map((at) =>
      side === "old" ? (file.rows[at][0] ?? file.rows[at][1]) : (file.rows[at][1] ?? file.rows[at][0]),
    );
    return places.map((at) => file.file.lines[at ?? 0]).filter(([kind]) => kind !== "@" && kind !== "\\");
  }

  /**
   * What a comment made now would be about. It ends the selection.
   * @returns {Place}
   */
  takePlace() {
    const [lines, file] = [this.chosenLines(), this.file?.file];
    const kept = lines.filter(([kind]) => kind !== "-").map((line) => line[3]);
    const numbers = kept.length ? kept : lines.map((line) => line[2]);
    const removed = lines.length > 0 && !kept.length;
    this.anchor = null;
    return {
      path: (removed && file?.oldPath) || file?.path || "",
      line: numbers[0] ?? null,
      endLine: numbers.at(-1) ?? null,
      side: removed ? "old" : "new",
    };
  }

  /**
   * Go to the nearest spot in that direction that `accepts` takes.
   * @param {number} step
   * @param {(file: FileView, row: number) => boolean} accepts
   * @param {boolean} [wrap]
   */
  seek(step, accepts, wrap = false) {
    let { file, row } = this.cursor ?? { file: 0, row: -2 };
    const total = this.files.reduce((sum, one) => sum + one.rows.length + 1, 0);
    for (let left = total; left > 0; left--) {
      row += step;
      if (row < -1 || row >= this.files[file].rows.length) {
        if (!wrap && !this.files[file + step]) break;
        file = (file + step + this.files.length) % this.files.length;
        row = step > 0 ? -1 : this.files[file].rows.length - 1;
      }
      if (accepts(this.files[file], row)) {
        this.moveTo({ file, row });
        return true;
      }
    }
    return false;
  }

  /** @param {number} step */
  findNext(step) {
    /** @type {(file: FileView, row: number) => boolean} */
    const has = ({ file, rows }, row) =>
      (row < 0 ? [file.path] : rows[row].map((at) => file.lines[at ?? -1]?.[1] ?? "")).some((text) =>
        text.toLowerCase().includes(this.term),
      );
    if (this.term && !this.seek(step, has, true)) toast(`Not found: ${this.term}`);
  }

  async search() {
    const field = h("input", { type: "search", "aria-label": "Search for", value: this.term, autofocus: true });
    const asked = modal("Search the diff", (close) => {
      field.addEventListener("keydown", (event) => {
        if (event.key !== "Enter") return;
        event.preventDefault();
        close(true);
      });
      return [field];
    });
    field.select();
    if (!(await asked)) return;
    this.term = field.value.toLowerCase();
    this.findNext(1);
  }

  /** @returns {Keys} */
  keys() {
    /** @type {(file: FileView, row: number) => boolean} */
    const changed = (file, row) =>
      row >= 0 && file.rows[row].some((at) => "+-".includes(file.file.lines[at ?? -1]?.[0] ?? " "));
    /** @type {Record<string, (file: FileView, row: number) => boolean>} */
    const is = {
      line: (file, row) => row < 0 || !file.folded,
      hunk: (file, row) => !file.folded && changed(file, row) && !changed(file, row - 1),
      file: (_, row) => row < 0,
      comment: (file, row) => Boolean((row < 0 ? file.top : file.drawn.get(row))?.querySelector(".note")),
    };
    return {
      j: ["Next line", () => this.seek(1, is.line)],
      k: ["Previous line", () => this.seek(-1, is.line)],
      "]": ["Next hunk", () => this.seek(1, is.hunk)],
      "[": ["Previous hunk", () => this.seek(-1, is.hunk)],
      "}": ["Next file", () => this.seek(1, is.file)],
      "{": ["Previous file", () => this.seek(-1, is.file)],
      ">": ["Next comment", () => this.seek(1, is.comment, true)],
      "<": ["Previous comment", () => this.seek(-1, is.comment, true)],
      g: ["Go to the top", () => this.toEnd(false)],
      G: ["Go to the end", () => this.toEnd(true)],
      Enter: ["Fold the file, or unfold it", () => this.cursor?.row === -1 && this.file?.toggle.click()],
      ArrowLeft: ["Take the old side", () => Object.assign(this, { side: "old" })],
      ArrowRight: ["Take the new side", () => Object.assign(this, { side: "new" })],
      "/": ["Search", () => this.search()],
      n: ["Next match", () => this.findNext(1)],
      N: ["Previous match", () => this.findNext(-1)],
      "+": ["More context in this file", () => this.file?.widen()],
      "-": ["The usual context", () => this.file?.narrow()],
      "|": ["Side by side, or not", () => this.toggleLayout()],
    };
  }

  /** @param {boolean} last */
  toEnd(last) {
    const file = this.files.at(-1);
    if (last && file) return this.moveTo({ file: file.index, row: file.folded ? -1 : file.rows.length - 1 });
    this.cursor = this.anchor = null;
    for (const marked of this.element.querySelectorAll(".here")) marked.classList.remove("here");
    return scrollTo(0, 0);
  }
}
