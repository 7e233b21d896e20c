"""Set-up and validation commands for a repository that has no config, from its manifests and lock files."""

import json
import re
import shlex
from collections.abc import Callable, Collection, Iterable, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import msgspec


class Folder(NamedTuple):
    """What detection may know of one folder of a repository."""

    path: str  # "" for the top
    names: Collection[str]
    read: Callable[[str], str]
    has: Callable[[str], bool]  # for a path further down
    mentions: Callable[[str], bool]  # whether a word occurs in the folder's Python files or their settings
    installed: Callable[[str], bool]
    own_check: bool = (
        False  # the settings give the validation command, so set-up must install what tests need
    )


class Commands(NamedTuple):
    setup: str = ""
    validation: str = ""
    dev: str = ""


def _node(folder: Folder) -> Commands | None:
    if "package.json" not in folder.names:
        return None
    manifest = _table(json.loads, folder.read("package.json"))
    declared = str(manifest.get("packageManager")).partition("@")[0]
    locked = (manager for lock_file, manager in _NODE_LOCK_FILES.items() if lock_file in folder.names)
    manager = declared if declared in _NODE_LOCK_FILES.values() else next(locked, "npm")
    script = str(_at(manifest, "scripts").get("test", ""))
    dev = _dev_command(manager, str(_at(manifest, "scripts").get("dev", "")))
    if not script or "no test specified" in script:  # what `npm init` writes
        return Commands(f"{manager} install", dev=dev)
    # `bun test` would be bun's own runner, not the script; react-scripts would watch for ever.
    test = "bun run test" if manager == "bun" else f"{manager} test"
    return Commands(f"{manager} install", f"CI=true {test}" if "react-scripts" in script else test, dev)


def _dev_command(manager: str, script: str) -> str:
    """Most servers read PORT. These take only a flag, which reaches the script's last command."""
    last = re.split(r"[;&|]", script)[-1]
    needs_flag = re.match(
        r"\s*(\w+=\S+\s+)*(vite|astro|ng|webpack|webpack-dev-server|vitepress|wrangler)\s", f"{last} "
    )
    flag = f'{" --" * (manager == "npm")} --port "$PORT"' if needs_flag else ""
    return script and f"{manager} run dev{flag}"


def _python(folder: Folder) -> Commands | None:
    if not {"pyproject.toml", "setup.py", "requirements.txt"} & set(folder.names):
        return None
    manifest = (
        _table(msgspec.toml.decode, folder.read("pyproject.toml")) if "pyproject.toml" in folder.names else {}
    )
    runner = _python_runner(folder)
    extras = _for_tests(_at(manifest, "project", "optional-dependencies"))
    groups = _for_tests(_at(manifest, "dependency-groups"))
    if "uv.lock" not in folder.names and ("poetry.lock" in folder.names or _at(manifest, "tool", "poetry")):
        poetry = "uvx poetry" if folder.installed("uv") and not folder.installed("poetry") else "poetry"
        optional = [
            f" --with {name}"
            for name in _for_tests(_at(manifest, "tool", "poetry", "group"))
            if _at(manifest, "tool", "poetry", "group", name).get("optional")
        ]
        return Commands(
            f"{poetry} install" + "".join(optional), runner and f"{poetry} run python -m {runner}"
        )
    requirements = [
        name for name in _REQUIREMENTS if name.partition("/")[0] in folder.names and folder.has(name)
    ]
    if "uv.lock" in folder.names or ("project" in manifest and folder.installed("uv")):
        flags = [f" --extra {name}" for name in extras] + [
            f" --group {name}" for name in groups if name != "dev"
        ]
        flags += [" --all-packages"] * ("workspace" in _at(manifest, "tool", "uv"))
        wanted = [_at(manifest, "project").get("dependencies"), *extras.values(), *groups.values()]
        borrow = ""
        if runner == "pytest" and not re.search(r"'pytest\b(?!-)", str(wanted)):
            borrow = "".join(f"--with-requirements {name} " for name in requirements) + "--with pytest "
            if folder.own_check:
                flags.append(
                    " && uv pip install " + "".join(f"-r {name} " for name in requirements) + "pytest"
                )
        return Commands("uv sync" + "".join(flags), runner and f"uv run {borrow}python -m {runner}")
    needs = [word for name in requirements for word in ("-r", name)]
    if "setup.py" in folder.names or {"project", "build-system"} & manifest.keys():
        needs += ["-e", f".[{','.join(extras)}]" if extras else "."]
    if not needs:
        return None  # a pyproject.toml that only holds tools' settings
    needs += [
        need
        for group in groups.values()
        if isinstance(group, list)
        for need in group
        if isinstance(need, str)
    ]
    install = shlex.join([".venv/bin/pip", "install", *needs, *["pytest"] * (runner == "pytest")])
    setup = f"python3 -m venv .venv && echo '*' > .venv/.gitignore && {install}"
    return Commands(setup, runner and f".venv/bin/python -m {runner}")


def _python_runner(folder: Folder) -> str:
    if not folder.mentions("def test_"):
        return ""
    tests = next((name for name in ("tests", "test") if name in folder.names), "")
    if tests and folder.mentions("unittest.TestCase") and not folder.mentions("pytest"):
        return f"unittest discover -s {tests}"
    return "pytest"  # which runs either style


def _cargo(folder: Folder) -> Commands | None:
    if "Cargo.toml" not in folder.names:
        return None
    manifest = _table(msgspec.toml.decode, folder.read("Cargo.toml"))
    # Where the top is a package too, cargo would take that one alone.
    whole = "workspace" in manifest and "default-members" not in _at(manifest, "workspace")
    return Commands("cargo build" + " --workspace" * whole, "cargo test" + " --workspace" * whole)


def _go(folder: Folder) -> Commands | None:
    return Commands("go mod download", "go test ./...") if "go.mod" in folder.names else None


_TOOLCHAINS = (_node, _python, _cargo, _go)
_NODE_LOCK_FILES = {
    "bun.lock": "bun",
    "bun.lockb": "bun",
    "pnpm-lock.yaml": "pnpm",
    "yarn.lock": "yarn",
    "package-lock.json": "npm",
}
_REQUIREMENTS = (
    "requirements.txt",
    "requirements-dev.txt",
    "requirements-test.txt",
    "test-requirements.txt",
    "requirements/test.txt",
    "requirements/tests.txt",
)
# cargo and go are absent because their tests fetch whatever is missing.
_DEPENDENCY_FILES = (
    "package.json",
    *_NODE_LOCK_FILES,
    "pyproject.toml",
    "setup.py",
    "poetry.lock",
    "uv.lock",
    *_REQUIREMENTS,
)
# Folders whose manifests belong to something other than the product.
_NOT_PROJECTS = re.compile(
    r"[._-].*|docs?|examples?|samples?|tests?|fixtures|bench\w*|vendor|third.party|node_modules"
)


def declares_dependencies(path: str) -> bool:
    """Whether that is one of a toolchain's manifests or lock files, in any folder."""
    return any(f"/{path}".endswith(f"/{name}") for name in _DEPENDENCY_FILES)


def detect(top: Folder, below: Sequence[Folder]) -> Commands:
    """A toolchain at the top covers its own workspace; one that is not there is looked for one folder down."""
    candidates = [folder for folder in below if not _NOT_PROJECTS.fullmatch(folder.path)]
    found: list[tuple[str, Commands]] = []
    for toolchain in _TOOLCHAINS:
        if commands := toolchain(top):
            found.append(("", commands))
        else:
            found += [(folder.path, commands) for folder in candidates if (commands := toolchain(folder))]
    return Commands(
        _chained((path, commands.setup) for path, commands in found),
        _chained((path, commands.validation) for path, commands in found),
        _chained([(path, commands.dev) for path, commands in found if commands.dev][:1]),
    )


def _chained(steps: Iterable[tuple[str, str]]) -> str:
    return " && ".join(
        f"(cd {shlex.quote(path)} && {step})" if path else step for path, step in steps if step
    )


def _for_tests(sets: dict[str, Any]) -> dict[str, Any]:
    return {name: sets[name] for name in ("dev", "test", "tests", "testing") if name in sets}


def _table(parse: Callable[[str], Any], text: str) -> dict[str, Any]:
    # The tool itself will say what is wrong with its manifest.
    with suppress(ValueError, RecursionError, msgspec.DecodeError):
        return _at(parse(text.removeprefix("\ufeff")))
    return {}


def _at(value: Any, *keys: str) -> dict[str, Any]:
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value if isinstance(value, dict) else {}
