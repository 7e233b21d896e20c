"""Checking that the files in the fleet folder can be read, and repairing those that cannot.

Each kind of file has a row in one of the two tables at the end. No repair deletes anything: the damaged file is
renamed, and what could be read of it, or is known from elsewhere, is written in its place.
"""

import hashlib
import os
import time
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from woodlot.model import shared_names
from woodlot.model.errors import WoodlotError
from woodlot.model.features.news import Seen
from woodlot.model.features.record import FailedRun, Feature
from woodlot.model.transitions import runs
from woodlot.operations.core.fleet import Fleet
from woodlot.operations.doctor.finding import Finding
from woodlot.operations.sandbox.mode import CONSENT
from woodlot.store import damage, record_copies
from woodlot.store.backlog import Backlog
from woodlot.store.damage import A_FOLDER, SET_ASIDE, DamagedFile
from woodlot.store.feature_files import FILE_NAMES
from woodlot.store.generated_files import Fingerprints
from woodlot.store.hosts import HostList, HostStatus
from woodlot.store.json_file import JsonFile
from woodlot.store.launchers import install_launchers
from woodlot.store.migrate import UP_TO_DATE
from woodlot.store.repository_state import RepositoryState
from woodlot.store.review_marks import Marks
from woodlot.store.settings import users_config
from woodlot.store.trash import Receipt, Trash, TrashEntry
from woodlot.system import files


class _FileKind(NamedTuple):
    """How to check and repair one kind of file."""

    patterns: Iterable[str]  # globs, relative to the fleet folder
    check: Callable[[Path], object]  # raises DamagedFile
    fix: str = "set it aside; woodlot goes on without it"
    # Writes its replacement. It is given the file's path, which is free by then, and the damaged content.
    replace: Callable[[Fleet, Path, bytes], None] | None = None


def file_findings(fleet: Fleet) -> list[Finding]:
    """Report the damaged files whose repair does not need the registry. They may be in the way of repairing it."""
    findings = list(_findings(fleet, _INDEPENDENT_KINDS, except_for=_KINDS_NEEDING_RECORDS))
    findings += users_config_findings(fleet)
    return findings


def record_file_findings(fleet: Fleet) -> list[Finding]:
    """Report the damaged files that are repaired from a feature's record, once any lost record is back."""
    findings = list(_findings(fleet, _KINDS_NEEDING_RECORDS))
    try:
        features = fleet.registry.read().unfinished()
    except WoodlotError:
        return [Finding(finding.problem, "mend the registry first") for finding in findings]

    for feature in features:
        for message_id in feature.outbox:
            message = fleet.files(feature).message(message_id)
            if not os.path.lexists(message.text):
                drop = partial(_drop_message, fleet, message.text, b"")
                findings.append(Finding(f"{message.text} is gone", "deliver the messages after it", drop))
    return findings


def _findings(
    fleet: Fleet, kinds: list[_FileKind], except_for: Iterable[_FileKind] = ()
) -> Iterator[Finding]:
    """Check each file of these kinds, apart from those that are also of a kind in `except_for`."""
    checked = {path for kind in except_for for path in _paths(fleet, kind)}
    for kind in kinds:
        for path in _paths(fleet, kind):
            if path in checked:  # the first row that matches decides
                continue
            checked.add(path)
            try:
                kind.check(path)
            except DamagedFile as error:
                yield Finding(error.message, kind.fix, partial(_set_aside_and_replace, fleet, kind, path))
            except OSError as error:
                yield Finding(f"{path} cannot be read: {error.strerror}", "correct its owner or its mode")


def _paths(fleet: Fleet, kind: _FileKind) -> list[Path]:
    """Return the existing state files of one kind, sorted."""
    paths: list[Path] = []
    for pattern in kind.patterns:
        paths += files.matching(fleet.home.path, pattern)
    return sorted(path for path in paths if _is_state_file(path.relative_to(fleet.home.path)))


def _is_state_file(name: Path) -> bool:
    """Whether a path in the fleet folder is neither a file that is being written nor one that was set aside."""
    return not any(part.startswith(".") or SET_ASIDE in part for part in name.parts)


def _set_aside_and_replace(fleet: Fleet, kind: _FileKind, path: Path) -> None:
    """Rename a file that is still damaged, and write its replacement if its kind has one."""
    try:
        kind.check(path)
    except DamagedFile:  # checked again, as the user may have taken a while to agree
        kept = damage.set_aside(path)
        fleet.report.step(f"The damaged file is kept as {kept}")
        if kind.replace:
            kind.replace(fleet, path, files.read_bytes(kept) or b"")


def users_config_findings(fleet: Fleet) -> Iterator[Finding]:
    """Report a user's config that cannot be read or is invalid.

    A mistake in it is for its author to correct, so it is set aside only if it is not even text.
    """
    path = fleet.home.config
    try:
        _check_text(path)
        users_config(fleet.home)
    except DamagedFile as error:
        kind = _FileKind([], _check_text, "set it aside; the defaults apply until you write it again")
        yield Finding(error.message, kind.fix, partial(_set_aside_and_replace, fleet, kind, path))
    except WoodlotError as error:
        yield Finding(error.message, error.hint)


def _check_folder(path: Path) -> None:
    if not path.is_dir():
        raise DamagedFile(path, "it is not a folder")


def _check_not_folder(path: Path) -> None:
    if path.is_dir():
        raise DamagedFile(path, A_FOLDER)


def _check_text(path: Path) -> None:
    """Raise `DamagedFile` unless the file is text. It may be empty."""
    damage.read_text(path, may_be_empty=True)


def _json_check(kind: Any) -> Callable[[Path], object]:
    """Return a check that a file holds JSON of the type `kind`."""
    return partial(damage.read_json, kind=kind)


def _check_toml(path: Path) -> None:
    try:
        msgspec.toml.decode(damage.read_bytes(path) or b"")
    except ValueError as error:
        raise DamagedFile(path, str(error)) from None


def _check_log(path: Path) -> None:
    """Raise `DamagedFile` if a log has content and no line of it can be read."""
    # Readers skip a torn line, and a log is never rewritten, so one bad line is not damage.
    _check_not_folder(path)
    lines = files.lines_from_end(path)
    if path.stat().st_size and not any(_is_json_object(line) for line in lines if line):
        raise DamagedFile(path, "no line of it can be read")


def _is_json_object(line: bytes) -> bool:
    try:
        return isinstance(msgspec.json.decode(line), dict)
    except ValueError:
        return False


def _check_git_index(path: Path) -> None:
    """Raise `DamagedFile` unless a copy of a git index has its header and its checksum."""
    data = damage.read_bytes(path)
    if data is None or path.suffix:  # it has been deleted meanwhile, or is still being written
        return
    # git ends an index with a hash of the rest, or with zeros if it is told to skip that.
    endings = (hashlib.sha1(data[:-20]).digest(), hashlib.sha256(data[:-32]).digest(), bytes(20))
    if not (data.startswith(b"DIRC") and data.endswith(endings)):
        raise DamagedFile(path, "it is not a whole git index")


def _check_git_dir_note(path: Path) -> None:
    if record_copies.git_dir_in(path) is None:
        raise DamagedFile(path, "it does not name its repository")


def _make_folder(_fleet: Fleet, path: Path, _data: bytes) -> None:
    path.mkdir(mode=0o700)


def _write_launchers(fleet: Fleet, _path: Path, _data: bytes) -> None:
    try:
        install_launchers(fleet.home)
    except IsADirectoryError:
        return  # another launcher is damaged too, and its repair writes them all


def _salvaging_writer(kind: type[object]) -> Callable[[Fleet, Path, bytes], None]:
    """Return a `replace` function that keeps whatever can still be read of a JSON file of the type `kind`."""

    def write(_fleet: Fleet, path: Path, data: bytes) -> None:
        JsonFile(path, kind).write(damage.salvage(data, kind))

    return write


def _write_placeholder_failure(_fleet: Fleet, path: Path, _data: bytes) -> None:
    """Replace a damaged record of a failed check with a blank one.

    Without a record, a check that failed and then passed would count as passed.
    """
    JsonFile(path, FailedRun).write(FailedRun(time.time(), "an earlier run"))


def _write_callers_environment(fleet: Fleet, path: Path, _data: bytes) -> None:
    fleet.backlog.write_environment(path.stem, fleet.env)


def _feature_owning(fleet: Fleet, folder: Path) -> Feature | None:
    """Return the feature whose own folder this is, or None."""
    features = fleet.registry.read().features.values()
    return next((feature for feature in features if feature.id == folder.name), None)


def _write_task_from_record(fleet: Fleet, path: Path, _data: bytes) -> None:
    """Write a feature's task file again from the description in its record."""
    feature = _feature_owning(fleet, path.parent)
    if feature and feature.description:
        fleet.files(feature).save_task(feature.description)


def _drop_message(fleet: Fleet, path: Path, _data: bytes) -> None:
    """Take a lost message out of its feature's outbox, so that those after it are delivered, and warn of it."""
    feature = _feature_owning(fleet, path.parents[1])
    if feature and path.stem in feature.outbox:
        fleet.update(feature, lambda current: runs.delivered(current, (path.stem,)))
        fleet.warn(
            f"a message to the agent of {feature.name} was lost before it was delivered; send it again"
        )


def _known_git_dirs(fleet: Fleet) -> set[Path]:
    """Return the git directory of every repository that the registry, the trash or a note mentions."""
    features = [*fleet.registry.read().features.values()]
    features += [receipt.feature for receipt in Trash(fleet.home).receipts()]
    return {*record_copies.known_git_dirs(fleet.home), *(Path(feature.git_dir) for feature in features)}


def _note_git_dir_again(fleet: Fleet, path: Path, _data: bytes) -> None:
    """Write again the note that says which repository a folder under `repos/` is for."""
    for git_dir in _known_git_dirs(fleet):
        if fleet.home.repository(git_dir) == path.parent:
            files.write_atomically(path, os.fsencode(git_dir))


def _restore_receipt(fleet: Fleet, path: Path, _data: bytes) -> None:
    """Write a trash receipt again from the copy that is kept with the removed worktree."""
    for git_dir in _known_git_dirs(fleet):
        entry = TrashEntry.folder_in(git_dir, path.stem)
        if not entry.is_dir():
            continue
        receipt = TrashEntry.copy_of_receipt(entry)
        if receipt:
            Trash(fleet.home).record(receipt)
        else:
            fleet.warn(f"`restore` cannot bring back {path.stem}, whose files stay in {entry}")


_FOLDERS = (
    *"backlog bin bugs features hook hosts locks repos trash versions".split(),
    shared_names.ENVIRONMENTS,
    f"{shared_names.ENVIRONMENTS}/*",
    "features/*/sandbox",
    "features/*/sandbox/*-bin",
    "features/*",
    "repos/*",
    f"features/*/{shared_names.MESSAGES}",
    f"features/*/{shared_names.QUESTIONS}",
)
_LAUNCHERS = ("bin/woodlot", "bin/worktree-state", f"hook/{shared_names.HOOK_SCRIPT}")
_LOGS = (
    "events.jsonl",
    "history.jsonl",
    "archive.jsonl",
    f"features/*/{shared_names.ACTIVITY}",
    f"features/*/{shared_names.TURNS}",
    f"features/*/{shared_names.COMMANDS}",
    f"features/*/{shared_names.REFUSED_WRITES}",
)
# Any content will do for these: they are locks, marks, and text for people.
_FREE_FORM = (
    "supervisor.log",
    UP_TO_DATE,
    CONSENT,
    "dying-*",
    "hook/python",
    "trash/swept",
    "features/*/sandbox/*.gitconfig",
    "features/*/sandbox/*-bin/*",
    "features/*/sandbox/read-only",
    "locks/**/*.lock",
    "hosts/*.lock",
    "repos/*/*.lock",
    "repos/*/*/*.lock",
    "repos/*/next-poll",
    "features/*/*.*",
    "features/*/COMMIT_EDITMSG",
    "features/*/attachments/*",
    *(f"features/*/{name}" for name in FILE_NAMES),
    f"features/*/{shared_names.MESSAGES}/*",
    f"features/*/{shared_names.QUESTIONS}/*",
)
_SALVAGE = "set it aside, and keep the {} that can still be read"

# The files whose repair needs no record. The first row that matches a file applies.
_INDEPENDENT_KINDS = [
    _FileKind(_FOLDERS, _check_folder, "set it aside, and make the folder", _make_folder),
    _FileKind(_LAUNCHERS, damage.read_text, "set it aside, and write it again", _write_launchers),
    _FileKind(_LOGS, _check_log, "set it aside, and begin a new log"),
    _FileKind(["backlog.json"], _json_check(Backlog), _SALVAGE.format("tasks"), _salvaging_writer(Backlog)),
    _FileKind(["hosts.json"], _json_check(HostList), _SALVAGE.format("hosts"), _salvaging_writer(HostList)),
    _FileKind(
        ["repos/*/state.json"],
        _json_check(RepositoryState),
        _SALVAGE.format("accepted commands"),
        _salvaging_writer(RepositoryState),
    ),
    _FileKind(
        ["features/*/review.json"],
        _json_check(Marks),
        _SALVAGE.format("comments"),
        _salvaging_writer(Marks),
    ),
    _FileKind(
        ["backlog/*.json"],
        _json_check(dict[str, str]),
        "set it aside, and give the tasks that were queued with it your environment",
        _write_callers_environment,
    ),
    _FileKind(
        [f"{shared_names.ENVIRONMENTS}/*/*.json"],
        _json_check(dict[str, str]),
        "set it aside; the feature then runs in the environment of each command",
    ),
    _FileKind(
        ["features/*/byproducts.json"],
        _json_check(Fingerprints),
        "set it aside; files that scripts wrote then show in the review",
    ),
    _FileKind(
        ["features/*/settings.toml", "repos/*/settings.toml"],
        _check_toml,
        "set this copy of the repository's settings aside; it is made again from the original",
    ),
    _FileKind(["web-tokens.json"], _json_check(dict[str, float]), "set it aside; pair your browsers again"),
    _FileKind(["seen.json"], _json_check(Seen)),
    _FileKind(["hosts/*.json"], _json_check(HostStatus)),
    _FileKind(["versions/*.json"], _json_check(list[Any])),
    _FileKind([shared_names.GUARD_INDEX, "features/*/*.json", "repos/*/*.json"], _json_check(dict[str, Any])),
    _FileKind(
        ["repos/*/failures/*.json"],
        _json_check(FailedRun),
        "set it aside, but remember the failure",
        _write_placeholder_failure,
    ),
    _FileKind(["repos/*/*/*.json"], _json_check(dict[str, Any] | list[Any])),
    # These are written again at each launch.
    _FileKind(["features/*/*.md", "features/*/*.js", "features/*/*.toml"], _check_text),
    _FileKind(["features/*/index-*"], _check_git_index),
    _FileKind(_FREE_FORM, _check_not_folder),
]

# The files that are repaired from the registry. These rows take precedence over those above.
_KINDS_NEEDING_RECORDS = [
    _FileKind(
        ["repos/*/git-dir"], _check_git_dir_note, "set it aside, and write it again", _note_git_dir_again
    ),
    _FileKind(
        ["trash/*.json"],
        _json_check(Receipt),
        "set it aside, and take the copy that is with the removed worktree",
        _restore_receipt,
    ),
    _FileKind(
        ["features/*/task.md"],
        _check_text,
        "set it aside, and take the task from the feature's description",
        _write_task_from_record,
    ),
    _FileKind(
        [f"features/*/{shared_names.MESSAGES}/*.text"],
        damage.read_text,
        "set it aside, and deliver the messages after it",
        _drop_message,
    ),
]
