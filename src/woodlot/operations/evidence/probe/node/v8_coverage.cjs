// Reports which lines of the followed files ran, from V8's own coverage.

const { existsSync, readdirSync, readFileSync } = require("node:fs");
const { Session } = require("node:inspector");
const { SourceMap } = require("node:module");
const { join, relative } = require("node:path");
const { fileURLToPath } = require("node:url");
const probe = require("./probe.cjs");

const INLINE_MAP = /\/\/# sourceMappingURL=data:[^,\n]*;base64,([\w+/=]+)/g;
const BUILD_OUTPUT = /(^|\/)(dist|build|out)\//;

let session = null;

/** Call V8's inspector, which answers at once within its own thread. */
function call(method, parameters = {}) {
  let answer;
  session.post(method, parameters, (_error, result) => {
    answer = result;
  });
  return answer;
}

/** Start counting, unless that has begun. */
exports.start = () => {
  if (session) return;
  session = new Session();
  session.connect();
  if (process.env.NODE_V8_COVERAGE) return; // Node.js is counting already
  call("Profiler.enable");
  call("Profiler.startPreciseCoverage", { callCount: true, detailed: true });
};

/** Write what has run since the last call. */
exports.write = () => {
  const scripts = takeCoverage();
  const report = { ranBuildOutput: false, files: [] };
  for (const script of scripts) {
    const path = pathOf(script.url);
    if (probe.followed.includes(path)) report.files.push({ path, ...linesOf(script, path) });
    else if (BUILD_OUTPUT.test(path) && !/node_modules|^\.\./.test(path)) report.ranBuildOutput = true;
  }
  call("Debugger.disable");
  probe.append("v8-lines", report);
};

/** Return V8's coverage. Taking it resets the counts, so a tool such as c8 is given them first. */
function takeCoverage() {
  const folder = process.env.NODE_V8_COVERAGE;
  if (!folder) return call("Profiler.takePreciseCoverage")?.result ?? [];

  require("node:v8").takeCoverage();
  const names = existsSync(folder) ? readdirSync(folder) : [];
  const own = names.filter((name) => name.startsWith(`coverage-${process.pid}-`));
  return own.flatMap((name) => JSON.parse(readFileSync(join(folder, name), "utf8")).result);
}

/** Return a script's path from the root of the checkout. */
function pathOf(url) {
  const file = url.startsWith("file:") ? fileURLToPath(url) : url;
  return file.startsWith("/") ? relative(probe.root, file.replace(/\?.*/, "")) : "";
}

/** Return the numbers of the file's lines that ran, and of those that did not. */
function linesOf(script, path) {
  call("Debugger.enable");
  const source = call("Debugger.getScriptSource", { scriptId: script.scriptId })?.scriptSource ?? "";
  const originalLineAt = lineFinder(source, path);
  const counts = countsByCharacter(script, source.length);

  const ran = new Set();
  const missed = new Set();
  let lineStart = 0;
  for (const [line, text] of source.split("\n").entries()) {
    const words = text.startsWith("//#") || !originalLineAt ? [] : text.matchAll(/[\w$]+|["'`]/g);
    for (const { index } of words) {
      const original = originalLineAt(line, index);
      if (original) (counts[lineStart + index] ? ran : missed).add(original);
    }
    lineStart += text.length + 1;
  }
  return { ran: [...ran], missed: [...missed], isUnknown: !originalLineAt };
}

/**
 * Return a function from a line and a column of the source that ran to the file's own line number, or to 0.
 * Return null if the source was transformed and has no map.
 */
function lineFinder(source, path) {
  const inlineMap = [...source.matchAll(INLINE_MAP)].at(-1);
  if (!inlineMap) {
    // Removing TypeScript's types keeps every line in its place, and adds a comment at the end.
    const lineCount = (text) => text.replace(/\s*(\/\/# sourceURL=.*\s*)?$/, "").split("\n").length;
    const keepsLines = lineCount(source) === lineCount(readFileSync(join(probe.root, path), "utf8"));
    return keepsLines ? (line) => line + 1 : null;
  }

  const map = new SourceMap(JSON.parse(Buffer.from(inlineMap[1], "base64").toString()));
  return (line, column) => {
    const entry = map.findEntry(line, column);
    return entry.generatedLine === line && entry.originalLine !== undefined ? entry.originalLine + 1 : 0;
  };
}

/** Return, for each character of a script, 1 if it ran and 0 if not. */
function countsByCharacter(script, length) {
  const ranges = script.functions.flatMap((entry) => entry.ranges);
  const size = (range) => range.endOffset - range.startOffset;
  const counts = new Uint8Array(length);
  // Ranges nest, and the innermost one decides.
  for (const range of ranges.sort((a, b) => size(b) - size(a))) {
    counts.fill(range.count ? 1 : 0, range.startOffset, range.endOffset);
  }
  return counts;
}
