"""Reading the packages that a manifest asks for. Each is given with its version or source, as it is written."""

import ast
import os
import re
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from woodlot.model.evidence.source_text import parse_python
from woodlot.model.evidence.tables import parse_table, table_at
from woodlot.model.review.generated_files import kind_by_name

Package = tuple[str, str]  # its name, and its version or source
Reader = Callable[[str, str], Iterable[Package]]

_REQUIREMENTS = r"(^|/)([\w.-]*(requirements|constraints)[\w.-]*|requirements/[\w.-]+)\.(txt|in)$"


def manifest_reader(path: str) -> Reader | None:
    """Return the function that reads a manifest from its path and text, or None if the file is not one."""
    if re.search(_REQUIREMENTS, path):
        return _requirements_file
    return _READERS.get(os.path.basename(path))


def lists_packages(path: str) -> bool:
    """Whether a file is a manifest or a lock file."""
    return manifest_reader(path) is not None or kind_by_name(path) == "lock file"


def normal_name(name: str) -> str:
    """Return a Python package's name in the form in which two spellings of it are equal."""
    return re.sub(r"[-_.]+", "-", name).lower()


def _requirements(lines: Any, role: str = "") -> Iterator[Package]:
    """Yield the packages in a list of Python requirements. An option, such as another index, counts as one."""
    for line in lines if isinstance(lines, list) else []:
        text = line.strip() if isinstance(line, str) else ""
        match = re.match(r"--?[\w-]+|[A-Za-z0-9][\w.-]*", text)
        if match:
            name = match[0]
            yield (
                _with_role(name if name.startswith("-") else normal_name(name), role),
                text[len(name) :].strip(),
            )


def _with_role(name: str, role: str) -> str:
    return f"{name} ({role})" if role else name


def _described(value: Any) -> str:
    """Return a version, or a table with a version or a source, as text."""
    if isinstance(value, dict):
        return ", ".join(f"{key} {_described(inner)}" for key, inner in sorted(value.items()))
    return str(value)


def _entries(table: dict[str, Any], role: str = "") -> Iterator[Package]:
    for name, value in table.items():
        yield _with_role(name, role), _described(value)


def _requirements_file(_path: str, text: str) -> Iterator[Package]:
    without_comments = re.sub(r"(?m)(^|\s)#.*", "", text).replace("\\\n", " ")
    return _requirements(re.sub(r"\s--hash=\S+", "", without_comments).split("\n"))


def _pyproject(path: str, text: str) -> Iterator[Package]:
    table = parse_table(path, text)
    yield from _requirements(table_at(table, "project").get("dependencies"))
    yield from _requirements(table_at(table, "build-system").get("requires"), "build")
    for groups in (table_at(table, "project", "optional-dependencies"), table_at(table, "dependency-groups")):
        for group, requirements in groups.items():
            yield from _requirements(requirements, group)

    uv = table_at(table, "tool", "uv")
    yield from _entries(table_at(uv, "sources"), "source")
    for key in ("dev-dependencies", "override-dependencies", "constraint-dependencies"):
        yield from _requirements(uv.get(key), key.removesuffix("-dependencies"))
    poetry = table_at(table, "tool", "poetry")
    yield from _entries(table_at(poetry, "dependencies"))
    yield from _entries(table_at(poetry, "dev-dependencies"), "dev")
    for group in table_at(poetry, "group"):
        yield from _entries(table_at(poetry, "group", group, "dependencies"), group)

    for indexes in (uv.get("index"), poetry.get("source")):
        for index in indexes if isinstance(indexes, list) else []:
            yield "a package index", str(table_at(index).get("url"))


def _setup_cfg(path: str, text: str) -> Iterator[Package]:
    table = parse_table(path, text)
    yield from _requirements(table_at(table, "options").get("install_requires", "").split("\n"))
    for extra, requirements in table_at(table, "options.extras_require").items():
        yield from _requirements(requirements.split("\n"), extra)


def _setup_py(_path: str, text: str) -> Iterator[Package]:
    module = parse_python(text)
    for node in ast.walk(module) if module else []:
        if isinstance(node, ast.keyword) and node.arg == "install_requires":
            constants = [inner.value for inner in ast.walk(node.value) if isinstance(inner, ast.Constant)]
            yield from _requirements(constants)


def _package_json(path: str, text: str) -> Iterator[Package]:
    table = parse_table(path, text)
    yield from _entries(table_at(table, "dependencies"))
    for role in ("dev", "peer", "optional"):
        yield from _entries(table_at(table, f"{role}Dependencies"), role)
    for keys in (["overrides"], ["resolutions"], ["pnpm", "overrides"]):
        yield from _entries(table_at(table, *keys), "override")


def _cargo_toml(path: str, text: str) -> Iterator[Package]:
    table = parse_table(path, text)
    for section in (table, table_at(table, "workspace"), *table_at(table, "target").values()):
        yield from _entries(table_at(section, "dependencies"))
        yield from _entries(table_at(section, "dev-dependencies"), "dev")
        yield from _entries(table_at(section, "build-dependencies"), "build")
    for patches in table_at(table, "patch").values():
        yield from _entries(table_at(patches), "patch")


def _go_mod(_path: str, text: str) -> Iterator[Package]:
    text = re.sub(r"//.*", "", text)
    for directive, block, single in re.findall(r"(?m)^(require|replace)\s+(?:\(([^)]*)\)|(.+))", text):
        for line in (block or single).split("\n"):
            name, _, version = line.strip().partition(" ")
            if name:
                yield _with_role(name, "replaced" if directive == "replace" else ""), version.strip()


def _gemfile(_path: str, text: str) -> Iterator[Package]:
    for name, rest in re.findall(r"""(?m)^\s*gem ['"]([^'"]+)['"],?([^#\n]*)""", text):
        yield name, rest.strip()


def _composer_json(path: str, text: str) -> Iterator[Package]:
    table = parse_table(path, text)
    yield from _entries(table_at(table, "require"))
    yield from _entries(table_at(table, "require-dev"), "dev")


_READERS: dict[str, Reader] = {
    "pyproject.toml": _pyproject,
    "setup.cfg": _setup_cfg,
    "setup.py": _setup_py,
    "package.json": _package_json,
    "Cargo.toml": _cargo_toml,
    "go.mod": _go_mod,
    "Gemfile": _gemfile,
    "composer.json": _composer_json,
}
