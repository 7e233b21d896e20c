"""Finding what is amiss, which changes nothing, and mending it."""

import re
import shlex
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from importlib.util import find_spec

from woodlot.clients.catalog import client_of_kind
from woodlot.clients.claude_settings import PROJECT_SETTINGS, user_settings
from woodlot.model.errors import WoodlotError, as_error
from woodlot.model.features.record import Feature, Record
from woodlot.model.results import Result
from woodlot.model.sessions.known_clients import BUILT_IN
from woodlot.operations.core.fleet import Fleet
from woodlot.operations.core.operation import operation, query
from woodlot.operations.doctor.checkouts import feature_findings, repository_findings
from woodlot.operations.doctor.finding import Finding
from woodlot.operations.doctor.guard import examine_confinement, guard_findings
from woodlot.operations.doctor.records import (
    damaged_copies,
    known_repositories,
    lost_records,
    lost_repository,
    rebuild_registry,
    unreadable_records,
)
from woodlot.operations.doctor.state_files import file_findings, record_file_findings, users_config_findings
from woodlot.operations.features.to_trash import is_known_to_repository
from woodlot.operations.sessions.notifications import APPRISE_HINT
from woodlot.operations.sessions.versions import too_old, version_of
from woodlot.store.damage import DamagedFile
from woodlot.store.hosts import HostStatusFile
from woodlot.store.registry import Damaged
from woodlot.store.settings import read_settings, users_config
from woodlot.store.trash import Trash
from woodlot.system.repository import Repository
from woodlot.system.tmux import Tmux, current_socket

# Program -> how it tells its version, and the oldest that will do, if woodlot cannot do without it.
_PROGRAMS = {
    "git": ("--version", (2, 38)),
    "tmux": ("-V", (3, 2)),
    "gh": ("--version", None),
    "bwrap": ("--version", None),
}


class Reported(Record, frozen=True):
    """One thing that is amiss."""

    problem: str  # what it is
    fix: str  # what `doctor --fix` does about it, or else what you can do
    mendable: bool  # `doctor --fix` can mend it


class Diagnosis(Result, frozen=True):
    """What `doctor` found."""

    programs: dict[str, str | None]  # the version of each, or null if it is not installed
    findings: list[Reported]  # what is still amiss
    mended: list[Reported]  # what --fix repaired
    confinement: str  # whether agents are confined here, and why not, for people to read


@query
def diagnose(fleet: Fleet) -> Diagnosis:
    return _diagnose(fleet, None)


@operation("--fix")
def fix_findings(fleet: Fleet, agree: Callable[[Finding], bool]) -> Diagnosis:
    """Mends each finding that it can and that is agreed to, and reports what is left."""
    return _diagnose(fleet, agree)


def _diagnose(fleet: Fleet, agree: Callable[[Finding], bool] | None) -> Diagnosis:
    versions = {name: version_of(fleet, name, flag) for name, (flag, _) in _PROGRAMS.items()}
    versions |= {name: version_of(fleet, name) for name in BUILT_IN}
    walls, wall_findings = examine_confinement(fleet)
    offered: dict[str, Finding] = {}
    mended = []
    while True:  # one mend may uncover the next finding, or do away with it
        findings = [
            *_old_programs(versions),
            *wall_findings,
            *_missing_extra(fleet),
            *_silent_hosts(fleet),
            *file_findings(fleet),
            *_examine(fleet, versions),
            *record_file_findings(fleet),
        ]
        due = next((found for found in findings if found.mend and found.problem not in offered), None)
        if agree is None or due is None:
            break
        offered[due.problem] = due
        if agree(due) and _mend(fleet, due):
            mended.append(due)
    left = {found.problem for found in findings}
    return Diagnosis(
        versions,
        [
            Reported(found.problem, found.fix, bool(found.mend) and found.problem not in offered)
            for found in findings
        ],
        [Reported(found.problem, found.fix, True) for found in mended if found.problem not in left],
        walls,
    )


def _mend(fleet: Fleet, finding: Finding) -> bool:
    assert finding.mend is not None
    try:
        finding.mend()
    except (WoodlotError, OSError) as error:
        fleet.warn(as_error(error).report())
        return False
    return True


def _examine(fleet: Fleet, versions: dict[str, str | None]) -> Iterator[Finding]:
    try:
        features = fleet.local_features()
    except Damaged as problem:
        fix = "keep that file, and rebuild the registry from what each repository holds"
        yield Finding(problem.message, fix, partial(rebuild_registry, fleet))
        return
    except WoodlotError as problem:
        yield Finding(problem.message, problem.hint)
        return
    yield from unreadable_records(fleet)
    here = None
    with suppress(WoodlotError):
        here = fleet.repository_at(fleet.cwd)
    trashed = (receipt.feature for receipt in Trash(fleet.home).receipts())
    repositories = dict.fromkeys(
        [*map(fleet.repository, (*features, *trashed)), *known_repositories(fleet), *filter(None, [here])]
    )
    checks = [
        _repository(fleet, repository, features, here) for repository in repositories if versions["git"]
    ]
    checks += [guard_findings(fleet, user_settings(fleet.env), required=False, guarding=bool(features))]
    checks += [_panes(fleet, features)] if versions["tmux"] else []
    for check in checks:
        try:
            yield from check
        except DamagedFile:
            continue  # that is a finding of its own, and this check runs again once it is mended
        except (WoodlotError, OSError) as error:  # one unreadable repository must not hide the others
            failure = as_error(error)
            yield Finding(failure.message, failure.hint)


def _old_programs(versions: dict[str, str | None]) -> Iterator[Finding]:
    for name, (_, oldest) in _PROGRAMS.items():
        version = versions[name]
        if (
            oldest
            and version != "unknown"
            and tuple(map(int, re.findall(r"\d+", version or "0")[:2])) < oldest
        ):
            state = f"is {version}" if version else "is not installed"
            yield Finding(f"{name} {state}", f"install {name} {oldest[0]}.{oldest[1]} or newer")
    for client in map(client_of_kind, BUILT_IN):
        if fault := too_old(client, versions[client.name]):
            yield Finding(fault, f"to update it, {client.install_hint}")


def _missing_extra(fleet: Fleet) -> Iterator[Finding]:
    with suppress(WoodlotError, OSError):  # bad settings are a finding of their own
        if users_config(fleet.home).notify_urls and find_spec("apprise") is None:
            yield Finding("notify_urls is set, and apprise is not installed", APPRISE_HINT)


def _silent_hosts(fleet: Fleet) -> Iterator[Finding]:
    """By what was last heard, as `doctor` changes nothing."""
    with suppress(WoodlotError):  # a registry that cannot be read is a finding of its own
        for host in sorted({twin.host for twin in fleet.registry.read().unfinished() if twin.host}):
            if problem := HostStatusFile(fleet.home, host).read().problem:
                yield Finding(f"{host} cannot be reached: {problem}", "`woodlot host list` tries it again")


def _repository(
    fleet: Fleet, repository: Repository, features: list[Feature], here: Repository | None
) -> Iterator[Finding]:
    own = [feature for feature in features if fleet.repository(feature) == repository]
    if lost := lost_repository(fleet, repository, own, here):
        yield lost
    if not repository.git_dir.is_dir():
        return
    yield from lost_records(fleet, repository)
    yield from repository_findings(fleet, repository)
    own = [feature for feature in own if is_known_to_repository(fleet, feature)]
    yield from damaged_copies(fleet, own)
    for feature in own:
        yield from feature_findings(fleet, feature)
    yield from guard_findings(
        fleet, repository.root / PROJECT_SETTINGS, required=bool(own), guarding=bool(features)
    )
    if not any(users_config_findings(fleet)):
        read_settings(fleet.home, repository)


def _panes(fleet: Fleet, features: list[Feature]) -> Iterator[Finding]:
    sockets = {
        current_socket(fleet.env),
        *(feature.agent.tmux_socket for feature in features if feature.agent),
    }
    panes = {pane: token for socket in sockets for token, pane in Tmux(socket, fleet.env).tokens().items()}
    ids = {feature.id for feature in features} | fleet.registry.read().unreadable_ids()
    for pane, token in panes.items():
        if token not in ids:
            fix = shlex.join(["tmux", "-S", pane.socket, "kill-session", "-t", pane.session_id])
            problem = f"the tmux session {pane.session_name} belongs to no feature of this fleet"
            yield Finding(f"{problem} (it may be another WOODLOT_HOME's)", fix)
