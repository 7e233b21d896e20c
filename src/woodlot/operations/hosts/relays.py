"""What each `@relayed` operation does for a feature on a host.

Each public function has the name and the parameters of the operation that it stands in for, which documents them.
"""

from collections.abc import Sequence
from contextlib import suppress
from urllib.parse import urlsplit

from woodlot.model.errors import BadInput, ForwardedError, NotFound, WoodlotError
from woodlot.model.features.lifecycle import Purpose
from woodlot.model.features.names import command
from woodlot.model.features.record import Feature
from woodlot.model.features.view import OrphanProcess, RefusedWrite, TokenUse
from woodlot.model.hosts.messages import Inquiry, Preview
from woodlot.model.hosts.shared_results import Attachment, Change, CheckLog, Checkpoint, DevServer, Exchange
from woodlot.model.results import Done
from woodlot.model.sessions.question import Question
from woodlot.model.transitions import hosted, landings, reviews
from woodlot.operations.core.fleet import Fleet
from woodlot.operations.core.workspace import Workspace
from woodlot.operations.hosts import ports
from woodlot.operations.hosts.commands import (
    query_host,
    run_on_host,
    run_on_host_with_summary,
    send_message_once,
)
from woodlot.operations.hosts.connection import QUICK_TIMEOUT, connection_to
from woodlot.operations.hosts.remote_changes import fetch_remote_change, remote_change_if_reachable
from woodlot.operations.hosts.reports import request_report
from woodlot.operations.hosts.views import last_view
from woodlot.system.ssh import Ssh

# The agent


def send(fleet: Fleet, feature: Feature, text: str) -> Done:
    """Send a message to the agent, and wait until it has it."""
    send_message_once(fleet, feature, text, wait=True)
    return Done(fleet.current(feature), f"Delivered to {feature.name}")


def post(fleet: Fleet, feature: Feature, text: str) -> str:
    """Queue a message for the agent on the host, and return the message's id."""
    return send_message_once(fleet, feature, text, wait=False)


def ask(fleet: Fleet, feature: Feature, question: str) -> Exchange:
    """Put a question to the agent, and return its answer."""
    connection = connection_to(fleet, feature.host)
    exchange = connection.read(run_on_host(fleet, feature, "ask", question), Exchange)
    return Exchange(feature.key, question, exchange.answer)


def question_of(fleet: Fleet, feature: Feature) -> Question:
    """Return the dialog that the agent is waiting at, from a fresh report."""
    request_report(connection_to(fleet, feature.host), Inquiry([feature.id]))
    view = last_view(fleet, feature)
    if view and view.question:
        return view.question
    raise NotFound(f"the agent of {feature.name} is not at a dialog", hint=command("show", feature.name))


def answer(fleet: Fleet, feature: Feature, question_id: str, choices: Sequence[str], words: str = "") -> Done:
    """Answer the dialog that the agent is waiting at."""
    return run_on_host_with_summary(
        fleet, feature, "answer", id=question_id or "none", choose=tuple(choices), message=words
    )


def stop(fleet: Fleet, feature: Feature) -> Done:
    """Stop the agent."""
    result = run_on_host_with_summary(fleet, feature, "stop")
    next_command = command("resume", feature.name) if feature.open else ""
    return Done(result.feature, result.summary, next_command)


def resume(
    fleet: Fleet,
    feature: Feature,
    *,
    fresh: bool = False,
    kind: str = "",
    foreground: bool = False,
    take_env: bool = False,
    confine: bool = False,
    no_confine: bool = False,
) -> Done:
    """Start the agent again, in tmux on the host."""
    if foreground:
        raise BadInput(
            f"{feature.name} is on {feature.host}, so it cannot run in the foreground",
            hint=f"leave out --foreground, then run `{command('attach', feature.name)}`",
        )
    result = run_on_host_with_summary(
        fleet,
        feature,
        "resume",
        fresh=fresh,
        agent=kind,
        take_env=take_env,
        confine=confine,
        no_confine=no_confine,
    )
    return Done(result.feature, result.summary, command("attach", feature.name))


def await_start(fleet: Fleet, feature: Feature) -> None:
    """Do nothing: the calls to the host have already spaced this agent's start from the next one's."""


def attachment(fleet: Fleet, feature: Feature) -> Attachment:
    """Return the ssh command that attaches to the agent's terminal."""
    connection = connection_to(fleet, feature.host)
    ssh = Ssh(connection.host.destination, fleet.env, may_ask=True)
    args = ssh.command(connection.script("attach", feature.id), terminal=True)
    return Attachment(args, fleet.env, takes_terminal=True)


# The work


def advance(fleet: Fleet, feature: Feature, *, anyway: bool = False, take_env: bool = False) -> Done:
    """Run `advance` on the host."""
    return run_on_host_with_summary(fleet, feature, "advance", anyway=anyway, take_env=take_env)


def ready(
    fleet: Fleet,
    feature: Feature,
    message: str = "",
    *,
    anyway: bool = False,
    include: tuple[str, ...] = (),
    attach: tuple[str, ...] = (),
    report: str | None = None,
    no_cache: bool = False,
) -> Done:
    """Have the host check the worktree and submit it for review."""
    result = run_on_host_with_summary(
        fleet,
        feature,
        "ready",
        message=message,
        anyway=anyway,
        include=include,
        attach=attach,
        report=report or "",
        no_cache=no_cache,
    )
    return Done(result.feature, result.summary, command("review", feature.name))


def update(fleet: Fleet, feature: Feature) -> Done:
    """Have the host bring the base's new commits in, and keep an approval if it still holds."""
    with fleet.working_on(feature, Purpose.UPDATING) as before:
        workspace = Workspace(fleet, before)
        summary = run_on_host_with_summary(fleet, before, "update").summary
        workspace.update(lambda current: landings.set_conflicting_branch(current, ""))

        if workspace.reload().approval:
            with suppress(ForwardedError):  # the check no longer passes there, which its review will say
                fetch_remote_change(workspace, renew=True)
            if _carry_approval(workspace, before):
                summary += " The approval carries over."
    return Done(workspace.feature, summary)


def _carry_approval(workspace: Workspace, before: Feature) -> bool:
    """Move the approval in `before` to the request that an update has made, and return whether that was done.

    It moves only if git, on this machine, gets the new request's tree by merging the approved change with the new base.
    """
    git = workspace.landing_git
    old = before.review
    new = workspace.feature.review
    if not (old and new and before.approval) or workspace.feature.approval:
        return False

    # The commit that is made below would replace a branch's own commits, which are part of a request.
    requests = (reviews.approved_submission(before), new)
    if any(request.parents != (request.base,) for request in requests):
        return False

    merged = git.merge_trees(old.tree, new.base, base=old.base)
    if not merged.clean or merged.tree != new.tree:
        return False

    commit = git.commit(new.tree, new.parents, old.message)
    git.set_ref(before.ref("approved"), commit)
    workspace.update(lambda current: hosted.carry_approval_from(current, before, commit))
    return True


def restore_to_checkpoint(fleet: Fleet, feature: Feature, number: int) -> Done:
    """Put the worktree's files back as they were at a checkpoint."""
    return run_on_host_with_summary(fleet, feature, "restore", checkpoint=str(number))


def checkpoints_of(fleet: Fleet, feature: Feature) -> list[Checkpoint]:
    """Ask the feature's host for its checkpoints."""
    connection = connection_to(fleet, feature.host)
    return connection.read(query_host(fleet, feature, "checkpoints"), list[Checkpoint])


def change_of(fleet: Fleet, feature: Feature) -> Change:
    """Fetch the feature's change. In review, fall back on the request that was last fetched."""
    workspace = Workspace(fleet, feature)
    change = remote_change_if_reachable(workspace) if feature.review else fetch_remote_change(workspace)
    if change:
        return Change(change.base, change.tree, change.too_large, change.since_frozen)
    assert feature.review is not None
    return Change(feature.review.base, feature.review.tree, [], [])


# The dev server


def dev(fleet: Fleet, feature: Feature, *, stop: bool = False, wait: float = 0) -> DevServer:
    """Start or stop the dev server on the host, and the forwarding of its port."""
    connection = connection_to(fleet, feature.host)
    server = connection.read(run_on_host(fleet, feature, "dev", stop=stop, timeout=wait), DevServer)
    log = f"{server.log} on {feature.host}"

    port = urlsplit(server.url or "").port
    if not port:
        ports.stop_forwarding(fleet, feature)
        return DevServer(feature.key, None, log, server.summary)
    url = ports.forward(fleet, feature, port)
    return DevServer(feature.key, url, log, f"{feature.name} is served at {url}")


def dev_url(fleet: Fleet, feature: Feature) -> str | None:
    """Return the forwarded address of the dev server, if it has one."""
    return ports.forwarded_url(fleet, feature)


# What `show` and the dashboard display


def token_use(fleet: Fleet, feature: Feature) -> TokenUse | None:
    """Return the agent's use of tokens, from the host's last report."""
    view = last_view(fleet, feature)
    return view.tokens if view else None


def refused_writes_of(fleet: Fleet, feature: Feature) -> tuple[RefusedWrite, ...]:
    """Return the writes that the sandbox refused, from the host's last report."""
    view = None
    if feature.open:
        with suppress(WoodlotError):
            view = last_view(fleet, feature)
    return view.refused_writes if view else ()


def orphan_processes_of(fleet: Fleet, feature: Feature) -> tuple[OrphanProcess, ...]:
    """Return none, since the host's process ids would mean nothing here."""
    return ()


def last_agent_message(fleet: Fleet, feature: Feature) -> str:
    """Return the agent's closing words, from the change that was last fetched."""
    change = fleet.files(feature).last_remote_change()
    return change.agent_said if change else ""


def agents_screen(fleet: Fleet, feature: Feature) -> str:
    """Return the text on the agent's terminal."""
    return _fetch_preview(fleet, feature).screen


def plan(fleet: Fleet, feature: Feature) -> str:
    """Return the agent's plan or brainstorm or, if it has written neither, its task."""
    if not feature.artifacts:
        return fleet.files(feature).task()
    return _fetch_preview(fleet, feature).plan


def script_log(fleet: Fleet, feature: Feature) -> str:
    """Return the end of the log of the feature's scripts."""
    return _fetch_preview(fleet, feature).log


def check_log(fleet: Fleet, feature: Feature) -> CheckLog:
    """Return the output of the feature's check on the host."""
    connection = connection_to(fleet, feature.host)
    result = connection.read(query_host(fleet, feature, "log"), CheckLog)
    return CheckLog(feature.key, result.log)


def _fetch_preview(fleet: Fleet, feature: Feature) -> Preview:
    """Ask the host for the agent's screen, its plan and the log of the scripts."""
    connection = connection_to(fleet, feature.host)
    return connection.call_operation("glimpse", Inquiry([feature.id]), Preview, timeout=QUICK_TIMEOUT)
