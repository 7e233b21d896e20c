// A coverage provider for vitest. Each worker writes its own report, so the provider itself has nothing to do.

import { createRequire } from "node:module";

// Loaded by Node.js itself, so that a worker keeps one session with V8 for all of its test files.
const coverage = createRequire(import.meta.url)("./v8_coverage.cjs");
const nothing = () => {};

export default {
  startCoverage: coverage.start,
  takeCoverage: coverage.write,
  stopCoverage: nothing,
  getProvider() {
    let options;
    return {
      name: "woodlot",
      initialize(vitest) {
        options = vitest.config.coverage;
      },
      resolveOptions: () => options,
      clean: nothing,
      onAfterSuiteRun: nothing,
      generateCoverage: nothing,
      reportCoverage: nothing,
    };
  },
};
