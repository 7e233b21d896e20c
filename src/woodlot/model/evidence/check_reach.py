"""Following a check's commands to the scripts, make targets, package scripts and tools that they reach."""

import os
import re
from collections.abc import Callable, Iterator
from fnmatch import fnmatch

from woodlot.model.evidence import makefiles
from woodlot.model.evidence.files import Files
from woodlot.model.evidence.script_names import is_shell_script, names_run_by_program, names_run_by_shell
from woodlot.model.evidence.source_text import language_of
from woodlot.model.evidence.tables import parse_table, table_at

# A tool -> the names of its own settings files. Its section in a manifest goes by its name.
SETTINGS_FILES = {
    "pytest": "pytest.ini .pytest.ini pytest.toml .pytest.toml",
    "coverage": ".coveragerc",
    "ruff": "ruff.toml .ruff.toml",
    "mypy": "mypy.ini .mypy.ini",
    "pyright": "pyrightconfig.json",
    "flake8": ".flake8",
    "pylint": ".pylintrc pylintrc",
    "black": "",
    "tox": "tox.ini tox.toml",
    "nox": "noxfile.py",
    "pre-commit": ".pre-commit-config.yaml",
    "jest": "jest.config.* jest.setup.*",
    "vitest": "vitest.config.* vitest.workspace.* vite.config.*",
    "mocha": ".mocharc*",
    "ava": "ava.config.*",
    "playwright": "playwright.config.*",
    "c8": ".c8rc*",
    "nyc": ".nycrc*",
    "eslint": "eslint.config.* .eslintrc* .eslintignore",
    "prettier": ".prettierrc* prettier.config.* .prettierignore",
    "biome": "biome.json biome.jsonc",
    "tsc": "tsconfig*.json",
    "golangci-lint": ".golangci.*",
    "clippy": "clippy.toml .clippy.toml",
    "nextest": "nextest.toml",
    "rspec": ".rspec",
    "rake": "Rakefile",
    "just": "justfile Justfile",
    "task": "Taskfile.yml Taskfile.yaml",
    "cargo": "",
}
_HELPER_PROGRAM = r"(^|/)(scripts?|tools|ci|\.ci|hack)/|^(check|run|lint|ci|tasks)[^/]*$|config"
_RUNS_TESTS = r"\b(pytest|unittest|jest|vitest|mocha|tox|make|npm|pnpm|yarn|(go|cargo) test)\b|node .*--test"


class Reach:
    """What the commands of a check reach in one tree: scripts, targets of make, package scripts and tools."""

    def __init__(self, commands: str, files: Files, is_test: Callable[[str], bool]) -> None:
        self._files = files
        self._is_test = is_test
        self.scripts: set[str] = set()
        self.tools: set[str] = set()
        self.package_scripts: set[str] = set()
        self.make_targets: set[str] = set()
        self._folders = {"."}  # those that the commands may run in
        self._follow(commands, ".")

    def _follow(self, commands: str, folder: str, *, is_shell: bool = True) -> None:
        """Note all that some commands reach. `folder` is that of the file which has them."""
        commands = re.sub(r"(?m)(^|\s)#.*", "", commands)
        words = set(re.findall(r"[\w.:@-]+", commands))
        self.tools |= words.intersection(SETTINGS_FILES)
        if "py.test" in words:
            self.tools.add("pytest")
        if "pytest" in self.tools and self._measures_coverage(commands):
            self.tools.add("coverage")
        for entered in re.findall(r"(?:\bcd|-C|--prefix|--dir) +['\"]?([\w./-]+)", commands):
            self._folders.add(os.path.normpath(entered))

        for path in self._scripts_named(commands, folder, is_shell=is_shell):
            if path not in self.scripts and self._is_part_of_the_check(path):
                self.scripts.add(path)
                text = self._files.text(path)
                self._follow(text, os.path.dirname(path), is_shell=is_shell_script(path, text))
        if words & {"npm", "pnpm", "yarn", "bun", "run-s", "run-p", "npm-run-all", "turbo", "--run"}:
            self._follow_package_scripts(commands)
        if words & {"make", "MAKE"}:
            self._follow_make(words)
        if "tox" in words:
            self.tools.add("pytest")

    def _measures_coverage(self, commands: str) -> bool:
        """Whether pytest is given --cov, by these commands or by its settings."""
        settings = map(self._files.text, ("pyproject.toml", "setup.cfg", "tox.ini", "pytest.ini"))
        return any("--cov" in text for text in (commands, *settings))

    def _is_part_of_the_check(self, path: str) -> bool:
        """Whether a file that the check runs is neither a test nor the product. A `test.sh` may be either."""
        if not self._is_test(path):
            return language_of(path) == "other" or re.search(_HELPER_PROGRAM, path) is not None
        text = self._files.text(path)
        starts_tests = os.path.basename(path).startswith(("run", "check")) or re.search(_RUNS_TESTS, text)
        return is_shell_script(path, text) and bool(starts_tests)

    def _scripts_named(self, commands: str, folder: str, *, is_shell: bool) -> Iterator[str]:
        """Yield the tree's files that the commands run."""
        names = names_run_by_shell(commands) if is_shell else names_run_by_program(commands)
        for name in names:
            for start in sorted({folder, *self._folders}):
                path = os.path.normpath(os.path.join(start, name))
                if path in self._files:
                    yield path

    def _follow_package_scripts(self, commands: str) -> None:
        """Follow the scripts of every package.json that the commands may mean."""
        patterns = set(re.findall(r"[\w:.*-]*\w[\w:.*-]*", commands))
        if re.search(r"\bnpm t\b", commands):
            patterns.add("test")
        if patterns & {"install", "ci"}:
            patterns |= {"install", "prepare"}
        patterns |= {prefix + pattern for pattern in patterns for prefix in ("pre", "post")}

        for manifest in self._named("package.json"):
            scripts = table_at(parse_table(manifest, self._files.text(manifest)), "scripts")
            for name, script in scripts.items():
                is_named = any(fnmatch(name, pattern) for pattern in patterns)
                if is_named and f"{manifest}:{name}" not in self.package_scripts:
                    self.package_scripts.add(f"{manifest}:{name}")
                    self._follow(str(script), os.path.dirname(manifest))

    def _follow_make(self, words: set[str]) -> None:
        """Follow the targets among these words, or else the first one, with all that they depend on."""
        for folder in sorted(self._folders):
            for name in makefiles.NAMES:
                makefile = os.path.normpath(os.path.join(folder, name))
                text = self._files.text(makefile)
                rules = makefiles.rules_of(text)
                first_target = [target for target in rules if not target.startswith(".")][:1]
                for target in [target for target in rules if target in words] or first_target:
                    self._follow_target(makefile, rules, target)

    def _follow_target(self, makefile: str, rules: dict[str, str], target: str) -> None:
        if f"{makefile}:{target}" in self.make_targets or target not in rules:
            return
        self.make_targets.add(f"{makefile}:{target}")
        prerequisites, _, recipe = rules[target].partition("\n")
        for prerequisite in prerequisites.split():
            self._follow_target(makefile, rules, prerequisite)
        variables = makefiles.variables_used(self._files.text(makefile), recipe)
        self._follow(
            "\n".join([recipe.replace("$(PYTHON)", "python"), *variables]), os.path.dirname(makefile)
        )

    def _named(self, name: str) -> list[str]:
        return [
            path for path in self._files.paths if os.path.basename(path) == name and not self._is_test(path)
        ]
