"""`host add`, `host list` and `host remove`."""

from contextlib import suppress

from msgspec import field
from msgspec.structs import asdict

from woodlot.clients.catalog import client_of_kind
from woodlot.model.errors import NotFound, WoodlotError, WrongState
from woodlot.model.features.names import command
from woodlot.model.features.record import BY_SETTING, Record
from woodlot.model.hosts.messages import Host, Inquiry, Report, check_host
from woodlot.model.results import Result
from woodlot.model.sessions.known_clients import BUILT_IN, DEFAULT
from woodlot.model.text import listed, require_utf8
from woodlot.model.transitions import hosted
from woodlot.operations.core.fleet import Fleet
from woodlot.operations.core.operation import operation, query
from woodlot.operations.hosts.connection import Connection, connection_to
from woodlot.operations.hosts.reports import CONNECTING, ask_hosts, keep_receipt, take_in
from woodlot.store.hosts import changing_hosts, read_hosts
from woodlot.store.settings import users_config
from woodlot.system import clock

_LOGGING_IN = 300.0  # seconds, as a person may have to find their key


class HostView(Result, frozen=True, kw_only=True):
    """A host."""

    host: Host = field(name="*host")
    reachable: bool  # it has just answered
    problem: str  # why not
    version: str | None  # of its woodlot, when it last answered
    features: int  # how many it has
    working: int  # how many of those take a place under maxAgents


class Lack(Record, frozen=True):
    """Something that is amiss on a host."""

    problem: str  # what it is
    fix: str  # what to do about it there


class Examined(Record, frozen=True):
    """What `doctor` found on a host."""

    programs: dict[str, str | None]  # the version of each, or null if it is not installed
    findings: list[Lack]  # what is amiss
    confinement: str  # whether agents are confined there, and why not, for people to read


class HostAdded(HostView, frozen=True, kw_only=True):
    """A host that has been added."""

    examined: Examined = field(name="*examined")


class HostRemoved(Result, frozen=True):
    """What `host remove` did."""

    name: str  # the host
    given_up: list[str]  # abandoned features that it never confirmed removing, and may still have


@operation("host add")
def add_host(fleet: Fleet, host: Host, *, may_ask: bool) -> HostAdded:
    """Under a name that is taken, it replaces that host's settings. `may_ask`: ssh may prompt at the terminal."""
    check_host(host)
    require_utf8(host.destination + host.woodlot, "the destination or the path")
    link = Connection(fleet, host, may_ask=may_ask)
    with fleet.report.running(f"Running doctor on {host.destination}"):
        report = link.guest("report", Inquiry([]), Report, timeout=_LOGGING_IN)
        examined = link.read(link.woodlot("doctor", timeout=_LOGGING_IN), Examined)
    if not (any(map(examined.programs.get, BUILT_IN)) or users_config(fleet.home).agents):
        examined.findings.append(Lack("no built-in agent is installed", client_of_kind(DEFAULT).install_hint))
    why_unconfined = examined.confinement.partition("off, as ")[2]
    host = host.as_found(report.cores, "" if why_unconfined == BY_SETTING else why_unconfined)
    with changing_hosts(fleet.home) as roster:
        roster.hosts[host.name] = host
    take_in(link, report, "quick")
    return HostAdded(**asdict(_view(Connection(fleet, host))), examined=examined)


@query
def list_hosts(fleet: Fleet) -> list[HostView]:
    hosts = read_hosts(fleet.home).hosts
    ask_hosts(fleet, fleet.registry.read().unfinished(), "quick", CONNECTING, also=hosts)
    return [_view(Connection(fleet, host)) for host in hosts.values()]


@query
def host_names(fleet: Fleet) -> list[str]:
    return list(read_hosts(fleet.home).hosts)


@operation("host remove")
def remove_host(fleet: Fleet, name: str) -> HostRemoved:
    """Its clones and its trash stay where they are."""
    if name not in read_hosts(fleet.home).hosts:
        raise NotFound(f"there is no host called {name}", hint="woodlot host list")
    link = connection_to(fleet, name)
    with changing_hosts(fleet.home) as roster, fleet.registry.transaction() as registry:
        own = link.twins()
        queued = [item.name for item in fleet.queued_items() if item.host == name]
        if live := [*(twin.name for twin in own if not twin.removing), *queued]:
            merged = (
                any(twin.name == live[0] and twin.merged_at for twin in own) and not link.news.read().problem
            )
            raise WrongState(
                f"{name} still has {listed(live)}", hint=command("clean" if merged else "abandon", live[0])
            )
        for twin in own:
            keep_receipt(fleet, registry.put(hosted.removed(twin, clock.now())))
        del roster.hosts[name]
    link.news.path.unlink(missing_ok=True)
    with suppress(WoodlotError):
        link.ssh.hang_up()
    return HostRemoved(name, [twin.name for twin in own])


def _view(link: Connection) -> HostView:
    news, own = link.news.read(), link.twins()
    return HostView(
        host=link.host,
        reachable=not news.problem,
        problem=news.problem,
        version=news.version or None,
        features=len(own),
        working=sum(twin.at_work for twin in own),
    )
