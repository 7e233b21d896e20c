// The files of a diff, with a cursor, a selection and a search. It draws nothing.

import { get } from "../core/api.js";
import { redraw } from "../core/render.js";
import { preferences } from "../core/storage.js";
import { attempt } from "../widgets/failure.js";
import { ShownFile } from "./shown_file.js";

/** @import { DiffRange, FileDiff, Line, Place } from "../types.js" */
/** @typedef {{file: number, row: number}} Position the indexes of a file and of a row in it, where -1 is its heading */
/** @typedef {(file: ShownFile, row: number) => boolean} RowTest */

const WIDE_SCREEN = matchMedia("(min-width: 1200px)");
const MAX_CONTEXT = 10 ** 6;

export class DiffState {
  /** @param {(path: string) => boolean} [startsFolded] */
  constructor(startsFolded = () => false) {
    this.startsFolded = startsFolded;
    /** @type {DiffRange | null} */
    this.range = null;
    /** @type {ShownFile[]} */
    this.files = [];
    /** @type {Map<string, boolean>} */
    this.folds = new Map(); // what the person has folded or unfolded, by path
    /** @type {Position | null} */
    this.cursor = null;
    /** @type {Position | null} */
    this.anchor = null; // where a selection began
    /** @type {"old" | "new"} */
    this.side = "new";
    this.isSplit = WIDE_SCREEN.matches && preferences.get("layout") !== "unified";
    this.term = ""; // the search term, in lower case
    this.wantsFocus = false; // the cursor should be focused and scrolled to, once it has been drawn
  }

  /**
   * Show these files, unless that range is shown already. The cursor stays as near its place as it can.
   * @param {DiffRange} range
   * @param {FileDiff[]} diffs
   */
  show(range, diffs) {
    if (JSON.stringify(range) === JSON.stringify(this.range)) return;
    this.range = range;
    this.replaceFiles(diffs.map((diff, index) => new ShownFile(diff, index, this.isSplit)));
  }

  /** @param {ShownFile[]} files */
  replaceFiles(files) {
    const { cursor, file: oldFile } = this;
    const [line] = this.selectedLines();
    this.files = files;
    this.anchor = null;
    if (!cursor) return;

    const sameFile = files.find((file) => file.path === oldFile?.path);
    const nextFile = files[Math.min(cursor.file, files.length - 1)];
    if (sameFile) this.cursor = { file: sameFile.index, row: line ? sameFile.rowNear(line[3]) : -1 };
    else this.cursor = nextFile ? { file: nextFile.index, row: -1 } : null;
  }

  /** The file that the cursor is in, if there is a cursor. */
  get file() {
    return this.cursor ? this.files[this.cursor.file] : undefined;
  }

  /** @param {ShownFile} file */
  isFolded(file) {
    return this.folds.get(file.path) ?? this.startsFolded(file.path);
  }

  /** @param {ShownFile} file */
  toggleFold(file) {
    this.folds.set(file.path, !this.isFolded(file));
    redraw();
  }

  /** Have each file that the person has folded start as it would by itself. */
  forgetFolded() {
    this.folds = new Map([...this.folds].filter(([, isFolded]) => !isFolded));
  }

  /** Switch between the unified and the side-by-side layout, and remember the choice. */
  toggleLayout() {
    this.isSplit = !this.isSplit;
    this.replaceFiles(this.files.map(({ diff, index, context }) => new ShownFile(diff, index, this.isSplit, context)));
    preferences.set("layout", this.isSplit ? "split" : "unified");
  }

  /**
   * Show twice as many lines around each of a file's changes, and at least 20.
   * @param {ShownFile} file
   */
  showMoreContext(file) {
    return this.setContext(file, Math.min(MAX_CONTEXT, Math.max(20, 2 * file.context)));
  }

  /**
   * Fetch a file's diff with this many lines around each change, and show it.
   * @param {ShownFile} file
   * @param {number} context
   */
  async setContext(file, context) {
    const { range } = this;
    const diff = await attempt(get("file", { ...range, file: file.index, context }));
    if (!diff || range !== this.range) return;
    this.replaceFiles(this.files.with(file.index, new ShownFile(diff, file.index, this.isSplit, context)));
    redraw();
  }

  /**
   * Move the cursor, unfolding its file if need be. With `focus`, also focus it and scroll to it.
   * @param {Position | null} position
   */
  moveTo(position, focus = true) {
    if (position && position.row >= 0) this.folds.set(this.files[position.file].path, false);
    if (this.anchor?.file !== position?.file) this.anchor = null;
    this.cursor = position;
    this.wantsFocus = focus;
    redraw();
  }

  /** Start a selection at the cursor, or end the selection. */
  toggleSelection() {
    this.anchor = this.anchor ? null : this.cursor;
    redraw();
  }

  /** Return the first and the last selected row or, without a selection, the cursor's row twice. */
  selectedRows() {
    if (!this.cursor || this.cursor.row < 0) return null;
    const anchorRow = Math.max(0, (this.anchor ?? this.cursor).row);
    return { first: Math.min(this.cursor.row, anchorRow), last: Math.max(this.cursor.row, anchorRow) };
  }

  /**
   * Return the lines of code in the selected rows: on the cursor's side, or on the other if that is blank.
   * @returns {Line[]}
   */
  selectedLines() {
    const { file, side } = this;
    const selected = this.selectedRows();
    if (!file || !selected) return [];
    const lines = file.rows.slice(selected.first, selected.last + 1).map(([oldIndex, newIndex]) => {
      const index = side === "old" ? (oldIndex ?? newIndex) : (newIndex ?? oldIndex);
      return file.diff.lines[index ?? 0];
    });
    return lines.filter(([kind]) => kind !== "@" && kind !== "\\");
  }

  /**
   * Return the place that a new comment would be about, with the text of its lines.
   * @returns {Place & {quoted: string[]}}
   */
  selectedPlace() {
    const lines = this.selectedLines();
    const isAllRemoved = lines.length > 0 && lines.every(([kind]) => kind === "-");
    const counted = isAllRemoved ? lines : lines.filter(([kind]) => kind !== "-");
    const numbers = counted.map(([, , oldNumber, newNumber]) => (isAllRemoved ? oldNumber : newNumber));
    return {
      path: (isAllRemoved && this.file?.diff.oldPath) || this.file?.path || "",
      line: numbers[0] ?? null,
      endLine: numbers.at(-1) ?? null,
      side: isAllRemoved ? "old" : "new",
      quoted: counted.map(([, text]) => text),
    };
  }

  /**
   * Move the cursor to the nearest row that matches, and return whether there is one.
   * @param {number} step 1 to look downwards, or -1 to look upwards
   * @param {RowTest} matches
   * @param {boolean} [wrap] whether to go on from the other end of the diff
   */
  seek(step, matches, wrap = false) {
    let { file, row } = this.cursor ?? { file: 0, row: -2 }; // without a cursor, start above the first heading
    const positionCount = this.files.reduce((sum, shown) => sum + shown.rows.length + 1, 0);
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
}
