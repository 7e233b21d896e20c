// The widget that shows the files of a diff, with a cursor that moves by the same keys as in the terminal.

import { modal, toast } from "./dialogs.js";
import { h, setChildren } from "./dom.js";
import { FileView } from "./file.js";

/** @import { DiffRange, FileDiff, Keys, Line, Place } from "./types.js" */
/** @typedef {{file: number, row: number}} Position the indexes of a file and of a row in it, where -1 is its heading */
/** @typedef {(file: FileView, row: number) => boolean} RowTest */

const WIDE_SCREEN = matchMedia("(min-width: 1200px)");
// A diff of up to this many lines is drawn at once, so that a screen reader and the browser's search have all of it.
const MAX_EAGER_LINES = 3000;

/** The files of a diff, with a cursor, a selection and a search. */
export class DiffView {
  /** @param {(place: Place) => void} [onLine] called when a line's number is pressed */
  constructor(onLine) {
    this.onLine = onLine;
    /** @type {FileView[]} */
    this.files = [];
    /** @type {Position | null} */
    this.cursor = null;
    /** @type {Position | null} */
    this.anchor = null; // where a selection began
    /** @type {"old" | "new"} */
    this.side = "new";
    this.split = WIDE_SCREEN.matches && localStorage.getItem("layout") !== "unified";
    this.term = ""; // the search term, in lower case
    this.element = h("div", {
      class: "diff stack",
      onclick: this.onClick.bind(this),
      onlaidout: () => this.moveToHeading(false),
    });
  }

  /**
   * Replace what is shown with these files, or with `emptyText` if there are none.
   * @param {DiffRange} range
   * @param {FileDiff[]} files
   * @param {string} emptyText
   */
  show(range, files, emptyText) {
    this.close();
    const lineCount = files.reduce((sum, file) => sum + file.lines.length, 0);
    const options = { split: this.split, eager: lineCount <= MAX_EAGER_LINES, commentable: Boolean(this.onLine) };
    this.files = files.map((file, index) => new FileView(range, file, index, { ...options }));
    this.cursor = null;
    this.anchor = null;

    const elements = this.files.map((file) => file.element);
    setChildren(this.element, elements.length ? elements : h("p", "empty small", emptyText));
  }

  /** Stop watching for parts of the diff that scroll into view. */
  close() {
    for (const file of this.files) file.observer.disconnect();
  }

  /** The file that the cursor is in, if there is a cursor. */
  get file() {
    return this.cursor ? this.files[this.cursor.file] : undefined;
  }

  /** Switch between the unified and the side-by-side layout, and remember the choice. */
  toggleLayout() {
    this.split = !this.split;
    localStorage.setItem("layout", this.split ? "split" : "unified");
    for (const file of this.files) {
      file.options.split = this.split;
      file.layOut();
    }
    this.moveToHeading();
  }

  /**
   * Move the cursor, if there is one, to the heading of its file.
   * @param {boolean} [focus]
   */
  moveToHeading(focus = true) {
    if (this.cursor) this.moveTo({ file: this.cursor.file, row: -1 }, focus);
  }

  /** Start a selection at the cursor, or end the selection. */
  toggleSelection() {
    this.anchor = this.anchor ? null : this.cursor;
  }

  /**
   * Put the cursor on one side of the rows that have two.
   * @param {"old" | "new"} side
   */
  setSide(side) {
    this.side = side;
  }

  /**
   * Move the cursor to the row that was clicked, or with Shift extend the selection to it.
   * @param {MouseEvent} event
   */
  onClick(event) {
    const target = /** @type {Element} */ (event.target);
    const file = target.closest("[data-file]")?.getAttribute("data-file");
    if (!file || target.closest(".note")) return;
    const row = target.closest("[data-row]")?.getAttribute("data-row") ?? -1;
    const position = { file: Number(file), row: Number(row) };

    const extendsSelection = event.shiftKey && this.cursor?.file === position.file;
    if (extendsSelection) this.anchor ??= this.cursor;
    else this.anchor = null;

    const isLeftCell = target.closest(".cell")?.nextElementSibling?.matches(".cell");
    this.side = isLeftCell ? "old" : "new";
    this.moveTo(position, false);
    if (target.closest("button.number")) this.onLine?.(this.takePlace());
  }

  /**
   * Move the cursor, unfolding its file if need be. With `focus`, also focus the row and scroll to it.
   * @param {Position} position
   * @param {boolean} [focus]
   */
  moveTo(position, focus = true) {
    const file = this.files[position.file];
    const onHeading = position.row < 0;
    if (!onHeading && file.folded) file.fold(false);
    const element = onHeading ? file.head : file.rowElement(position.row);
    this.cursor = position;
    if (this.anchor?.file !== position.file) this.anchor = null;

    this.clearHighlights();
    for (const row of this.selectedRows()) file.rowElement(row).classList.add("here");
    element.classList.add("here");
    if (!focus) return;

    element.focus({ preventScroll: true });
    if (onHeading) file.element.scrollIntoView({ block: "start" });
    else element.scrollIntoView({ block: "nearest" });
  }

  /** Remove the marks of the cursor and the selection. */
  clearHighlights() {
    for (const marked of this.element.querySelectorAll(".here")) marked.classList.remove("here");
  }

  /** Return the indexes of the selected rows or, without a selection, that of the cursor's row. */
  selectedRows() {
    if (!this.cursor || this.cursor.row < 0) return [];
    const anchorRow = Math.max(0, (this.anchor ?? this.cursor).row);
    const first = Math.min(this.cursor.row, anchorRow);
    const last = Math.max(this.cursor.row, anchorRow);
    return Array.from({ length: last - first + 1 }, (_, offset) => first + offset);
  }

  /**
   * Return the lines of code in the selected rows: on the cursor's side, or on the other if that is blank.
   * @returns {Line[]}
   */
  selectedLines() {
    const { file, side } = this;
    if (!file) return [];
    const lines = this.selectedRows().map((row) => {
      const [oldIndex, newIndex] = file.rows[row];
      const index = side === "old" ? (oldIndex ?? newIndex) : (newIndex ?? oldIndex);
      return file.file.lines[index ?? 0];
    });
    return lines.filter(([kind]) => kind !== "@" && kind !== "\\");
  }

  /**
   * Return the place that a new comment would be about, and end the selection.
   * @returns {Place}
   */
  takePlace() {
    const lines = this.selectedLines();
    const file = this.file?.file;
    this.anchor = null;

    const isAllRemoved = lines.length > 0 && lines.every(([kind]) => kind === "-");
    if (isAllRemoved) {
      const oldNumbers = lines.map(([, , oldNumber]) => oldNumber);
      const path = file?.oldPath || file?.path || "";
      return { path, line: oldNumbers[0], endLine: oldNumbers.at(-1) ?? null, side: "old" };
    }

    const newNumbers = lines.filter(([kind]) => kind !== "-").map(([, , , newNumber]) => newNumber);
    return { path: file?.path ?? "", line: newNumbers[0] ?? null, endLine: newNumbers.at(-1) ?? null, side: "new" };
  }

  /**
   * Move the cursor to the nearest row that matches, and return whether there is one.
   * @param {number} step 1 to look downwards, or -1 to look upwards
   * @param {RowTest} matches
   * @param {boolean} [wrap] whether to go on from the other end of the diff
   */
  seek(step, matches, wrap = false) {
    let { file, row } = this.cursor ?? { file: 0, row: -2 }; // without a cursor, start above the first heading
    const positionCount = this.files.reduce((sum, view) => sum + view.rows.length + 1, 0);
    for (let tried = 0; tried < positionCount; tried++) {
      row += step;
      const hasLeftFile = row < -1 || row >= this.files[file].rows.length;
      if (hasLeftFile) {
        if (!wrap && !this.files[file + step]) break;
        file = (file + step + this.files.length) % this.files.length;
        row = step > 0 ? -1 : this.files[file].rows.length - 1;
      }
      if (matches(this.files[file], row)) {
        this.moveTo({ file, row });
        return true;
      }
    }
    return false;
  }

  /**
   * Move to the search term's next match (1) or its previous one (-1), or say that there is none.
   * @param {number} step
   */
  findNext(step) {
    if (!this.term) return;
    /** @type {RowTest} */
    const containsTerm = (file, row) => {
      const texts = row < 0 ? [file.file.path] : file.linesOf(row).map(([, text]) => text);
      return texts.some((text) => text.toLowerCase().includes(this.term));
    };
    if (!this.seek(step, containsTerm, true)) toast(`Not found: ${this.term}`);
  }

  /** Ask for a search term, and move to its next match. */
  async search() {
    const field = h("input", { type: "search", "aria-label": "Search for", value: this.term, autofocus: true });
    const submitted = modal("Search the diff", (close) => {
      field.addEventListener("keydown", (event) => {
        if (event.key !== "Enter") return;
        event.preventDefault();
        close(true);
      });
      return [field];
    });
    field.select();
    if (!(await submitted)) return;
    this.term = field.value.toLowerCase();
    this.findNext(1);
  }

  /**
   * Return the keys that move through the diff and change how it is shown.
   * @returns {Keys}
   */
  keys() {
    return {
      j: ["Next line", () => this.seek(1, isVisible)],
      k: ["Previous line", () => this.seek(-1, isVisible)],
      "]": ["Next hunk", () => this.seek(1, startsHunk)],
      "[": ["Previous hunk", () => this.seek(-1, startsHunk)],
      "}": ["Next file", () => this.seek(1, isHeading)],
      "{": ["Previous file", () => this.seek(-1, isHeading)],
      ">": ["Next comment", () => this.seek(1, hasComment, true)],
      "<": ["Previous comment", () => this.seek(-1, hasComment, true)],
      g: ["Go to the top", () => this.goToTop()],
      G: ["Go to the end", () => this.goToEnd()],
      Enter: ["Fold the file, or unfold it", () => this.toggleFold()],
      ArrowLeft: ["Take the old side", () => this.setSide("old")],
      ArrowRight: ["Take the new side", () => this.setSide("new")],
      "/": ["Search", () => this.search()],
      n: ["Next match", () => this.findNext(1)],
      N: ["Previous match", () => this.findNext(-1)],
      "+": ["More context in this file", () => this.file?.showMoreContext()],
      "-": ["The usual context", () => this.file?.showUsualContext()],
      "|": ["Side by side, or not", () => this.toggleLayout()],
    };
  }

  /** Fold or unfold the file whose heading the cursor is on. */
  toggleFold() {
    if (this.cursor?.row === -1) this.file?.foldButton.click();
  }

  /** Scroll to the top of the page, and remove the cursor. */
  goToTop() {
    this.cursor = null;
    this.anchor = null;
    this.clearHighlights();
    scrollTo(0, 0);
  }

  /** Move the cursor to the last visible row of the diff. */
  goToEnd() {
    const file = this.files.at(-1);
    if (file) this.moveTo({ file: file.index, row: file.folded ? -1 : file.rows.length - 1 });
    else this.goToTop();
  }
}

/**
 * Whether the row is a file's heading.
 * @type {RowTest}
 */
const isHeading = (_file, row) => row < 0;

/**
 * Whether the row is not hidden in a folded file.
 * @type {RowTest}
 */
const isVisible = (file, row) => row < 0 || !file.folded;

/**
 * Whether the row shows an added or a removed line.
 * @type {RowTest}
 */
const isChanged = (file, row) => row >= 0 && file.linesOf(row).some(([kind]) => kind === "+" || kind === "-");

/**
 * Whether the row is the first of a visible run of changed lines.
 * @type {RowTest}
 */
const startsHunk = (file, row) => !file.folded && isChanged(file, row) && !isChanged(file, row - 1);

/**
 * Whether a comment, or the form for one, is shown below the row.
 * @type {RowTest}
 */
const hasComment = (file, row) => {
  const element = row < 0 ? file.top : file.drawnRows.get(row);
  return Boolean(element?.querySelector(".note"));
};
