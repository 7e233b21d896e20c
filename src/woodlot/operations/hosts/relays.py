"""What each `@relayed` operation does for a feature on a host. Each has the name and parameters of its own."""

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
from woodlot.operations.hosts.commands import carry_out, done, look_up, send_once
from woodlot.operations.hosts.connection import PATIENCE, connection_to
from woodlot.operations.hosts.offers import fetch_offer, offer_if_reachable
from woodlot.operations.hosts.reports import inquire
from woodlot.operations.hosts.views import last_view
from woodlot.system.ssh import Ssh


def send(fleet: Fleet, feature: Feature, text: str) -> Done:
    send_once(fleet, feature, text, wait=True)
    return Done(fleet.current(feature), f"Delivered to {feature.name}")


def post(fleet: Fleet, feature: Feature, text: str) -> str:
    return send_once(fleet, feature, text, wait=False)


def ask(fleet: Fleet, feature: Feature, question: str) -> Exchange:
    said = connection_to(fleet, feature.host).read(carry_out(fleet, feature, "ask", question), Exchange)
    return Exchange(feature.key, question, said.answer)


def question_of(fleet: Fleet, feature: Feature) -> Question:
    inquire(connection_to(fleet, feature.host), Inquiry([feature.id]))
    theirs = last_view(fleet, feature)
    if theirs and theirs.question:
        return theirs.question
    raise NotFound(f"the agent of {feature.name} is not at a dialog", hint=command("show", feature.name))


def answer(fleet: Fleet, feature: Feature, question_id: str, choices: Sequence[str], words: str = "") -> Done:
    return done(fleet, feature, "answer", id=question_id or "none", choose=tuple(choices), message=words)


def stop(fleet: Fleet, feature: Feature) -> Done:
    stopped = done(fleet, feature, "stop")
    return Done(stopped.feature, stopped.summary, command("resume", feature.name) if feature.open else "")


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
    if foreground:
        raise BadInput(
            f"{feature.name} is on {feature.host}, so it cannot run in the foreground",
            hint=f"leave out --foreground, then run `{command('attach', feature.name)}`",
        )
    resumed = done(
        fleet,
        feature,
        "resume",
        fresh=fresh,
        agent=kind,
        take_env=take_env,
        confine=confine,
        no_confine=no_confine,
    )
    return Done(resumed.feature, resumed.summary, command("attach", feature.name))


def await_start(fleet: Fleet, feature: Feature) -> None:
    """The calls to its host have kept its start apart from the next."""


def advance(fleet: Fleet, feature: Feature, *, anyway: bool = False, take_env: bool = False) -> Done:
    return done(fleet, feature, "advance", anyway=anyway, take_env=take_env)


def ready(
    fleet: Fleet,
    feature: Feature,
    message: str = "",
    *,
    anyway: bool = False,
    include: tuple[str, ...] = (),
    no_cache: bool = False,
) -> Done:
    said = done(fleet, feature, "ready", message=message, anyway=anyway, include=include, no_cache=no_cache)
    return Done(said.feature, said.summary, command("review", feature.name))


def update(fleet: Fleet, feature: Feature) -> Done:
    with fleet.working_on(feature, Purpose.UPDATING) as before:
        workspace = Workspace(fleet, before)
        summary = done(fleet, before, "update").summary
        workspace.update(lambda now: landings.clashed(now, ""))
        if workspace.reload().approval:
            with suppress(ForwardedError):  # it no longer passes there, which its review will say
                fetch_offer(workspace, renew=True)
            summary += " The approval carries over." * _carry_approval(workspace, before)
    return Done(workspace.feature, summary)


def _carry_approval(workspace: Workspace, before: Feature) -> bool:
    """Only if git, here, makes the same tree of the approved change and the new base."""
    git, old, new = workspace.landing_git, before.review, workspace.feature.review
    if not (old and new and before.approval) or workspace.feature.approval:
        return False
    # The commit that is made below would stand in for a branch's own commits, which are part of a request.
    if any(request.parents != (request.base,) for request in (reviews.approved_submission(before), new)):
        return False
    merged = git.merge_trees(old.tree, new.base, base=old.base)
    if not merged.clean or merged.tree != new.tree:
        return False
    commit = git.commit(new.tree, new.parents, old.message)
    git.set_ref(before.ref("approved"), commit)
    workspace.update(lambda now: hosted.approval_carried(now, before, commit))
    return True


def go_back(fleet: Fleet, feature: Feature, number: int) -> Done:
    return done(fleet, feature, "restore", checkpoint=str(number))


def checkpoints_of(fleet: Fleet, feature: Feature) -> list[Checkpoint]:
    return connection_to(fleet, feature.host).read(look_up(fleet, feature, "checkpoints"), list[Checkpoint])


def dev(fleet: Fleet, feature: Feature, *, stop: bool = False, wait: float = 0) -> DevServer:
    theirs = connection_to(fleet, feature.host).read(
        carry_out(fleet, feature, "dev", stop=stop, timeout=wait), DevServer
    )
    log, port = f"{theirs.log} on {feature.host}", urlsplit(theirs.url or "").port
    if not port:
        ports.stop_forwarding(fleet, feature)
        return DevServer(feature.key, None, log, theirs.summary)
    url = ports.forward(fleet, feature, port)
    return DevServer(feature.key, url, log, f"{feature.name} is served at {url}")


def dev_url(fleet: Fleet, feature: Feature) -> str | None:
    return ports.forwarded_url(fleet, feature)


def attachment(fleet: Fleet, feature: Feature) -> Attachment:
    link = connection_to(fleet, feature.host)
    ssh = Ssh(link.host.destination, fleet.env, may_ask=True)
    return Attachment(
        ssh.command(link.script("attach", feature.id), terminal=True), fleet.env, takes_terminal=True
    )


def token_use(fleet: Fleet, feature: Feature) -> TokenUse | None:
    theirs = last_view(fleet, feature)
    return theirs.tokens if theirs else None


def change_of(fleet: Fleet, feature: Feature) -> Change:
    workspace = Workspace(fleet, feature)
    offer = offer_if_reachable(workspace) if feature.review else fetch_offer(workspace)
    if offer:
        return Change(offer.base, offer.tree, offer.too_large, offer.since_frozen)
    assert feature.review is not None
    return Change(feature.review.base, feature.review.tree, [], [])


def agents_screen(fleet: Fleet, feature: Feature) -> str:
    return _glimpse(fleet, feature).screen


def plan(fleet: Fleet, feature: Feature) -> str:
    return _glimpse(fleet, feature).plan if feature.artifacts else fleet.files(feature).task()


def script_log(fleet: Fleet, feature: Feature) -> str:
    return _glimpse(fleet, feature).log


def check_log(fleet: Fleet, feature: Feature) -> CheckLog:
    return CheckLog(
        feature.key, connection_to(fleet, feature.host).read(look_up(fleet, feature, "log"), CheckLog).log
    )


def refused_writes_of(fleet: Fleet, feature: Feature) -> tuple[RefusedWrite, ...]:
    view = None
    if feature.open:
        with suppress(WoodlotError):
            view = last_view(fleet, feature)
    return view.refused_writes if view else ()


def orphan_processes_of(fleet: Fleet, feature: Feature) -> tuple[OrphanProcess, ...]:
    return ()  # the host's process ids would mean nothing here


def agents_last_words(fleet: Fleet, feature: Feature) -> str:
    offer = fleet.files(feature).last_offer()
    return offer.agent_said if offer else ""


def _glimpse(fleet: Fleet, feature: Feature) -> Preview:
    return connection_to(fleet, feature.host).guest(
        "glimpse", Inquiry([feature.id]), Preview, timeout=PATIENCE
    )
