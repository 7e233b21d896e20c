"""Running all of `doctor`'s checks, and with `--fix` their repairs."""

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
from woodlot.operations.doctor.managed_settings import managed_settings_findings
from woodlot.operations.doctor.notifications import examine_notifications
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
from woodlot.system.object_backup import ObjectBackup
from woodlot.system.platforms import sandbox
from woodlot.system.repository import Repository
from woodlot.system.tmux import Tmux, current_socket

# For each program, the flag that prints its version, and the oldest version that works. None marks it as optional.
_PROGRAMS = {
    "git": ("--version", (2, 38)),
    "tmux": ("-V", (3, 2)),
    "gh": ("--version", None),
}
if sandbox.NAME == "bwrap":  # the sandbox of macOS is part of the system, and has no version
    _PROGRAMS["bwrap"] = ("--version", None)


class Reported(Record, frozen=True):
    """One thing that is wrong."""

    problem: str  # what is wrong
    fix: str  # what `doctor --fix` does about it, or else what you can do
    mendable: bool  # `doctor --fix` can repair it


class Diagnosis(Result, frozen=True):
    """What `doctor` found."""

    programs: dict[str, str | None]  # the version of each program, or null if it is not installed
    findings: list[Reported]  # what is still wrong
    mended: list[Reported]  # what --fix repaired
    confinement: str  # whether agents are confined here, and why not, for people to read
    notifications: str  # whether desktop notifications work here, for people to read


@query
def diagnose(fleet: Fleet, *, notify: bool = False) -> Diagnosis:
    """Run every check and report what is wrong, without changing anything. `notify` sends a test notification."""
    return _diagnose(fleet, None, notify=notify)


@operation("--fix")
def fix_findings(fleet: Fleet, agree: Callable[[Finding], bool], *, notify: bool = False) -> Diagnosis:
    """Repair each finding that has a repair and that `agree` accepts, and report what is left."""
    return _diagnose(fleet, agree, notify=notify)


def _diagnose(fleet: Fleet, agree: Callable[[Finding], bool] | None, *, notify: bool) -> Diagnosis:
    """Run every check and, unless `agree` is None, offer each repair once."""
    versions = {name: version_of(fleet, name, flag) for name, (flag, _) in _PROGRAMS.items()}
    versions |= {name: version_of(fleet, name) for name in BUILT_IN}
    confinement, confinement_findings = examine_confinement(fleet)
    notifications, notification_findings = examine_notifications(fleet, send=notify)

    offered: set[str] = set()
    repaired = []
    while True:  # one repair may uncover the next finding, or remove it
        findings = [
            *_old_program_findings(versions),
            *confinement_findings,
            *managed_settings_findings(fleet),
            *notification_findings,
            *_missing_apprise_findings(fleet),
            *_unreachable_host_findings(fleet),
            *file_findings(fleet),
            *_fleet_findings(fleet, versions),
            *record_file_findings(fleet),
        ]
        repairable = [finding for finding in findings if finding.repair and finding.problem not in offered]
        if agree is None or not repairable:
            break
        finding = repairable[0]
        offered.add(finding.problem)
        if agree(finding) and _try_repair(fleet, finding):
            repaired.append(finding)

    remaining = {finding.problem for finding in findings}
    return Diagnosis(
        versions,
        [Reported(finding.problem, finding.fix, finding in repairable) for finding in findings],
        [
            Reported(finding.problem, finding.fix, True)
            for finding in repaired
            if finding.problem not in remaining
        ],
        confinement,
        notifications,
    )


def _try_repair(fleet: Fleet, finding: Finding) -> bool:
    """Run a finding's repair, and return whether it succeeded. A failure is a warning."""
    assert finding.repair is not None
    try:
        finding.repair()
    except (WoodlotError, OSError) as error:
        fleet.warn(as_error(error).report())
        return False
    return True


def _fleet_findings(fleet: Fleet, versions: dict[str, str | None]) -> Iterator[Finding]:
    """Check the registry, each repository with its features, the user's hooks, and the tmux sessions."""
    try:
        features = fleet.local_features()
    except Damaged as error:
        fix = "keep that file, and rebuild the registry from what each repository holds"
        yield Finding(error.message, fix, partial(rebuild_registry, fleet))
        return
    except WoodlotError as error:
        yield Finding(error.message, error.hint)
        return
    yield from unreadable_records(fleet)

    here = None
    with suppress(WoodlotError):
        here = fleet.repository_at(fleet.cwd)
    repositories = _repositories_to_check(fleet, features, here)

    # These are generators, so each runs only inside the `try` below.
    checks = []
    if versions["git"]:
        checks += [_check_repository(fleet, repository, features, here) for repository in repositories]
    checks.append(guard_findings(fleet, user_settings(fleet.env), required=False, guarding=bool(features)))
    if versions["tmux"]:
        checks.append(_orphan_session_findings(fleet, features))

    for check in checks:
        try:
            yield from check
        except DamagedFile:
            continue  # that is a finding of its own, and this check runs again once it is repaired
        except (WoodlotError, OSError) as error:  # one unreadable repository must not hide the others
            failure = as_error(error)
            yield Finding(failure.message, failure.hint)


def _repositories_to_check(
    fleet: Fleet, features: list[Feature], here: Repository | None
) -> list[Repository]:
    """Return each repository that has a live or removed feature or a copy of a record, and the caller's, once."""
    trashed = [receipt.feature for receipt in Trash(fleet.home).receipts()]
    repositories = [fleet.repository(feature) for feature in features + trashed]
    repositories += known_repositories(fleet)
    if here:
        repositories.append(here)
    return list(dict.fromkeys(repositories))


def _old_program_findings(versions: dict[str, str | None]) -> Iterator[Finding]:
    """Report each required program that is missing or too old, and each agent client that is too old."""
    for name, (_, oldest) in _PROGRAMS.items():
        version = versions[name]
        if oldest is None or version == "unknown":
            continue
        major_and_minor = tuple(int(number) for number in re.findall(r"\d+", version or "0")[:2])
        if major_and_minor < oldest:
            state = f"is {version}" if version else "is not installed"
            yield Finding(f"{name} {state}", f"install {name} {oldest[0]}.{oldest[1]} or newer")

    for name in BUILT_IN:
        client = client_of_kind(name)
        complaint = too_old(client, versions[client.name])
        if complaint:
            yield Finding(complaint, f"to update it, {client.install_hint}")


def _missing_apprise_findings(fleet: Fleet) -> Iterator[Finding]:
    with suppress(WoodlotError, OSError):  # bad settings are a finding of their own
        if users_config(fleet.home).notify_urls and find_spec("apprise") is None:
            yield Finding("notify_urls is set, and apprise is not installed", APPRISE_HINT)


def _unreachable_host_findings(fleet: Fleet) -> Iterator[Finding]:
    """Report each host with features whose last call failed. None is called now, as `doctor` changes nothing."""
    with suppress(WoodlotError):  # a registry that cannot be read is a finding of its own
        hosts = {feature.host for feature in fleet.registry.read().unfinished() if feature.host}
        for host in sorted(hosts):
            error = HostStatusFile(fleet.home, host).read().problem
            if error:
                yield Finding(f"{host} cannot be reached: {error}", "`woodlot host list` tries it again")


def _check_repository(
    fleet: Fleet, repository: Repository, features: list[Feature], here: Repository | None
) -> Iterator[Finding]:
    """Check one repository: its location, records, features, hooks and settings. `here` is the caller's."""
    own_features = [feature for feature in features if fleet.repository(feature) == repository]
    lost = lost_repository(fleet, repository, own_features, here)
    if lost:
        yield lost
    if not repository.git_dir.is_dir():
        return

    backup = ObjectBackup(repository)
    if backup.has_lost_objects():  # every other check of the repository needs its objects
        problem = f"git's objects in {repository.git_dir} have been deleted"
        yield Finding(problem, "put them back from woodlot's backup", backup.restore)
        return

    yield from lost_records(fleet, repository)
    yield from repository_findings(fleet, repository)
    own_features = [feature for feature in own_features if is_known_to_repository(fleet, feature)]
    yield from damaged_copies(fleet, own_features)
    for feature in own_features:
        yield from feature_findings(fleet, feature)
    yield from guard_findings(
        fleet, repository.root / PROJECT_SETTINGS, required=bool(own_features), guarding=bool(features)
    )
    if not any(users_config_findings(fleet)):
        read_settings(fleet.home, repository)  # raises if they are invalid, which the caller reports


def _orphan_session_findings(fleet: Fleet, features: list[Feature]) -> Iterator[Finding]:
    """Report each tmux session that woodlot started for a feature which this fleet does not have."""
    sockets = {current_socket(fleet.env)}
    sockets.update(feature.agent.tmux_socket for feature in features if feature.agent)
    feature_id_by_pane = {}
    for socket in sockets:
        for feature_id, pane in Tmux(socket, fleet.env).tokens().items():
            feature_id_by_pane[pane] = feature_id

    known_ids = {feature.id for feature in features} | fleet.registry.read().unreadable_ids()
    for pane, feature_id in feature_id_by_pane.items():
        if feature_id not in known_ids:
            fix = shlex.join(["tmux", "-S", pane.socket, "kill-session", "-t", pane.session_id])
            message = f"the tmux session {pane.session_name} belongs to no feature of this fleet"
            yield Finding(f"{message} (it may be another WOODLOT_HOME's)", fix)
