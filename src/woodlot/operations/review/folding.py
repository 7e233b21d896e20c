"""Which of a change's files are folded away in a review."""

import re
from collections.abc import Iterator

from woodlot.model.review import generated_files
from woodlot.model.review.patch import FileChange
from woodlot.operations.core.workspace import Workspace
from woodlot.system.git import null_terminated

_AT_ONCE = 500  # paths on one command line


def folded_files(workspace: Workspace, base: str, tree: str, changes: list[FileChange]) -> dict[str, str]:
    """Each with its kind. Attributes are the main checkout's, so that a change cannot fold itself with one."""
    paths = [change.path for change in changes]
    marked = list(_marked(workspace, tree, paths))
    # Adding the mark to a file that a person wrote does not fold it.
    always = {
        *_marked(workspace, base, marked),
        *(change.path for change in changes if change.status == "added"),
    }
    kinds = {path: generated_files.by_name(path) for path in paths} | dict.fromkeys(
        always.intersection(marked), "generated"
    )
    if paths and not workspace.repository.bare:
        rows = workspace.landing_git.fields(
            "check-attr", "-z", "--stdin", "linguist-generated", stdin=null_terminated(paths)
        )
        for path, value in zip(rows[::3], rows[2::3], strict=True):
            if value != "unspecified":
                kinds[path] = "generated" * (value in ("set", "true"))
    return {path: kind for path, kind in kinds.items() if kind}


def _marked(workspace: Workspace, tree: str, paths: list[str]) -> Iterator[str]:
    """Those that say at their top that a program wrote them."""
    flags = ["-I", "-z", "-n", "-o", "--no-color", "--no-column", "--full-name", "--max-count=1", "-E"]
    for start in range(0, len(paths), _AT_ONCE):
        some = paths[start : start + _AT_ONCE]
        found = workspace.repository.git.run(
            "--literal-pathspecs", "grep", *flags, generated_files.MARK, tree, "--", *some, accept=(0, 1)
        )
        for path, line in re.findall(rf"{tree}:([^\0]*)\0(\d+)\0", found.out):
            if int(line) <= generated_files.MARK_LINES:
                yield path
