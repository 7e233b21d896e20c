"""Detecting the set-up, validation and dev commands of a repository that has no config, from its manifests."""

import json
import re
import shlex
from collections.abc import Callable, Collection, Iterable, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import msgspec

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


class Folder(NamedTuple):
    """What detection may know of one folder of a repository."""

    path: str  # "" for the top
    names: Collection[str]  # the names of the files and folders in it
    read: Callable[[str], str]  # returns the text of a file in it
    has: Callable[[str], bool]  # whether a path further down exists
    mentions: Callable[[str], bool]  # whether a word occurs in the folder's Python files or their settings
    installed: Callable[[str], bool]  # whether a program is installed
    # The settings give the validation command, so set-up must install what tests need.
    own_check: bool = False


class Commands(NamedTuple):
    setup: str = ""
    validation: str = ""
    dev: str = ""


def _detect_node(folder: Folder) -> Commands | None:
    if "package.json" not in folder.names:
        return None
    manifest = _parse_manifest(json.loads, folder.read("package.json"))
    manager = _node_package_manager(folder, manifest)
    scripts = _subtable(manifest, "scripts")
    setup = f"{manager} install"
    dev = _dev_command(manager, str(scripts.get("dev", "")))

    test_script = str(scripts.get("test", ""))
    if not test_script or "no test specified" in test_script:  # what `npm init` writes
        return Commands(setup, dev=dev)

    # `bun test` would be bun's own runner, not the script.
    test = "bun run test" if manager == "bun" else f"{manager} test"
    if "react-scripts" in test_script:
        test = f"CI=true {test}"  # otherwise it would watch for ever
    return Commands(setup, test, dev)


def _node_package_manager(folder: Folder, manifest: dict[str, Any]) -> str:
    """Return the package manager that the manifest declares, or else that a lock file implies, or else npm."""
    declared = str(manifest.get("packageManager")).partition("@")[0]
    if declared in _NODE_LOCK_FILES.values():
        return declared
    for lock_file, manager in _NODE_LOCK_FILES.items():
        if lock_file in folder.names:
            return manager
    return "npm"


def _dev_command(manager: str, script: str) -> str:
    """Return the command that runs a package's `dev` script on $PORT, or "" if it has no such script."""
    if not script:
        return ""
    command = f"{manager} run dev"

    # Most servers read PORT. These take only a flag, which reaches the script's last command.
    last_command = re.split(r"[;&|]", script)[-1]
    needs_flag = re.match(
        r"\s*(\w+=\S+\s+)*(vite|astro|ng|webpack|webpack-dev-server|vitepress|wrangler)\s", f"{last_command} "
    )
    if not needs_flag:
        return command
    if manager == "npm":
        command += " --"
    return f'{command} --port "$PORT"'


def _detect_python(folder: Folder) -> Commands | None:
    if not any(name in folder.names for name in ("pyproject.toml", "setup.py", "requirements.txt")):
        return None
    manifest: dict[str, Any] = {}
    if "pyproject.toml" in folder.names:
        manifest = _parse_manifest(msgspec.toml.decode, folder.read("pyproject.toml"))
    runner = _python_runner(folder)

    has_uv_lock = "uv.lock" in folder.names
    uses_poetry = "poetry.lock" in folder.names or bool(_subtable(manifest, "tool", "poetry"))
    if uses_poetry and not has_uv_lock:
        return _poetry_commands(folder, manifest, runner)

    requirements = _requirements_files(folder)
    if has_uv_lock or ("project" in manifest and folder.installed("uv")):
        return _uv_commands(folder, manifest, runner, requirements)
    return _pip_commands(folder, manifest, runner, requirements)


def _requirements_files(folder: Folder) -> list[str]:
    return [name for name in _REQUIREMENTS if name.partition("/")[0] in folder.names and folder.has(name)]


def _poetry_commands(folder: Folder, manifest: dict[str, Any], runner: str) -> Commands:
    poetry = "uvx poetry" if folder.installed("uv") and not folder.installed("poetry") else "poetry"
    setup = f"{poetry} install"
    groups = _subtable(manifest, "tool", "poetry", "group")
    for name in _test_groups(groups):
        if _subtable(groups, name).get("optional"):
            setup += f" --with {name}"

    if not runner:
        return Commands(setup)
    return Commands(setup, f"{poetry} run python -m {runner}")


def _uv_commands(folder: Folder, manifest: dict[str, Any], runner: str, requirements: list[str]) -> Commands:
    extras = _test_groups(_subtable(manifest, "project", "optional-dependencies"))
    groups = _test_groups(_subtable(manifest, "dependency-groups"))

    setup = "uv sync"
    for name in extras:
        setup += f" --extra {name}"
    for name in groups:
        if name != "dev":
            setup += f" --group {name}"
    if "workspace" in _subtable(manifest, "tool", "uv"):
        setup += " --all-packages"
    if not runner:
        return Commands(setup)

    run = "uv run"
    dependencies = [_subtable(manifest, "project").get("dependencies"), *extras.values(), *groups.values()]
    declares_pytest = re.search(r"'pytest\b(?!-)", str(dependencies)) is not None
    if runner == "pytest" and not declares_pytest:
        for name in requirements:
            run += f" --with-requirements {name}"
        run += " --with pytest"
        if folder.own_check:
            requirement_flags = "".join(f"-r {name} " for name in requirements)
            setup += f" && uv pip install {requirement_flags}pytest"
    return Commands(setup, f"{run} python -m {runner}")


def _pip_commands(
    folder: Folder, manifest: dict[str, Any], runner: str, requirements: list[str]
) -> Commands | None:
    """Return the commands for a virtualenv that pip fills, or None if there is nothing to install."""
    arguments = []
    for name in requirements:
        arguments += ["-r", name]
    is_package = "setup.py" in folder.names or "project" in manifest or "build-system" in manifest
    if is_package:
        extras = _test_groups(_subtable(manifest, "project", "optional-dependencies"))
        project = f".[{','.join(extras)}]" if extras else "."
        arguments += ["-e", project]
    if not arguments:
        return None  # a pyproject.toml that only holds tools' settings

    for group in _test_groups(_subtable(manifest, "dependency-groups")).values():
        if isinstance(group, list):
            arguments += [dependency for dependency in group if isinstance(dependency, str)]
    if runner == "pytest":
        arguments.append("pytest")

    install = shlex.join([".venv/bin/pip", "install", *arguments])
    setup = f"python3 -m venv .venv && echo '*' > .venv/.gitignore && {install}"
    if not runner:
        return Commands(setup)
    return Commands(setup, f".venv/bin/python -m {runner}")


def _python_runner(folder: Folder) -> str:
    """Return what follows `python -m` to run the folder's tests, or "" if it has none."""
    if not folder.mentions("def test_"):
        return ""
    tests = next((name for name in ("tests", "test") if name in folder.names), "")
    if tests and folder.mentions("unittest.TestCase") and not folder.mentions("pytest"):
        return f"unittest discover -s {tests}"
    return "pytest"  # which runs either style


def _detect_cargo(folder: Folder) -> Commands | None:
    if "Cargo.toml" not in folder.names:
        return None
    manifest = _parse_manifest(msgspec.toml.decode, folder.read("Cargo.toml"))
    if "workspace" in manifest and "default-members" not in _subtable(manifest, "workspace"):
        # If the workspace's root is a package too, cargo would otherwise build only that one.
        return Commands("cargo build --workspace", "cargo test --workspace")
    return Commands("cargo build", "cargo test")


def _detect_go(folder: Folder) -> Commands | None:
    if "go.mod" not in folder.names:
        return None
    return Commands("go mod download", "go test ./...")


_TOOLCHAINS = (_detect_node, _detect_python, _detect_cargo, _detect_go)


def declares_dependencies(path: str) -> bool:
    """Whether the path is one of a toolchain's manifests or lock files, in any folder."""
    return any(f"/{path}".endswith(f"/{name}") for name in _DEPENDENCY_FILES)


def may_be_project(folder_name: str) -> bool:
    """Whether a folder at the top of a repository may hold a project of its own."""
    return not _NOT_PROJECTS.fullmatch(folder_name)


def detect(top: Folder, below: Sequence[Folder]) -> Commands:
    """Return a repository's commands, given its top folder and the folders directly below it.

    A toolchain at the top covers its own workspace. One that is not there is looked for one folder down.
    """
    subfolders = [folder for folder in below if may_be_project(folder.path)]
    projects: list[tuple[str, Commands]] = []
    for detect_toolchain in _TOOLCHAINS:
        commands = detect_toolchain(top)
        if commands is not None:
            projects.append(("", commands))
            continue
        for folder in subfolders:
            commands = detect_toolchain(folder)
            if commands is not None:
                projects.append((folder.path, commands))

    dev_servers = [(path, project.dev) for path, project in projects if project.dev]
    return Commands(
        setup=_chain_commands((path, project.setup) for path, project in projects),
        validation=_chain_commands((path, project.validation) for path, project in projects),
        dev=_chain_commands(dev_servers[:1]),
    )


def _chain_commands(steps: Iterable[tuple[str, str]]) -> str:
    """Join pairs of a folder and a command into one shell command that runs each in its folder."""
    commands = []
    for path, command in steps:
        if not command:
            continue
        if path:
            command = f"(cd {shlex.quote(path)} && {command})"
        commands.append(command)
    return " && ".join(commands)


def _test_groups(groups: dict[str, Any]) -> dict[str, Any]:
    """Return the extras or dependency groups whose names say that tests need them."""
    return {name: groups[name] for name in ("dev", "test", "tests", "testing") if name in groups}


def _parse_manifest(parse: Callable[[str], Any], text: str) -> dict[str, Any]:
    """Parse a manifest, and return an empty table if it is invalid."""
    # The tool itself will say what is wrong with its manifest.
    with suppress(ValueError, RecursionError, msgspec.DecodeError):
        return _subtable(parse(text.removeprefix("\ufeff")))
    return {}


def _subtable(value: Any, *keys: str) -> dict[str, Any]:
    """Return the table under this path of keys, or an empty one if there is no table there."""
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value if isinstance(value, dict) else {}
