"""The commands that manage the host list: `host add`, `host list` and `host remove`."""

from contextlib import suppress

from msgspec import field
from msgspec.structs import asdict

from woodlot.clients.catalog import client_of_kind
from woodlot.model.errors import NotFound, WoodlotError, WrongState
from woodlot.model.features.names import command
from woodlot.model.features.record import BY_SETTING, Feature, Record
from woodlot.model.hosts.messages import Host, Inquiry, Report, check_host
from woodlot.model.results import Result
from woodlot.model.sessions.known_clients import BUILT_IN, DEFAULT
from woodlot.model.text import listed, require_utf8
from woodlot.model.transitions import hosted
from woodlot.operations.core.fleet import Fleet
from woodlot.operations.core.operation import operation, query
from woodlot.operations.hosts.connection import Connection, connection_to
from woodlot.operations.hosts.reports import CONNECT_TIMEOUT, apply_report, ask_hosts, record_in_trash
from woodlot.store.hosts import changing_hosts, read_hosts
from woodlot.store.settings import users_config
from woodlot.system import clock

_LOGIN_TIMEOUT = 300.0  # seconds, as a person may have to find their key


class HostView(Result, frozen=True, kw_only=True):
    """A host, and how it is doing."""

    host: Host = field(name="*host")
    reachable: bool  # whether it has just answered
    problem: str  # why it did not answer
    version: str | None  # the version of its woodlot when it last answered
    features: int  # how many unfinished features it has
    working: int  # how many of those count against maxAgents


class HostFinding(Record, frozen=True):
    """Something that is wrong on a host."""

    problem: str  # what is wrong
    fix: str  # what to do about it on the host


class HostDiagnosis(Record, frozen=True):
    """What `doctor` found on a host."""

    programs: dict[str, str | None]  # the version of each program, or null if it is not installed
    findings: list[HostFinding]  # what is wrong
    confinement: str  # whether agents are confined there and, if not, why; for people to read


class HostAdded(HostView, frozen=True, kw_only=True):
    """A host that has been added."""

    examined: HostDiagnosis = field(name="*examined")


class HostRemoved(Result, frozen=True):
    """What `host remove` did."""

    name: str  # the host's name
    given_up: list[str]  # abandoned features that the host may still have, as it never confirmed


@operation("host add")
def add_host(fleet: Fleet, host: Host, *, may_ask: bool) -> HostAdded:
    """Run `doctor` on a host and add it to the host list, replacing any host of that name.

    With `may_ask`, ssh may prompt at the terminal.
    """
    check_host(host)
    require_utf8(host.destination + host.woodlot, "the destination or the path")

    connection = Connection(fleet, host, may_ask=may_ask)
    with fleet.report.running(f"Running doctor on {host.destination}"):
        report = connection.call_operation("report", Inquiry([]), Report, timeout=_LOGIN_TIMEOUT)
        diagnosis = connection.read(connection.woodlot("doctor", timeout=_LOGIN_TIMEOUT), HostDiagnosis)

    has_built_in_agent = any(diagnosis.programs.get(kind) for kind in BUILT_IN)
    if not has_built_in_agent and not users_config(fleet.home).agents:
        install_hint = client_of_kind(DEFAULT).install_hint
        diagnosis.findings.append(HostFinding("no built-in agent is installed", install_hint))

    why_no_sandbox = diagnosis.confinement.partition("off, as ")[2]
    if why_no_sandbox == BY_SETTING:  # a sandbox could run there, and is only switched off
        why_no_sandbox = ""
    host = host.with_capabilities(report.cores, why_no_sandbox)

    with changing_hosts(fleet.home) as host_list:
        host_list.hosts[host.name] = host
    apply_report(connection, report, "quick")
    return HostAdded(**asdict(_host_view(Connection(fleet, host))), examined=diagnosis)


@query
def list_hosts(fleet: Fleet) -> list[HostView]:
    """Ask every host for a report, and return how each is doing."""
    hosts = read_hosts(fleet.home).hosts
    ask_hosts(fleet, fleet.registry.read().unfinished(), "quick", CONNECT_TIMEOUT, also=hosts)
    return [_host_view(Connection(fleet, host)) for host in hosts.values()]


@query
def host_names(fleet: Fleet) -> list[str]:
    return list(read_hosts(fleet.home).hosts)


@operation("host remove")
def remove_host(fleet: Fleet, name: str) -> HostRemoved:
    """Forget a host that has no work left. Nothing is deleted there: its clones and its trash stay."""
    if name not in read_hosts(fleet.home).hosts:
        raise NotFound(f"there is no host called {name}", hint="woodlot host list")

    connection = connection_to(fleet, name)
    with changing_hosts(fleet.home) as host_list, fleet.registry.transaction() as registry:
        features = connection.hosted_features()
        _require_no_work(connection, features)
        for feature in features:  # each is waiting for the host to confirm its removal
            removed = registry.put(hosted.record_removal(feature, clock.now()))
            record_in_trash(fleet, removed)
        del host_list.hosts[name]

    connection.status_file.path.unlink(missing_ok=True)
    with suppress(WoodlotError):
        connection.ssh.disconnect()
    return HostRemoved(name, [feature.name for feature in features])


def _require_no_work(connection: Connection, features: list[Feature]) -> None:
    """Refuse if the host has a queued task, or a feature that is not being removed."""
    names = [feature.name for feature in features if not feature.removing]
    names += [task.name for task in connection.fleet.queued_items() if task.host == connection.name]
    if not names:
        return

    first = names[0]
    is_merged = any(feature.name == first and feature.merged_at for feature in features)
    can_be_cleaned = is_merged and not connection.status_file.read().problem
    verb = "clean" if can_be_cleaned else "abandon"
    raise WrongState(f"{connection.name} still has {listed(names)}", hint=command(verb, first))


def _host_view(connection: Connection) -> HostView:
    """Describe a host from its status file, without calling it."""
    status = connection.status_file.read()
    features = connection.hosted_features()
    return HostView(
        host=connection.host,
        reachable=not status.problem,
        problem=status.problem,
        version=status.version or None,
        features=len(features),
        working=sum(feature.at_work for feature in features),
    )
