"""Whether installs that were made for one tree may hold something that another tree no longer asks for."""

import re
from collections.abc import Callable, Mapping
from pathlib import PurePosixPath

_DECLARING = re.compile(
    r"(^|/)[^/]*(requirements|constraints|dependencies|\bdeps\b|vendor)[^/]*(/|$)|\b(lockb?|packages?|shrinkwrap)\b[^/]*$"
    r"|(^|/)(setup\.py|conanfile\.py|build\.rs|mix\.exs|go\.(mod|sum|work)|pom\.xml|composer\.json|CMakeLists\.txt"
    r"|environment\.ya?ml|pnpm-workspace\.yaml|deno\.jsonc?|\.\w+rc|\.[\w-]+-versions?|\.gitmodules|\w+file)$"
    r"|\.(toml|cfg|in|mk|nix|gradle(\.kts)?|gemspec|cabal|csproj|patch)$",
    re.IGNORECASE,
)
_CODE = re.compile(
    r"\.(py|[cm]?[jt]sx?|rs|go|rb|java|kt|swift|c|h|cc|cpp|hpp|cs|php|exs?|vue|svelte|s?css|html|md|rst)$"
)
_BUILD_CODE = ("setup.py", "conanfile.py", "build.rs", "mix.exs")
_RUN_BY = {
    "make": "Makefile",
    "just": "justfile",
    "npm": "package.json",
    "pnpm": "package.json",
    "yarn": "package.json",
}


def may_have_dropped(shrunk: Mapping[str, bool], setup: str, read: Callable[[str], str]) -> bool:
    """`shrunk` has each path that lost a line, and whether it is gone. `read` gives a file of the earlier tree."""
    if not (shrunk and setup):
        return False
    words = _words(setup)
    scripts = {*words, *(_RUN_BY[word] for word in words if word in _RUN_BY)}
    further = {word for script in scripts for word in _words(read(script))}
    for path, gone in shrunk.items():
        file = PurePosixPath(path)
        is_code = _CODE.search(path) is not None and file.name not in _BUILD_CODE
        named = words if is_code and not gone else words | further
        folders = {str(folder) for folder in file.parents[:-1]} if gone or not is_code else set()
        if (not is_code and _DECLARING.search(path)) or not named.isdisjoint({path, file.name, *folders}):
            return True
    return False


def _words(text: str) -> set[str]:
    return {word.removeprefix("./").strip("/") for word in re.findall(r"[\w./-]+", text)} - {"", "."}
