// Every Node.js process of the check loads this first. It gives jest and vitest the flags for their reports, and
// follows the lines that any other of the project's programs runs.

const { existsSync, realpathSync } = require("node:fs");
const { basename, join } = require("node:path");
const { isMainThread } = require("node:worker_threads");
const probe = require("./probe.cjs");

const JEST = /\/node_modules\/(jest\/bin\/jest|jest-cli\/bin\/jest|react-scripts\/scripts\/test)\.js$/;
const VITEST = /\/node_modules\/vitest\/vitest\.mjs$/;
// The project's own flags for what the probe sets, and those of them that take the next argument as their value.
const REPLACED_FLAG = /^--(no-)?(coverage|collectCoverage|json$|outputFile|bail)/;
const FLAG_WITH_VALUE = /^--(coverageDirectory|coverageReporters|collectCoverageFrom|outputFile(\.\w+)?)$/;

/** Give the runner these flags, in place of its own for the same things. */
function setFlags(flags) {
  const kept = process.argv.filter((argument, index) => {
    const previous = process.argv[index - 1] ?? "";
    const isValue = FLAG_WITH_VALUE.test(previous) || (previous === "--bail" && /^\d+$/.test(argument));
    return !isValue && !REPLACED_FLAG.test(argument);
  });
  if (probe.onlyPattern) flags.push(`--testNamePattern=${probe.onlyPattern}`);

  const end = kept.includes("--") ? kept.indexOf("--") : kept.length;
  kept.splice(end, 0, ...flags);
  process.argv.splice(0, process.argv.length, ...kept);
}

function jestFlags() {
  const flags = ["--json", `--outputFile=${probe.reportPath("jest-json")}`, "--bail=0"];
  if (!probe.followed.length) return [...flags, "--coverage=false"];
  return [
    ...flags,
    "--coverage",
    "--coverageThreshold={}",
    "--coverageReporters=json",
    `--coverageDirectory=${probe.reportPath("coverage")}`,
    ...probe.followed.map((path) => `--collectCoverageFrom=**/${basename(path).replace(/[^\w.-]/g, "?")}`),
  ];
}

function vitestFlags() {
  const flags = ["--reporter=default", "--reporter=json", `--outputFile.json=${probe.reportPath("jest-json")}`];
  if (!probe.followed.length) return [...flags, "--bail=0", "--coverage.enabled=false"];
  // vitest's own providers are packages that the project may not have.
  const provider = join(probe.folder, "node", "vitest_coverage.mjs");
  return [
    ...flags,
    "--bail=0",
    "--coverage.enabled=true",
    "--coverage.provider=custom",
    `--coverage.customProviderModule=${provider}`,
  ];
}

/** Whether this process may run the project's code, unlike a package manager or a linter. */
function runsProjectCode(script) {
  // `node --test` only starts a process for each file, and has no inspector itself.
  if (script.includes("/node_modules/") || process.execArgv.includes("--test")) return false;
  return script === "" || script.startsWith(`${probe.root}/`);
}

const script = process.argv[1] && existsSync(process.argv[1]) ? realpathSync(process.argv[1]) : "";
if (JEST.test(script)) {
  if (isMainThread) setFlags(jestFlags());
} else if (VITEST.test(script)) {
  if (isMainThread) setFlags(vitestFlags());
} else if (probe.followed.length && runsProjectCode(script)) {
  const coverage = require("./v8_coverage.cjs");
  coverage.start();
  process.on("exit", coverage.write);
}
