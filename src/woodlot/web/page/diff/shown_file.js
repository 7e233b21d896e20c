// One file of a diff, laid out in rows.

/** @import { FileDiff, Line, Pair } from "../types.js" */

export const USUAL_CONTEXT = 3;

/** A file's lines in one layout, with one amount of context. A change to either makes a new one. */
export class ShownFile {
  /**
   * @param {FileDiff} diff
   * @param {number} index its place among the files
   * @param {boolean} wantsSplit
   * @param {number} [context]
   */
  constructor(diff, index, wantsSplit, context = USUAL_CONTEXT) {
    this.diff = diff;
    this.path = diff.path;
    this.index = index;
    this.context = context;
    // Half of the screen would be blank beside a file that is all new or all gone.
    this.isSplit = wantsSplit && diff.status !== "added" && diff.status !== "deleted";
    /** @type {Pair[]} */
    this.rows = this.isSplit ? diff.pairs : diff.lines.map((_, line) => /** @type {Pair} */ ([line, line]));
  }

  /**
   * Return the lines that a row shows, without any blank side.
   * @param {number} row
   */
  linesOf(row) {
    return this.rows[row].filter((index) => index !== null).map((index) => this.diff.lines[index]);
  }

  /**
   * Return the indexes of the rows that have a line on this side which passes a test. On the old side, only removed
   * lines count.
   * @param {"old" | "new"} side
   * @param {(text: string, number: number) => boolean} isWanted
   */
  findRows(side, isWanted) {
    /** @param {Line} line */
    const matches = ([kind, text, oldNumber, newNumber]) => {
      if (side === "old") return kind === "-" && isWanted(text, oldNumber);
      return (kind === "+" || kind === " ") && isWanted(text, newNumber);
    };
    const found = [];
    for (const [row, pair] of this.rows.entries()) {
      const index = pair[side === "old" ? 0 : 1];
      if (index !== null && matches(this.diff.lines[index])) found.push(row);
    }
    return found;
  }

  /**
   * Return the index of the row that shows the line with this number, or -1.
   * @param {"old" | "new"} side
   * @param {number} number
   */
  rowOf(side, number) {
    return this.findRows(side, (_, other) => other === number)[0] ?? -1;
  }

  /**
   * Return the index of the first row at or after a line of the new side, or of the last row, or -1 if it has none.
   * @param {number} number
   */
  rowNear(number) {
    return this.findRows("new", (_, other) => other >= number)[0] ?? this.rows.length - 1;
  }

  /**
   * Whether a row shows an added or a removed line.
   * @param {number} row
   */
  isChanged(row) {
    return row >= 0 && this.linesOf(row).some(([kind]) => kind === "+" || kind === "-");
  }
}
