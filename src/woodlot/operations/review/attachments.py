"""The files that an agent attaches to its request, such as a screenshot. They are shown, and never committed."""

import os
from collections.abc import Sequence
from pathlib import Path

from woodlot.model.errors import BadInput, NotFound
from woodlot.model.features.record import Feature
from woodlot.model.review.agent_reports import Attachment
from woodlot.model.text import format_size, printable
from woodlot.operations.core.fleet import Fleet
from woodlot.operations.core.operation import operation
from woodlot.operations.core.workspace import Workspace

MOST_FILES = 10
MOST_BYTES = 30_000_000  # of all the files together


def checked_attachments(cwd: Path, worktree_folder: Path, names: Sequence[str]) -> tuple[str, ...]:
    """Return the absolute paths of files to attach, or refuse them. A name is tried from each of the two folders."""
    if len(names) > MOST_FILES:
        raise BadInput(f"a request can have at most {MOST_FILES} attachments", hint="attach fewer")
    paths = []
    for name in names:
        readable = [path for path in (cwd / name, worktree_folder / name) if _is_readable_file(path)]
        if not readable:
            raise NotFound(
                f"there is no file {name} to attach", hint="check the path, and that it can be read"
            )
        paths.append(os.path.abspath(readable[0]))
    if sum(map(os.path.getsize, paths)) > MOST_BYTES:
        raise BadInput(
            f"the attachments are over the limit of {format_size(MOST_BYTES)}",
            hint="attach fewer or smaller files",
        )
    return tuple(dict.fromkeys(paths))


def _is_readable_file(path: Path) -> bool:
    return os.path.isfile(path) and os.access(path, os.R_OK)


def save_attachments(workspace: Workspace, paths: Sequence[str]) -> None:
    """Keep copies of these files in place of any earlier attachments, and leave untracked ones out of the change."""
    worktree = workspace.feature.worktree
    paths = checked_attachments(worktree, worktree, paths)
    contents: dict[str, bytes] = {}
    for number, path in enumerate(map(Path, paths), start=1):
        name = printable(path.name)
        contents[f"{number}-{name}" if name in contents else name] = path.read_bytes()
    workspace.files.replace_attachments(contents)

    for member in workspace.members:
        folder = member.feature.worktree
        inside = [os.path.relpath(path, folder) for path in paths if Path(path).is_relative_to(folder)]
        # A file that is staged, as by an earlier `ready`, is part of the change already.
        member.generated_files.add(path for path in inside if not member.git.resolve(f":0:{path}"))


def list_attachments(workspace: Workspace) -> list[Attachment]:
    saved = [file for file in sorted(workspace.files.attachments.glob("*")) if file.is_file()]
    return [Attachment(file.name, file.stat().st_size, str(file)) for file in saved]


@operation("review")
def attachment_content(fleet: Fleet, feature: Feature, name: str) -> bytes:
    """Return the content of one of a feature's attachments."""
    for attachment in list_attachments(Workspace(fleet, feature)):
        if attachment.name == name:
            return Path(attachment.path).read_bytes()
    raise NotFound(f"{feature.name} has no attachment {name}", hint="open the review again")
