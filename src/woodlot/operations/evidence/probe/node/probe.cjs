// What the probe's other modules share: its settings, and its folder of reports.

const { appendFileSync, existsSync, readFileSync } = require("node:fs");
const { dirname, join } = require("node:path");
const { threadId } = require("node:worker_threads");

const folder = dirname(__dirname);
const read = (name) => readFileSync(join(folder, name), "utf8");

exports.folder = folder;
exports.root = read("out/root");
/** The source files whose lines are to be followed, relative to the root. */
exports.followed = read("files")
  .split("\n")
  .filter((path) => /\.[cm]?[jt]sx?$/.test(path));
/** A regular expression for the names of the only tests to run, or "" for all. */
exports.onlyPattern = existsSync(join(folder, "only")) ? read("only-pattern") : "";
/** Return the path of this thread's report with that suffix. */
exports.reportPath = (suffix) => join(folder, "out", `${process.pid}-${threadId}.${suffix}`);
/** Add a line of JSON to this thread's report with that suffix. */
exports.append = (suffix, row) => appendFileSync(exports.reportPath(suffix), `${JSON.stringify(row)}\n`);
