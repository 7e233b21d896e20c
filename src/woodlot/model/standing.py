"""A feature's phase, stage and status as one plain state, with the command to type next."""

from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from woodlot.model.activity import Activity
from woodlot.model.feature import Feature, Need, Status
from woodlot.model.lifecycle import PREPARING, Phase
from woodlot.model.names import command
from woodlot.model.pull_requests import is_pushed


class Standing(Struct, frozen=True):
    state: str
    next_command: str = ""
    needs_person: bool = False
    reason: str = ""


_BLOCKED = {
    Need.STEP: ("set-up failed", "advance"),
    Need.CHECKS: ("checks failed", "advance"),
    Need.AGENT: ("exited", "resume"),
    Need.INPUT: ("needs input", "attach"),
    Need.PAUSE: ("paused", "advance"),
}


class World(NamedTuple):
    """What has been seen of a feature that its record does not say."""

    busy: str = ""  # the operation that is running on it
    missing: bool = False
    damage: str = ""  # to its repository or its git files
    drifted: bool = False  # it has changed since its approval
    unlanded: str = ""  # why the target lacks some of a merged feature
    gone: bool = False  # no process of its agent is running


def standing(feature: Feature, activity: Activity, seen: World) -> Standing:
    now = _standing(feature, activity, seen)
    if feature.trouble and not seen.busy:
        return replace(now, needs_person=True, reason="; ".join(filter(None, [feature.trouble, now.reason])))
    return now


def _standing(feature: Feature, activity: Activity, seen: World) -> Standing:
    def waiting(state: str, verb: str, reason: str = "") -> Standing:
        return Standing(state, command(verb, feature.name), True, reason)

    if feature.finished:
        return Standing("cleaned" if feature.phase is Phase.CLEANED else "abandoned")
    if seen.busy:
        return Standing(seen.busy)
    if feature.removing:
        return waiting("half removed", "abandon" if feature.open else "clean")
    if feature.phase is None:
        return waiting("half created", "spawn" if feature.agent else "new")
    if seen.damage:
        return Standing("missing" if seen.missing else "damaged", "woodlot doctor --fix", True, seen.damage)
    if feature.phase is Phase.MERGED and seen.unlanded:
        return waiting("merged", "revise", "; ".join([*feature.flags, seen.unlanded]))
    if feature.phase is Phase.MERGED:
        return Standing(
            "merged", command("clean", feature.name), bool(feature.flags), "; ".join(feature.flags)
        )
    if seen.missing:
        return waiting("missing", "restore", "its worktree's folder is gone, or has lost its link to git")
    if feature.updating:
        return waiting("half updated", "update")
    if feature.phase is Phase.REVIEW and feature.landing:
        return waiting("half merged", "merge")
    if feature.phase is Phase.REVIEW and seen.drifted:
        return waiting("needs review", "review", "it changed after you approved it")
    if feature.pr and feature.block and feature.blocked_by(Need.PR):
        return waiting(
            *(("PR closed", "abandon") if feature.pr.closed else ("CI failing", "show")), feature.block.reason
        )
    if feature.pr and is_pushed(feature):
        return Standing(f"PR #{feature.pr.number}: CI {feature.pr.ci_status}", reason=feature.pr.problem)
    if feature.phase is Phase.REVIEW:
        return (
            waiting("approved", landing_verb(feature))
            if feature.approval
            else waiting("needs review", "review")
        )
    died = (
        feature.agent is not None
        and feature.agent.runner is not None
        and not feature.agent.stopping
        and seen.gone
    )
    if feature.status is Status.CRASHED or died:
        return waiting("crashed", "resume")
    if feature.block and feature.phase is Phase.INITIALIZED:
        return waiting("baseline failed", "advance", feature.block.reason)
    # The supervisor lifts a block for input a moment after the agent goes on.
    if feature.block and not (feature.blocked_by(Need.INPUT) and activity is Activity.WORKING):
        return waiting(*_BLOCKED[feature.block.need], feature.block.reason)
    running = feature.agent is not None and feature.agent.runner is not None
    if feature.phase in PREPARING:
        return Standing("setting up") if running else waiting("not set up", "advance")
    if activity is Activity.WAITING:
        return waiting("needs input", "attach")
    if activity is Activity.IDLE:
        return Standing("idle", command("attach", feature.name) if running else "")
    if activity is Activity.WORKING:
        return Standing("working")
    if running:
        return Standing("starting" if feature.agent and feature.agent.hooked else "running")
    if feature.agent:
        return Standing("stopped", command("resume", feature.name))
    return Standing("in progress", command("ready", feature.name))


def landing_verb(feature: Feature) -> str:
    return "pr" if feature.land == "pr" or feature.tracked else "merge"


def verbs(feature: Feature, now: Standing) -> list[str]:
    """What it makes sense for a person to do to it now."""
    if feature.finished or now.state == "missing":
        return ["restore"] + ["abandon"] * feature.open
    if not feature.open:
        return ["clean", "revise"]
    running = feature.agent is not None and feature.agent.runner is not None and now.state != "crashed"
    approved = feature.approval is not None and now.state != "needs review"
    sensible = {
        "attach": running,
        "send": running and not approved,
        "resume": not running and feature.phase is Phase.IMPLEMENTING,
        "review": feature.phase is Phase.REVIEW,
        "advance": feature.blocked_by(Need.STEP, Need.CHECKS, Need.PAUSE),
        "merge": approved,
        "pr": approved,
        "abandon": True,
    }
    return [verb for verb, wanted in sensible.items() if wanted]
