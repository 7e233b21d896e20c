"""Finding the files that the check itself runs or is configured by, and the part of each that matters to it."""

import ast
import os
import re
from collections.abc import Callable, Iterable, Iterator
from fnmatch import fnmatch
from typing import Any

from woodlot.model.evidence.files import Files
from woodlot.model.evidence.source_text import code_of, parse_python
from woodlot.model.evidence.tables import parse_table, table_at, value_at

WOODLOT_SETTINGS = ".agents/.worktree-config.toml"
_WOODLOT_KEYS = (
    "setup_script validation_command check_runner env_file evidence test_files test_reports".split()
)

# A tool -> the names of its own settings files. Its sections in the files below go by its name.
_SETTINGS_FILES = {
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
MANIFESTS = ("pyproject.toml", "setup.cfg", "tox.ini", "package.json", "Cargo.toml")
_MAKEFILES = ("GNUmakefile", "makefile", "Makefile")
_CARGO_TEST_KEYS = ("test", "doctest", "harness", "autotests", "default-members", "exclude")
_INTERPRETER = r"(?:ba|z|da)?sh|source|\.|python[\d.]*|node|tsx|ts-node|ruby|perl|include|-c|--config"
_RUNS_TESTS = r"\b(pytest|unittest|jest|vitest|mocha|tox|make|npm|pnpm|yarn|(go|cargo) test)\b|node .*--test"
_SCRIPT_FOLDER = r"(^|/)(scripts?|bin|tools|ci|\.ci|hack)/"
_MAKE_RULE = re.compile(r"(?m)^([^\s:=#][^:=#\n]*):(?!=)(.*(?:\n(?:\t.*|(?=\n*\t)))*)")


class Check:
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
        self.tools |= words.intersection(_SETTINGS_FILES)
        if "py.test" in words:
            self.tools.add("pytest")
        for entered in re.findall(r"(?:\bcd|-C|--prefix|--dir) +['\"]?([\w./-]+)", commands):
            self._folders.add(os.path.normpath(entered))

        for path in self._scripts_named(commands, folder, is_shell=is_shell):
            if path not in self.scripts and self._is_part_of_the_check(path):
                self.scripts.add(path)
                text = self._files.text(path)
                self._follow(text, os.path.dirname(path), is_shell=_is_shell_script(path, text))
        if words & {"npm", "pnpm", "yarn", "bun", "run-s", "run-p", "npm-run-all", "turbo", "--run"}:
            self._follow_package_scripts(commands)
        if words & {"make", "MAKE"}:
            self._follow_make(words)
        if "tox" in words:
            self.tools.add("pytest")

    def _is_part_of_the_check(self, path: str) -> bool:
        """Whether a file that the check runs is not one of the tests. A script such as `test.sh` may be either."""
        if not self._is_test(path):
            return True
        text = self._files.text(path)
        starts_tests = os.path.basename(path).startswith(("run", "check")) or re.search(_RUNS_TESTS, text)
        return _is_shell_script(path, text) and bool(starts_tests)

    def _scripts_named(self, commands: str, folder: str, *, is_shell: bool) -> Iterator[str]:
        """Yield the files that the commands run. A file that is only an argument, as of a linter, is not one."""
        # What comes before a path, as in "$(dirname "$0")/x.sh" or "$ROOT/x.sh", is taken to lead to a known folder.
        commands = re.sub(r"""["']?(\$\(dirname [^)]*\)|\$\{[^}]*\}|\$\w+|\$\(\w+\))["']?/""", "./", commands)
        if is_shell:
            command_start = r"(?:^|[;&|({`]|\b(?:exec|then|do|else|if|time|run))\s*[@!-]?\s*(?:\w+=\S*\s+)*"
            interpreter = rf"(?:^|[\s;&|(/@])(?:{_INTERPRETER})[\s=]+(?:-\w+\s+)*"
            names = re.findall(rf"(?m)(?:{command_start}|{interpreter})['\"]?(?=([\w./-]+))", commands)
            modules = re.findall(r"-m +([\w.]+)", commands)
            names += [f"{module.replace('.', '/')}.py" for module in modules]
        else:
            quoted = re.findall(r"[\w./-]+", " ".join(re.findall(r"""["'`]([^"'`\n]+)["'`]""", commands)))
            names = [name for name in quoted if name.endswith(".sh") or re.search(_SCRIPT_FOLDER, name)]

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
            for name in _MAKEFILES:
                makefile = os.path.normpath(os.path.join(folder, name))
                text = self._files.text(makefile)
                rules = _make_rules(text)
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
        variables = _make_variables(self._files.text(makefile), recipe)
        self._follow(
            "\n".join([recipe.replace("$(PYTHON)", "python"), *variables]), os.path.dirname(makefile)
        )

    def _named(self, name: str) -> list[str]:
        return [
            path for path in self._files.paths if os.path.basename(path) == name and not self._is_test(path)
        ]

    def parts_of(self, path: str, text: str) -> dict[str, Any]:
        """Return what matters to the check in one version of a file, by the name of each part. "" names it whole."""
        name = os.path.basename(path)
        patterns = [pattern for tool in self.tools for pattern in _SETTINGS_FILES[tool].split()]
        if name == "conftest.py":
            return _pytest_hooks(text)
        if name in _MAKEFILES:
            return self._make_parts(path, text)
        if path in self.scripts or any(fnmatch(name, pattern) for pattern in patterns):
            return {"": code_of(path, text)}
        if self._is_test(path):
            return {}

        table = parse_table(path, text) if name in MANIFESTS or path == WOODLOT_SETTINGS else {}
        found = {".".join(keys): value_at(table, keys) for keys in self.keys_in(path, table)}
        return {key: value for key, value in found.items() if value is not None}

    def keys_in(self, path: str, table: dict[str, Any]) -> list[tuple[str, ...]]:
        """Return the keys that matter to the check in a manifest, which holds much else."""
        name = os.path.basename(path)
        if path == WOODLOT_SETTINGS:
            return [(key,) for key in _WOODLOT_KEYS]
        if name == "pyproject.toml":
            return [("tool", tool) for tool in sorted(self.tools)]
        if name in ("setup.cfg", "tox.ini"):
            return [(section,) for section in table if self.tools.intersection(re.split("[:-]", section))]
        if name == "package.json":
            scripts = [
                key.removeprefix(f"{path}:") for key in self.package_scripts if key.startswith(f"{path}:")
            ]
            settings = [("eslintConfig" if tool == "eslint" else tool,) for tool in sorted(self.tools)]
            return [*(("scripts", script) for script in sorted(scripts)), *settings]
        if name == "Cargo.toml" and "cargo" in self.tools:
            in_lib = [("lib", key) for key in _CARGO_TEST_KEYS]
            return [
                *in_lib,
                ("package", "autotests"),
                ("workspace", "default-members"),
                ("test",),
                ("lints",),
            ]
        return []

    def _make_parts(self, path: str, text: str) -> dict[str, Any]:
        """Return the rules of a makefile that the check reaches, and the variables that those use."""
        parts: dict[str, Any] = {}
        for target, rule in _make_rules(text).items():
            if f"{path}:{target}" in self.make_targets:
                parts[target] = (code_of(path, rule), _make_variables(text, rule))
        return parts


def changed_parts(checks: Iterable[Check], path: str, old: str, new: str) -> list[str]:
    """Return the names of the parts of a file that differ between two versions, and matter to any of the checks."""
    names: set[str] = set()
    for check in checks:
        before = check.parts_of(path, old)
        after = check.parts_of(path, new)
        names |= {name for name in before.keys() | after.keys() if before.get(name) != after.get(name)}
    return sorted(names)


def _is_shell_script(path: str, text: str) -> bool:
    if text.startswith("#!"):
        return re.match(r"#!.*sh\b", text) is not None
    return not re.search(r"\.(py|[cm]?[jt]s|rb|pl|json|toml|ya?ml)$", path)


def _make_rules(text: str) -> dict[str, str]:
    """Return each target's prerequisites, followed on later lines by its recipe."""
    rules: dict[str, str] = {}
    for targets, rule in _MAKE_RULE.findall(text.replace("\\\n", " ")):
        for target in targets.split():
            rules[target] = rules.get(target, "") + rule
    return rules


def _make_variables(makefile: str, rule: str) -> list[str]:
    """Return the values of the variables that a rule uses, directly or through others, or that are exported."""
    assignments = re.findall(r"(?m)^(export +)?(\w+) *[:?+]?= *(.*)", makefile.replace("\\\n", " "))
    used = rule
    values = []
    for exported, name, value in reversed(assignments):  # a variable is mostly set before its use
        if exported or re.search(rf"\$[({{]{name}[)}}]", used):
            values.append(value)
            used += value
    return values


def _pytest_hooks(text: str) -> dict[str, Any]:
    """Return the hooks and settings in a conftest.py. Its fixtures are part of the tests."""
    module = parse_python(text)
    parts: dict[str, Any] = {}
    for statement in module.body if module else []:
        code = ast.unparse(statement)
        if isinstance(statement, ast.FunctionDef):
            named = re.match(r"pytest_\w+", statement.name)
        else:
            named = re.search(r"\bcollect_ignore\w*|^pytest_plugins", code)
        if named:
            parts[named[0]] = parts.get(named[0], "") + code
    return parts
