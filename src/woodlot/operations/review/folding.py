"""Which of a change's files are folded away in a review: lock files and generated files."""

import re
from collections.abc import Iterator

from woodlot.model.review import generated_files
from woodlot.model.review.patch import FileChange
from woodlot.operations.core.workspace import Workspace
from woodlot.system.git import null_terminated

_PATHS_PER_COMMAND = 500


def folded_files(workspace: Workspace, base: str, tree: str, changes: list[FileChange]) -> dict[str, str]:
    """Return the changed files to fold, each with its kind.

    A file is known by its name, or by a mark at its top. Its linguist-generated attribute overrules both.
    """
    paths = [change.path for change in changes]
    kinds = {path: generated_files.kind_by_name(path) for path in paths}

    marked = list(_marked_as_generated(workspace, tree, paths))
    marked_in_base = set(_marked_as_generated(workspace, base, marked))
    added = {change.path for change in changes if change.status == "added"}
    for path in marked:
        # Adding the mark to a file that a person wrote does not fold it.
        if path in marked_in_base or path in added:
            kinds[path] = "generated"

    if paths and not workspace.repository.bare:
        # The attributes are the main checkout's, so that a change cannot fold itself by adding one.
        fields = workspace.landing_git.fields(
            "check-attr", "-z", "--stdin", "linguist-generated", stdin=null_terminated(paths)
        )
        for path, value in zip(fields[::3], fields[2::3], strict=True):
            if value in ("set", "true"):
                kinds[path] = "generated"
            elif value != "unspecified":
                kinds[path] = ""
    return {path: kind for path, kind in kinds.items() if kind}


def _marked_as_generated(workspace: Workspace, tree: str, paths: list[str]) -> Iterator[str]:
    """Yield those of the paths whose first lines, in `tree`, say that a program wrote them."""
    output = ["-z", "-n", "-o", "--no-color", "--no-column", "--full-name"]
    flags = [*output, "-I", "--no-recurse-submodules", "--max-count=1", "-E"]
    for start in range(0, len(paths), _PATHS_PER_COMMAND):
        batch = paths[start : start + _PATHS_PER_COMMAND]
        result = workspace.repository.git.run(
            "--literal-pathspecs", "grep", *flags, generated_files.MARK, tree, "--", *batch, accept=(0, 1)
        )
        for path, line in re.findall(rf"{tree}:([^\0]*)\0(\d+)\0", result.out):
            if int(line) <= generated_files.MARK_LINES:
                yield path
