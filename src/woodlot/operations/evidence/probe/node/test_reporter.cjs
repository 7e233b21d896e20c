// A reporter for node:test that writes each test's result. A test that has subtests counts as their suite.

const { existsSync } = require("node:fs");
const { resolve } = require("node:path");
const { fileURLToPath } = require("node:url");
const probe = require("./probe.cjs");

/** Return the outcome of a test that has ended. */
function outcomeOf(type, test) {
  if (test.skip !== undefined || test.todo !== undefined) return "skipped";
  return type === "test:pass" ? "passed" : "failed";
}

module.exports = async function* report(events) {
  const open = []; // the tests that have started and not ended, outermost first
  const errorsByFile = new Map();

  for await (const { type, data } of events) {
    if (type === "test:stderr" && /^\w*Error\b/.test(data.message)) {
      errorsByFile.set(resolve(data.file), data.message);
    }
    if (type === "test:start") {
      open.length = data.nesting;
      for (const parent of open) parent.hasSubtests = true;
      open.push({ name: data.name, hasSubtests: false });
    }
    if (type !== "test:pass" && type !== "test:fail") continue;

    const error = data.details?.error;
    const isSuite = data.details?.type === "suite" || open[data.nesting]?.hasSubtests;
    if (isSuite && (!error || error.failureType === "subtestsFailed")) continue;

    const file = data.file?.startsWith("file:") ? fileURLToPath(data.file) : resolve(data.file ?? data.name);
    const suites = open.slice(0, data.nesting).map((parent) => parent.name);
    const message = error ? String(error.cause?.message ?? error.message) : "";
    const row = { file, suites, name: data.name, outcome: outcomeOf(type, data), message };

    // A file is reported as a test of its own if it has no tests, or could not be loaded.
    if (data.nesting === 0 && resolve(data.name) === file && existsSync(file)) {
      row.name = "";
      row.message = errorsByFile.get(file) ?? message;
      if (error && !row.message.startsWith("AssertionError")) row.outcome = "unloadable";
    }
    probe.append("node-tests", row);
    if (error) yield `not ok - ${[...suites, data.name].join(" > ")}\n${row.message}\n`;
  }
};
