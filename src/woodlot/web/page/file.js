// The widget for one file of a diff. A long file is drawn in chunks as they come near the screen, and each chunk then
// fetches its colours.

import { get } from "./api.js";
import { awaitOrShowError } from "./dialogs.js";
import { button, counted, diffSize, escapeInvisible, h, setChildren } from "./dom.js";
import { NOT_RUN_MARK } from "./evidence.js";

/** @import { DiffRange, FileDiff, Line, Pair } from "./types.js" */
/** @typedef {{side: "old" | "new", line: number, element: HTMLElement}} Note a comment's element and its line, where 0 is the whole file */

const CHUNK_ROWS = 100;
const ROW_HEIGHT = 20; // px, until a chunk has been drawn
const USUAL_CONTEXT = 3;
const LINE_CLASSES = { "+": "added", "-": "removed", " ": "same", "@": "gap", "\\": "remark" };

/** One file of a diff: its heading, its rows of code, and the comments on them. */
export class FileView {
  /**
   * @param {DiffRange} range
   * @param {FileDiff} file
   * @param {number} index
   * @param {{split: boolean, eager: boolean, commentable: boolean}} options `eager` draws all rows at once
   */
  constructor(range, file, index, options) {
    this.range = range;
    this.file = file;
    this.index = index;
    this.options = options;
    this.context = USUAL_CONTEXT;
    /** @type {Pair[]} */
    this.rows = [];
    /** @type {HTMLElement[]} */
    this.chunks = [];
    /** @type {Map<number, HTMLElement>} */
    this.drawnRows = new Map();
    /** @type {Note[]} */
    this.notes = [];
    /** @type {Set<number>} */
    this.linesNotRun = new Set();
    this.observer = new IntersectionObserver((entries) => this.onChunksNear(entries), { rootMargin: "800px" });

    const name = [file.oldPath, file.path].filter(Boolean).join(" → ");
    const label = escapeInvisible(name).replaceAll("\n", "\\n");
    this.foldButton = button(label, () => this.fold(!this.folded), { class: "fold", "aria-expanded": "true" });
    this.remark = h("span", "muted"); // why the file starts folded
    this.tools = h("span", "tools");
    const hasChangedLines = file.added + file.deleted > 0;
    const about = h("span", "about", hasChangedLines && diffSize([file]), remarkPills(file), this.remark);
    this.head = h("header", { tabindex: -1 }, h("h3", "", this.foldButton), about, this.tools);

    this.top = h("div"); // holds the comments whose lines are not shown
    this.body = h("div");
    this.element = h("section", { class: "file", "data-file": index }, this.head, this.top, this.body);
    this.layOut();
  }

  get folded() {
    return this.body.hidden !== false;
  }

  /**
   * Hide or show the file's code.
   * @param {boolean} folded
   */
  fold(folded) {
    this.body.hidden = folded;
    this.foldButton.ariaExpanded = String(!folded);
    this.placeNotes();
  }

  /** Compute the file's rows for the current layout, and replace its code with empty chunks for them. */
  layOut() {
    const { file } = this;
    // Half of the screen would be blank beside a file that is all new or all gone.
    this.split = this.options.split && file.status !== "added" && file.status !== "deleted";
    this.rows = this.split ? file.pairs : file.lines.map((_, index) => /** @type {Pair} */ ([index, index]));

    this.observer.disconnect();
    this.drawnRows.clear();
    this.chunks = [];
    for (let firstRow = 0; firstRow < this.rows.length; firstRow += CHUNK_ROWS) {
      const chunk = h("div", { "data-chunk": this.chunks.length });
      const rowCount = Math.min(CHUNK_ROWS, this.rows.length - firstRow);
      chunk.style.height = `${rowCount * ROW_HEIGHT}px`;
      this.observer.observe(chunk);
      this.chunks.push(chunk);
    }

    this.body.style.setProperty("--digits", String(lineNumberDigits(file)));
    const isEmpty = !this.rows.length && !file.image;
    setChildren(
      this.body,
      file.image && this.createImages(),
      this.chunks,
      isEmpty && h("p", "empty small", whyNoLines(file)),
    );
    if (this.options.eager) {
      for (const chunkIndex of this.chunks.keys()) this.drawChunk(chunkIndex);
    }
    this.placeNotes();
  }

  /** Return a frame that shows the image before and after the change, once those have been fetched. */
  createImages() {
    const frame = h("div", "images");
    get("image", { ...this.range, file: this.index }).then(
      ({ before, after }) => {
        const { status, path } = this.file;
        const figures = [];
        if (status !== "added") figures.push(imageFigure("Before", before, path));
        if (status !== "deleted") figures.push(imageFigure("After", after, path));
        setChildren(frame, figures);
      },
      () => setChildren(frame, h("p", "muted", "The images could not be fetched.")),
    );
    return frame;
  }

  /**
   * Draw and colour the chunks that have come near the screen.
   * @param {IntersectionObserverEntry[]} entries
   */
  onChunksNear(entries) {
    for (const { target, isIntersecting } of entries) {
      const chunkIndex = this.chunks.indexOf(/** @type {HTMLElement} */ (target));
      if (!isIntersecting || chunkIndex < 0) continue;
      this.observer.unobserve(target);
      this.drawChunk(chunkIndex);
      this.colourChunk(chunkIndex);
    }
  }

  /**
   * Create the elements of a chunk's rows, unless they exist already.
   * @param {number} chunkIndex
   */
  drawChunk(chunkIndex) {
    const firstRow = chunkIndex * CHUNK_ROWS;
    if (this.drawnRows.has(firstRow)) return;

    const elements = this.rows.slice(firstRow, firstRow + CHUNK_ROWS).map((pair, offset) => {
      const element = this.createRow(pair, firstRow + offset);
      this.drawnRows.set(firstRow + offset, element);
      return element;
    });
    this.chunks[chunkIndex].append(...elements);
    this.chunks[chunkIndex].style.height = "";
  }

  /**
   * Return the element for a row: code, a gap of skipped lines, or git's remark on a missing newline.
   * @param {Pair} pair
   * @param {number} row
   */
  createRow([oldIndex, newIndex], row) {
    const [kind, text, skippedCount] = this.file.lines[newIndex ?? oldIndex ?? 0];
    const element = h("div", { class: `row ${this.split ? "split" : ""}`, "data-row": row, tabindex: -1 });
    if (kind === "@") {
      const label = `⋯ ${counted(skippedCount, "line")}   ${text}`;
      element.append(button(label, () => this.showMoreContext(), { class: "gap", tabindex: -1 }));
    } else if (kind === "\\") {
      element.append(h("span", "gap", text));
    } else if (this.split) {
      element.append(this.createCell(oldIndex, "old"), this.createCell(newIndex, "new"));
    } else {
      element.append(this.createCell(oldIndex, kind === "-" ? "old" : "new"));
    }
    return element;
  }

  /**
   * Return the element for one side of a row: a line's number, its sign and its code.
   * @param {number | null} lineIndex null for a blank side
   * @param {"old" | "new"} side
   */
  createCell(lineIndex, side) {
    if (lineIndex === null) return h("div", "cell blank");

    const [kind, text, oldNumber, newNumber] = this.file.lines[lineIndex];
    const number = side === "old" ? oldNumber : newNumber;
    const label = `Comment on ${kind === "-" ? "removed " : ""}line ${number}`;
    const gutter = this.options.commentable
      ? h("button", { type: "button", class: "number", tabindex: -1, "aria-label": label }, number)
      : h("span", "number", number);
    const attributes = { class: `cell ${LINE_CLASSES[kind]}`, "data-line": lineIndex };
    const margin = h("span", { class: "not-run", "data-new": side === "new" && kind !== "-" && newNumber });
    this.fillMargin(margin);
    return h("div", attributes, gutter, margin, h("span", "sign", kind.trim()), h("code", "", text));
  }

  /**
   * Mark in the margin the new lines that no test ran.
   * @param {number[]} numbers
   */
  markLinesNotRun(numbers) {
    if (numbers.length === 0 && this.linesNotRun.size === 0) return;
    this.linesNotRun = new Set(numbers);
    for (const margin of this.body.querySelectorAll(".not-run")) this.fillMargin(margin);
  }

  /**
   * Show or clear the mark in one line's margin.
   * @param {Element} margin
   */
  fillMargin(margin) {
    const isNotRun = this.linesNotRun.has(Number(margin.getAttribute("data-new")));
    margin.textContent = isNotRun ? NOT_RUN_MARK : "";
    if (isNotRun) margin.setAttribute("title", "No test ran this line");
    else margin.removeAttribute("title");
  }

  /**
   * Fetch the colours for a chunk's lines, and apply them.
   * @param {number} chunkIndex
   */
  async colourChunk(chunkIndex) {
    const cells = [...this.chunks[chunkIndex].querySelectorAll(".cell[data-line]")];
    const lineIndexes = cells.map((cell) => Number(cell.getAttribute("data-line")));
    // Side by side, the two halves of a long change lie far apart, so a chunk may need several batches.
    const batchSize = 2 * CHUNK_ROWS;
    const batchStarts = new Set(lineIndexes.map((index) => index - (index % batchSize)));

    for (const start of batchStarts) {
      const query = { ...this.range, file: this.index, context: this.context, start, stop: start + batchSize };
      /** @type {[string, string][][]} */
      const batch = await get("marks", query).catch(() => []);
      for (const [position, cell] of cells.entries()) {
        const pieces = batch[lineIndexes[position] - start];
        if (pieces) colourCell(cell, pieces);
      }
    }
  }

  /** Show twice as many lines around each change, and at least 20. */
  showMoreContext() {
    const doubled = Math.max(20, 2 * this.context);
    return this.loadWithContext(Math.min(10 ** 6, doubled));
  }

  /** Go back to the default number of lines around each change. */
  showUsualContext() {
    return this.loadWithContext(USUAL_CONTEXT);
  }

  /**
   * Fetch the file's diff with this many lines around each change, and show it.
   * @param {number} context
   */
  async loadWithContext(context) {
    const file = await awaitOrShowError(get("file", { ...this.range, file: this.index, context }));
    if (!file) return;
    this.file = file;
    this.context = context;
    this.layOut();
    this.element.dispatchEvent(new Event("laidout", { bubbles: true }));
  }

  /**
   * Return a row's element, drawing its chunk first if need be.
   * @param {number} row
   */
  rowElement(row) {
    this.drawChunk(Math.floor(row / CHUNK_ROWS));
    return /** @type {HTMLElement} */ (this.drawnRows.get(row));
  }

  /**
   * Return the lines that a row shows, without any blank side.
   * @param {number} row
   */
  linesOf(row) {
    const lineIndexes = this.rows[row].filter((index) => index !== null);
    return lineIndexes.map((index) => this.file.lines[index]);
  }

  /**
   * Return the index of the row that shows this line, or -1. On the old side, only removed lines count.
   * @param {"old" | "new"} side
   * @param {number} number
   */
  rowOf(side, number) {
    /** @param {Line} line */
    const isWanted = ([kind, , oldNumber, newNumber]) => {
      if (side === "old") return kind === "-" && oldNumber === number;
      return (kind === "+" || kind === " ") && newNumber === number;
    };
    return this.rows.findIndex((_, row) => this.linesOf(row).some(isWanted));
  }

  /**
   * Show these comments on the file, and remove any others.
   * @param {Note[]} notes
   */
  setNotes(notes) {
    for (const { element } of this.notes) {
      const isKept = notes.some((note) => note.element === element);
      if (!isKept) element.remove();
    }
    this.notes = notes;
    this.placeNotes();
  }

  /**
   * Put each comment below its line. If that line is not shown, the comment goes to the top of the file and shows its
   * quote.
   */
  placeNotes() {
    for (const { side, line, element } of this.notes) {
      const row = line && !this.folded ? this.rowOf(side, line) : -1;
      const parent = row < 0 ? this.top : this.rowElement(row);
      element.classList.toggle("adrift", row < 0);
      if (element.parentElement !== parent) parent.append(element);
    }
  }
}

/**
 * Return a figure with one side of a changed image, and its size in pixels once it has loaded.
 * @param {string} label
 * @param {string | null} src
 * @param {string} path
 */
function imageFigure(label, src, path) {
  const caption = h("figcaption", "", label);
  const placeholder = h("p", "muted", "It cannot be shown.");
  if (!src) return h("figure", "", caption, placeholder);

  const image = h("img", { src, alt: `${path}, ${label.toLowerCase()}` });
  image.addEventListener("load", () => {
    caption.append(h("span", "muted", ` ${image.naturalWidth} × ${image.naturalHeight}`));
  });
  image.addEventListener("error", () => image.replaceWith(placeholder));
  return h("figure", "", caption, image);
}

/**
 * Return a pill for the file's status, unless it was merely modified, and one for each remark on it.
 * @param {FileDiff} file
 */
function remarkPills(file) {
  // A renamed file's first remark gives its old path, which the heading already shows.
  const remarks = file.remarks.slice(file.oldPath ? 1 : 0);
  if (file.status !== "modified") remarks.unshift(file.status);
  return remarks.filter(Boolean).map((remark) => h("span", "pill", remark));
}

/**
 * Return how many digits wide the file's line numbers are drawn.
 * @param {FileDiff} file
 */
function lineNumberDigits(file) {
  const [, , oldNumber, newNumber] = file.lines.at(-1) ?? [" ", "", 0, 0];
  const highest = Math.max(oldNumber, newNumber);
  return Math.max(2, String(highest).length);
}

/**
 * Return the explanation for a file whose diff has no lines.
 * @param {FileDiff} file
 */
function whyNoLines(file) {
  if (file.added + file.deleted > 0) return "Only whitespace has changed.";
  if (file.remarks.includes("binary")) return "A binary file.";
  return "No line has changed.";
}

/**
 * Replace a cell's code with coloured pieces, but only if they spell exactly the same text.
 * @param {Element} cell
 * @param {[string, string][]} pieces each a text and its classes
 */
function colourCell(cell, pieces) {
  const code = cell.lastElementChild;
  if (code?.textContent !== pieces.map(([text]) => text).join("")) return;
  const spans = pieces.map(([text, classes]) => (classes ? h("span", classes, text) : text));
  setChildren(code, spans);
}
