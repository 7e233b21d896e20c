"""Picking out what matters to the check in a file, which may hold much else."""

import ast
import os
import re
from collections.abc import Iterable
from fnmatch import fnmatch
from typing import Any

from woodlot.model.evidence import makefiles
from woodlot.model.evidence.check_reach import SETTINGS_FILES, Reach
from woodlot.model.evidence.source_text import code_of, parse_python
from woodlot.model.evidence.tables import parse_table, value_at

MANIFESTS = ("pyproject.toml", "setup.cfg", "tox.ini", "package.json", "Cargo.toml")
WHOLE_FILE = "the whole file"  # the name of the one setting in a file that is all the check's

_WOODLOT_SETTINGS = ".agents/.worktree-config.toml"
_WOODLOT_KEYS = (
    "setup_script validation_command check_runner env_file evidence test_files test_reports".split()
)
_CARGO_KEYS = [
    *(("lib", key) for key in ("test", "doctest", "harness")),
    ("package", "autotests"),
    ("workspace", "default-members"),
    ("test",),
    ("lints",),
]


def changed_settings(reaches: Iterable[Reach], path: str, old: str, new: str) -> list[str]:
    """Return the names of the settings that differ between two versions of a file, and matter to the check."""
    names: set[str] = set()
    for reach in reaches:
        before = _settings_in(reach, path, old)
        after = _settings_in(reach, path, new)
        names |= {name for name in before.keys() | after.keys() if before.get(name) != after.get(name)}
    return sorted(names)


def _settings_in(reach: Reach, path: str, text: str) -> dict[str, Any]:
    """Return what matters to the check in one version of a file, by name."""
    name = os.path.basename(path)
    patterns = [pattern for tool in reach.tools for pattern in SETTINGS_FILES[tool].split()]
    if name == "conftest.py":
        return _pytest_hooks(text)
    if name in makefiles.NAMES:
        return _reached_rules(reach, path, text)
    if path in reach.scripts or any(fnmatch(name, pattern) for pattern in patterns):
        return {WHOLE_FILE: code_of(path, text)}
    if name not in MANIFESTS and path != _WOODLOT_SETTINGS:
        return {}

    table = parse_table(path, text)
    found = {".".join(keys): value_at(table, keys) for keys in manifest_keys(reach, path, table)}
    return {key: value for key, value in found.items() if value is not None}


def manifest_keys(reach: Reach, path: str, table: dict[str, Any]) -> list[tuple[str, ...]]:
    """Return the paths of keys that matter to the check in a manifest."""
    name = os.path.basename(path)
    if path == _WOODLOT_SETTINGS:
        return [(key,) for key in _WOODLOT_KEYS]
    if name == "pyproject.toml":
        return [("tool", tool) for tool in sorted(reach.tools)]
    if name in ("setup.cfg", "tox.ini"):
        return [(section,) for section in table if reach.tools.intersection(re.split("[:-]", section))]
    if name == "package.json":
        scripts = [
            key.removeprefix(f"{path}:") for key in reach.package_scripts if key.startswith(f"{path}:")
        ]
        settings = [("eslintConfig" if tool == "eslint" else tool,) for tool in sorted(reach.tools)]
        return [*(("scripts", script) for script in sorted(scripts)), *settings]
    if name == "Cargo.toml" and "cargo" in reach.tools:
        return list(_CARGO_KEYS)
    return []


def _reached_rules(reach: Reach, path: str, text: str) -> dict[str, Any]:
    """Return the rules of a makefile that the check reaches, each with the variables that it uses."""
    rules: dict[str, Any] = {}
    for target, rule in makefiles.rules_of(text).items():
        if f"{path}:{target}" in reach.make_targets:
            rules[f"the target {target}"] = (code_of(path, rule), makefiles.variables_used(text, rule))
    if rules:
        rules["make's own settings"] = makefiles.own_settings(text)
    return rules


def _pytest_hooks(text: str) -> dict[str, Any]:
    """Return the hooks and settings in a conftest.py. Its fixtures are part of the tests."""
    module = parse_python(text)
    hooks: dict[str, Any] = {}
    for statement in module.body if module else []:
        code = ast.unparse(statement)
        if isinstance(statement, ast.FunctionDef):
            named = re.match(r"pytest_\w+", statement.name)
        else:
            named = re.search(r"\bcollect_ignore\w*|^pytest_plugins", code)
        if named:
            hooks[named[0]] = hooks.get(named[0], "") + code
    return hooks
