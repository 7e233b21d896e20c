"""Whether the files of the fleet folder can be read, and mending those that cannot.

Each kind of file has a row in one of two tables. No mend deletes anything: the damaged file is renamed, and what could
be read of it, or is known from elsewhere, is written in its place.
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
from woodlot.model.features.record import FailedRun, Feature
from woodlot.model.transitions import runs
from woodlot.operations.core.fleet import Fleet
from woodlot.operations.doctor.finding import Finding
from woodlot.operations.sandbox.mode import CONSENT
from woodlot.store import damage, record_copies
from woodlot.store.backlog import Backlog
from woodlot.store.damage import A_FOLDER, SET_ASIDE, DamagedFile
from woodlot.store.feature_files import FILE_NAMES
from woodlot.store.generated_files import Seen
from woodlot.store.hosts import HostList, HostStatus
from woodlot.store.json_file import JsonFile
from woodlot.store.launchers import install_launchers
from woodlot.store.migrate import UP_TO_DATE
from woodlot.store.repository_state import RepositoryState
from woodlot.store.review_marks import Marks
from woodlot.store.settings import users_config
from woodlot.store.trash import Receipt, Trash, TrashEntry
from woodlot.system import files


class _Kind(NamedTuple):
    patterns: Iterable[str]  # in the fleet folder
    check: Callable[[Path], object]  # raises DamagedFile
    fix: str = "set it aside; woodlot goes on without it"
    # Writes its replacement. It is given the file's path, which is free by then, and the damaged content.
    replace: Callable[[Fleet, Path, bytes], None] | None = None


def file_findings(fleet: Fleet) -> list[Finding]:
    """Those that can be mended without the registry, and that may stand in the way of mending it."""
    return [*_findings(fleet, _PLAIN, except_for=_NEEDING_RECORDS), *users_config_findings(fleet)]


def record_file_findings(fleet: Fleet) -> list[Finding]:
    """Those that are mended from a feature's record, so after any lost record is back."""
    findings = list(_findings(fleet, _NEEDING_RECORDS))
    try:
        features = fleet.registry.read().unfinished()
    except WoodlotError:
        return [Finding(found.problem, "mend the registry first") for found in findings]
    for feature in features:
        for message in map(fleet.files(feature).message, feature.outbox):
            if not os.path.lexists(message.text):
                give_up = partial(_give_up_message, fleet, message.text, b"")
                findings.append(Finding(f"{message.text} is gone", "deliver the messages after it", give_up))
    return findings


def _findings(fleet: Fleet, kinds: list[_Kind], except_for: Iterable[_Kind] = ()) -> Iterator[Finding]:
    done = {path for kind in except_for for path in _paths(fleet, kind)}
    for kind in kinds:
        for path in _paths(fleet, kind):
            if path in done:  # the first row that matches decides
                continue
            done.add(path)
            try:
                kind.check(path)
            except DamagedFile as problem:
                yield Finding(problem.message, kind.fix, partial(_mend, fleet, kind, path))
            except OSError as error:
                yield Finding(f"{path} cannot be read: {error.strerror}", "correct its owner or its mode")


def _paths(fleet: Fleet, kind: _Kind) -> list[Path]:
    found = (path for pattern in kind.patterns for path in files.matching(fleet.home.path, pattern))
    return sorted(path for path in found if _is_state(path.relative_to(fleet.home.path)))


def _is_state(name: Path) -> bool:
    """Not a file that is being written, nor anything that was set aside."""
    return not any(part.startswith(".") or SET_ASIDE in part for part in name.parts)


def _mend(fleet: Fleet, kind: _Kind, path: Path) -> None:
    try:
        kind.check(path)
    except DamagedFile:  # still, though the person may have taken a while to agree
        kept = damage.set_aside(path)
        fleet.report.step(f"The damaged file is kept as {kept}")
        if kind.replace:
            kind.replace(fleet, path, files.read_bytes(kept) or b"")


def users_config_findings(fleet: Fleet) -> Iterator[Finding]:
    """A mistake in it is for its author to correct. Only what nobody can have written is set aside."""
    path = fleet.home.config
    try:
        _text_or_nothing(path)
        users_config(fleet.home)
    except DamagedFile as problem:
        kind = _Kind([], _text_or_nothing, "set it aside; the defaults apply until you write it again")
        yield Finding(problem.message, kind.fix, partial(_mend, fleet, kind, path))
    except WoodlotError as problem:
        yield Finding(problem.message, problem.hint)


def _any_folder(path: Path) -> None:
    if not path.is_dir():
        raise DamagedFile(path, "it is not a folder")


def _any_file(path: Path) -> None:
    if path.is_dir():
        raise DamagedFile(path, A_FOLDER)


def _text_or_nothing(path: Path) -> None:
    damage.read_text(path, may_be_empty=True)


def _json_of(kind: Any) -> Callable[[Path], object]:
    return partial(damage.read_json, kind=kind)


def _toml(path: Path) -> None:
    try:
        msgspec.toml.decode(damage.read_bytes(path) or b"")
    except ValueError as error:
        raise DamagedFile(path, str(error)) from None


def _log(path: Path) -> None:
    """Readers skip a line that is torn, and a log is never rewritten. So only one with no line left is damaged."""
    _any_file(path)
    lines = filter(None, files.lines_from_end(path))
    if path.stat().st_size and not any(map(_is_an_entry, lines)):
        raise DamagedFile(path, "no line of it can be read")


def _is_an_entry(line: bytes) -> bool:
    try:
        return isinstance(msgspec.json.decode(line), dict)
    except ValueError:
        return False


def _copy_of_index(path: Path) -> None:
    """git ends an index with a hash of the rest, or with zeros if it is told to skip that."""
    data = damage.read_bytes(path)
    if data is None or path.suffix:  # it has been deleted meanwhile, or is still being written
        return
    endings = (hashlib.sha1(data[:-20]).digest(), hashlib.sha256(data[:-32]).digest(), bytes(20))
    if not (data.startswith(b"DIRC") and data.endswith(endings)):
        raise DamagedFile(path, "it is not a whole git index")


def _git_dir_note(path: Path) -> None:
    if record_copies.git_dir_in(path) is None:
        raise DamagedFile(path, "it does not name its repository")


def _make_folder(_fleet: Fleet, path: Path, _data: bytes) -> None:
    path.mkdir(mode=0o700)


def _write_launchers(fleet: Fleet, _path: Path, _data: bytes) -> None:
    try:
        install_launchers(fleet.home)
    except IsADirectoryError:
        return  # another launcher is damaged too, and its mend writes them all


def _keep_what_is_readable(kind: type[object]) -> Callable[[Fleet, Path, bytes], None]:
    def write(_fleet: Fleet, path: Path, data: bytes) -> None:
        JsonFile(path, kind).write(damage.salvage(data, kind))

    return write


def _keep_failure(_fleet: Fleet, path: Path, _data: bytes) -> None:
    """Without it, a check that failed and then passed would count as passed."""
    JsonFile(path, FailedRun).write(FailedRun(time.time(), "an earlier run"))


def _take_callers_environment(fleet: Fleet, path: Path, _data: bytes) -> None:
    fleet.backlog.write_environment(path.stem, fleet.env)


def _feature_of(fleet: Fleet, folder: Path) -> Feature | None:
    features = fleet.registry.read().features.values()
    return next((feature for feature in features if feature.id == folder.name), None)


def _task_from_record(fleet: Fleet, path: Path, _data: bytes) -> None:
    feature = _feature_of(fleet, path.parent)
    if feature and feature.description:
        fleet.files(feature).save_task(feature.description)


def _give_up_message(fleet: Fleet, path: Path, _data: bytes) -> None:
    feature = _feature_of(fleet, path.parents[1])
    if feature and path.stem in feature.outbox:
        fleet.update(feature, lambda now: runs.delivered(now, (path.stem,)))
        fleet.warn(
            f"a message to the agent of {feature.name} was lost before it was delivered; send it again"
        )


def _known_git_dirs(fleet: Fleet) -> set[Path]:
    features = [*fleet.registry.read().features.values()]
    features += [receipt.feature for receipt in Trash(fleet.home).receipts()]
    return {*record_copies.known_git_dirs(fleet.home), *(Path(feature.git_dir) for feature in features)}


def _note_git_dir_again(fleet: Fleet, path: Path, _data: bytes) -> None:
    for git_dir in _known_git_dirs(fleet):
        if fleet.home.repository(git_dir) == path.parent:
            files.write_atomically(path, os.fsencode(git_dir))


def _receipt_from_repository(fleet: Fleet, path: Path, _data: bytes) -> None:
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
    *("backlog", "bin", "bugs", "features", "hook", "hosts", "locks", "repos", "trash", "versions"),
    *(
        shared_names.ENVIRONMENTS,
        f"{shared_names.ENVIRONMENTS}/*",
        "features/*/sandbox",
        "features/*/sandbox/bin",
    ),
    *("features/*", "repos/*", f"features/*/{shared_names.MESSAGES}", f"features/*/{shared_names.QUESTIONS}"),
)
_LAUNCHERS = ("bin/woodlot", "bin/worktree-state", f"hook/{shared_names.HOOK_SCRIPT}")
_LOGS = (
    *("events.jsonl", "history.jsonl", "archive.jsonl"),
    *(
        f"features/*/{shared_names.ACTIVITY}",
        f"features/*/{shared_names.TURNS}",
        f"features/*/{shared_names.REFUSED_WRITES}",
    ),
)
# Any content will do for these: they are locks, marks, and text for people.
_FREE_FORM = (
    *("supervisor.log", UP_TO_DATE, CONSENT, "dying-*", "hook/python", "trash/swept"),
    *("features/*/sandbox/*.gitconfig", "features/*/sandbox/bin/*"),
    *(
        "locks/**/*.lock",
        "hosts/*.lock",
        "repos/*/*.lock",
        "repos/*/*/*.lock",
        "repos/*/next-poll",
        "features/*/*.*",
        "features/*/COMMIT_EDITMSG",
    ),
    *(
        f"features/*/{name}"
        for name in (*FILE_NAMES, f"{shared_names.MESSAGES}/*", f"{shared_names.QUESTIONS}/*")
    ),
)
_SALVAGE = "set it aside, and keep the {} that can still be read"

_PLAIN = [
    _Kind(_FOLDERS, _any_folder, "set it aside, and make the folder", _make_folder),
    _Kind(_LAUNCHERS, damage.read_text, "set it aside, and write it again", _write_launchers),
    _Kind(_LOGS, _log, "set it aside, and begin a new log"),
    _Kind(["backlog.json"], _json_of(Backlog), _SALVAGE.format("tasks"), _keep_what_is_readable(Backlog)),
    _Kind(["hosts.json"], _json_of(HostList), _SALVAGE.format("hosts"), _keep_what_is_readable(HostList)),
    _Kind(
        ["repos/*/state.json"],
        _json_of(RepositoryState),
        _SALVAGE.format("accepted commands"),
        _keep_what_is_readable(RepositoryState),
    ),
    _Kind(
        ["features/*/review.json"],
        _json_of(Marks),
        _SALVAGE.format("comments"),
        _keep_what_is_readable(Marks),
    ),
    _Kind(
        ["backlog/*.json"],
        _json_of(dict[str, str]),
        "set it aside, and give the tasks that were queued with it your environment",
        _take_callers_environment,
    ),
    _Kind(
        [f"{shared_names.ENVIRONMENTS}/*/*.json"],
        _json_of(dict[str, str]),
        "set it aside; the feature then runs in the environment of each command",
    ),
    _Kind(
        ["features/*/byproducts.json"],
        _json_of(Seen),
        "set it aside; files that scripts wrote then show in the review",
    ),
    _Kind(
        ["features/*/settings.toml", "repos/*/settings.toml"],
        _toml,
        "set this copy of the repository's settings aside; it is made again from the original",
    ),
    _Kind(["web-tokens.json"], _json_of(dict[str, float]), "set it aside; pair your browsers again"),
    _Kind(["hosts/*.json"], _json_of(HostStatus)),
    _Kind(["versions/*.json"], _json_of(list[Any])),
    _Kind([shared_names.GUARD_INDEX, "features/*/*.json", "repos/*/*.json"], _json_of(dict[str, Any])),
    _Kind(
        ["repos/*/failures/*.json"],
        _json_of(FailedRun),
        "set it aside, but remember the failure",
        _keep_failure,
    ),
    _Kind(["repos/*/*/*.json"], _json_of(dict[str, Any] | list[Any])),
    _Kind(
        ["features/*/*.md", "features/*/*.js", "features/*/*.toml"], _text_or_nothing
    ),  # written at each launch
    _Kind(["features/*/index-*"], _copy_of_index),
    _Kind(_FREE_FORM, _any_file),
]

_NEEDING_RECORDS = [
    _Kind(["repos/*/git-dir"], _git_dir_note, "set it aside, and write it again", _note_git_dir_again),
    _Kind(
        ["trash/*.json"],
        _json_of(Receipt),
        "set it aside, and take the copy that is with the removed worktree",
        _receipt_from_repository,
    ),
    _Kind(
        ["features/*/task.md"],
        _text_or_nothing,
        "set it aside, and take the task from the feature's description",
        _task_from_record,
    ),
    _Kind(
        [f"features/*/{shared_names.MESSAGES}/*.text"],
        damage.read_text,
        "set it aside, and deliver the messages after it",
        _give_up_message,
    ),
]
