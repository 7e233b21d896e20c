"""`dev`: a feature's dev server. A monitor process of woodlot's runs it, and holds a lock for as long as it does."""

import time
from contextlib import suppress

from woodlot.model.errors import Busy, External, NotFound, WoodlotError, WrongState
from woodlot.model.features.lifecycle import PREPARING
from woodlot.model.features.names import command
from woodlot.model.features.record import Feature, Process
from woodlot.model.guard.permissions import JOB
from woodlot.model.hosts.shared_results import DevServer
from woodlot.model.supervisor.jobs import Job
from woodlot.model.text import listed, plain
from woodlot.operations.core.ask_supervisor import ask_supervisor
from woodlot.operations.core.fleet import Fleet
from woodlot.operations.core.operation import operation, query
from woodlot.operations.core.workspace import Workspace
from woodlot.operations.hosts.relayed import relayed
from woodlot.operations.repository.trust import require_trust
from woodlot.operations.worktree.checkpoints import save_any_work
from woodlot.operations.worktree.scripts import labelled
from woodlot.operations.worktree.variables import feature_environment
from woodlot.store.launchers import job_command
from woodlot.store.settings import CONFIG_FILE
from woodlot.system import environment, files, locks, ports, processes, programs
from woodlot.system.detection import detect_commands
from woodlot.system.scripts import run_script

WAIT_SECONDS = 60
_SERVING = "serving"


class _Landed(Exception):
    """Ends the dev server's script."""


@operation("dev")
@relayed
def dev(fleet: Fleet, feature: Feature, *, stop: bool = False, wait: float = WAIT_SECONDS) -> DevServer:
    """Start the feature's dev server and wait until it answers or, with `stop`, end it."""
    workspace = Workspace(fleet, feature)
    if fleet.caller.sandboxed:
        result = ask_supervisor(fleet, feature, "dev --stop" if stop else "dev")
        return _server(workspace, None if stop else _url(feature), result.summary)
    return stop_serving(workspace) if stop else serve(workspace, wait)


@query
@relayed
def dev_url(fleet: Fleet, feature: Feature) -> str | None:
    """Return the URL of the feature's dev server, or None if it is not serving."""
    note = locks.holder(fleet.home.job_lock("dev", feature.id))
    return _url(feature) if note and note.purpose == _SERVING else None


def serve(workspace: Workspace, wait: float = WAIT_SECONDS) -> DevServer:
    """Start the dev server unless it is running, and wait until it answers. If it does not, stop it and raise."""
    fleet, feature = workspace.fleet, workspace.feature
    workspace.require_worktree()
    if feature.phase in PREPARING:
        raise WrongState(f"{feature.name} is not set up yet", hint=command("show", feature.name))

    with fleet.lock(
        fleet.home.job_lock("dev-start", feature.id), workspace.repository, "starting a dev server"
    ):
        if not _monitor_process(fleet, feature):
            _start(workspace)
        try:
            _await_answer(workspace, wait)
        except BaseException:
            stop_serving(workspace)
            raise
    return _server(workspace, _url(feature), f"{feature.name} is served at {_url(feature)}")


def stop_serving(workspace: Workspace) -> DevServer:
    name = workspace.feature.name
    monitor = _monitor_process(workspace.fleet, workspace.feature)
    if monitor:
        processes.end([monitor], grace=15)
    return _server(
        workspace,
        None,
        f"Stopped the dev server of {name}" if monitor else f"{name} has no dev server running",
    )


@operation(JOB)
def run_dev_server(fleet: Fleet, feature: Feature, script: str) -> None:
    """Run the dev server until it exits or the feature lands, holding a lock that says whether it answers yet."""
    # Imported here for speed: `ready` and `review` only ask for the server's address.
    from woodlot.operations.sandbox.refused_writes import note_refused_writes
    from woodlot.operations.sandbox.sandbox import for_script

    workspace = Workspace(fleet, feature)
    with locks.try_lock(fleet.home.job_lock("dev", feature.id), "starting") as held, suppress(_Landed):
        if not held:
            return

        def follow(_line: str) -> None:
            if _has_landed_since(fleet, feature):
                fleet.report.step("it was stopped, as the feature has landed")
                raise _Landed
            if held.purpose != _SERVING and ports.accepts_connections(feature.ports["server"]):
                held.describe(_SERVING)

        env = {"BROWSER": "none"} | feature_environment(workspace, workspace.site)
        with for_script(workspace, feature.worktree, env) as sandbox:
            outcome = run_script(
                script,
                cwd=feature.worktree,
                env=sandbox.env,
                prefix=sandbox.prefix,
                caller_env=fleet.env,
                log=workspace.files.dev_log,
                timeout=float("inf"),
                progress=follow,
            )
        if sandbox.policy:
            note_refused_writes(workspace, sandbox.policy, outcome.output, feature.worktree)
        fleet.report.step(f"it exited with code {outcome.code}")


def _has_landed_since(fleet: Fleet, feature: Feature) -> bool:
    """Whether a feature has landed since this record of it was read, in whatever way."""
    with suppress(WoodlotError):  # a registry that cannot be read is no reason to stop
        return fleet.current(feature).merged_at not in ("", feature.merged_at)
    return False


def _start(workspace: Workspace) -> None:
    """Start the process that runs the dev server. Raise if there is no dev command, or the port is taken."""
    fleet, feature = workspace.fleet, workspace.feature
    port = feature.ports["server"]
    script = workspace.config.dev_command
    if script is None:
        script = detect_commands(workspace.git, workspace.snapshot().tree).dev
    if not script:
        raise NotFound(
            f"{feature.name} has no dev command, and no `dev` script in a package.json",
            hint=f"set dev_command in {CONFIG_FILE}; it should listen on $PORT",
        )

    require_trust(fleet, workspace.repository, workspace.settings)
    if ports.accepts_connections(port):
        raise Busy(
            f"something else is listening on port {port}, which is that of {feature.name}",
            hint=f"end it; `{command('show', feature.name)}` lists what the feature has left running",
        )

    save_any_work(workspace, "before the dev server")
    fleet.report.step(f"Running {labelled('the dev server', script)}")
    workspace.files.dev_log.write_bytes(b"")
    env = environment.minimal(fleet.env) | {environment.OWNER: feature.id}
    started = programs.detach(
        job_command(fleet.home, Job.DEV_SERVER, feature.id, script), env=env, log=workspace.files.dev_log
    )
    while processes.alive(started) and not _monitor_process(fleet, feature):
        time.sleep(0.02)


def _await_answer(workspace: Workspace, wait: float) -> None:
    """Wait up to `wait` seconds for the server to listen. Raise with the end of its log if it does not."""
    feature = workspace.feature
    port = feature.ports["server"]
    deadline = time.monotonic() + wait
    while (monitor := _monitor_process(workspace.fleet, feature)) and time.monotonic() < deadline:
        if dev_url(workspace.fleet, feature):
            return
        workspace.fleet.report.pause(0.1)

    log = plain(files.tail(workspace.files.dev_log, 4000).decode(errors="replace"))
    output = "\n".join(log.strip().split("\n")[-20:])
    if monitor is None:
        raise External(
            "the dev server exited before it answered",
            output=output,
            hint=f"dev_command in {CONFIG_FILE} should stay in the foreground, and listen on $PORT",
        )

    other_ports = listed(map(str, processes.listening_ports(processes.descendants(monitor))))
    instead = f", but on {other_ports}" if other_ports else ""
    raise External(
        f"the dev server was stopped, as it did not listen on port {port} within {wait:g} s{instead}",
        output=output,
        hint=f"have dev_command in {CONFIG_FILE} listen on $PORT, or give it longer with --timeout",
    )


def _monitor_process(fleet: Fleet, feature: Feature) -> Process | None:
    """Return the process that runs the feature's dev server, if there is one."""
    note = locks.holder(fleet.home.job_lock("dev", feature.id))
    return note.process if note else None


def _url(feature: Feature) -> str:
    return f"http://localhost:{feature.ports['server']}"


def _server(workspace: Workspace, url: str | None, summary: str) -> DevServer:
    """Return the result of `dev` for this feature."""
    return DevServer(workspace.feature.key, url, str(workspace.files.dev_log), summary)
