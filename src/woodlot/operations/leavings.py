"""Telling what validation leaves behind from work. In doubt it is work, because the review then shows it."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

from woodlot.operations.workspace import Workspace
from woodlot.system.git import EVERY_SUBMODULE
from woodlot.system.snapshot import unstaged_paths

_TOOL_OUTPUT = re.compile(
    r"(^|/)(__pycache__|node_modules|target|htmlcov|coverage|\.venv|\.tox|\.nyc_output|\.\w*cache|[^/]*\.egg-info)/"
    r"|(^|/)\.coverage[^/]*$|\.(pyc|tsbuildinfo)$"
)


class Leavings:
    """Watches the validation runs of one submission. Everything under review is staged when each begins."""

    def __init__(self, space: Workspace) -> None:
        self.space = space
        self._suspects: set[str] = set()  # changed during a run, by it or by someone at work meanwhile

    @contextmanager
    def sorted_out(self) -> Iterator[None]:
        git, byproducts = self.space.git, self.space.byproducts
        known = set(filter(byproducts.unchanged, unstaged_paths(git)))
        stamps = {path: byproducts.stamp(path) for path in self._suspects}
        work = (
            set(git.fields("diff-index", "--cached", "--name-only", "-z", EVERY_SUBMODULE, "HEAD"))
            - self._suspects
        )
        try:
            yield
        finally:
            untracked = git.fields("ls-files", "-z", "--others", "--exclude-standard")
            rewritten = {path for path, stamp in stamps.items() if byproducts.stamp(path) != stamp}
            byproducts.add(
                rewritten | {path for path in untracked if path in known or _TOOL_OUTPUT.search(path)}
            )
            self._suspects |= {path for path in unstaged_paths(git) if not byproducts.unchanged(path)} - work
