"""`ready`: the work is finished, and should be checked and put before a person."""

from msgspec.structs import replace

from woodlot.model import prompts, transitions
from woodlot.model.feature import Feature, Need, Review
from woodlot.model.lifecycle import PREPARING, Phase
from woodlot.model.names import command
from woodlot.model.pipeline import next_stage
from woodlot.model.problem import Problem
from woodlot.model.text import first_line, printable, shortened
from woodlot.operations.core.ask_supervisor import ask_supervisor
from woodlot.operations.core.fleet import Fleet
from woodlot.operations.core.workspace import Workspace
from woodlot.operations.review.gate import Gate
from woodlot.operations.sessions.stages import finish_stage
from woodlot.operations.worktree import scripts
from woodlot.operations.worktree.checkpoints import save_checkpoint
from woodlot.system import clock


def ready(
    fleet: Fleet, feature: Feature, message: str = "", *, anyway: bool = False, include: tuple[str, ...] = ()
) -> str:
    """Returns what to tell the caller."""
    fleet.caller.permit("ready", feature, anyway=anyway)
    prompts.check_text(message, "the message")
    _require_submittable(feature)
    if fleet.caller.is_agent:
        return ask_supervisor(fleet, feature, "ready", message, include)
    with fleet.working_on(feature, "checking") as feature:
        space = Workspace(fleet, feature)
        if feature.blocked_by(Need.PAUSE):
            raise Problem(
                f"{feature.name} is paused after {feature.stage}", hint=command("advance", feature.name)
            )
        if next_stage(feature.mode, feature.stage):
            finish_stage(space)
            return f"The {feature.stage} stage of {feature.name} is finished."
        space.byproducts.forget(include)
        review = submit(space, message, anyway=anyway)
    return f"{feature.name} is ready for review. Checks: {review.summary}."


def submit(space: Workspace, message: str = "", *, anyway: bool = False) -> Review:
    """Run the gate, and enter review or renew it. Needs the feature's lock."""
    feature = space.feature
    _require_submittable(feature)
    default = feature.proposed_message or shortened(first_line(feature.description), 200) or feature.name
    message = as_message(message) or printable(default)
    prepared = feature.message_prepared and message == feature.proposed_message
    space.update(lambda feature: replace(feature, proposed_message=message, message_prepared=prepared))
    space.require_worktree()
    save_checkpoint(space, "ready", staged_too=True)
    review = Gate(space, anyway=anyway).freeze(message)
    space.update(lambda feature: transitions.submit(feature, review, clock.now()))
    save_checkpoint(space, "ready")
    if feature.phase is not Phase.REVIEW:
        scripts.after(space, Phase.REVIEW)
    return review


def as_message(text: str) -> str:
    return printable(text.replace("\r\n", "\n").strip())


def _require_submittable(feature: Feature) -> None:
    if feature.phase is Phase.MERGED:
        raise Problem(
            f"{feature.name} is merged already, so nothing more of it can land",
            hint=f"`{command('revise', feature.name)}`, run by a person, opens it for more work",
        )
    if not feature.open:
        raise Problem(f"{feature.name} is {feature.status} already", hint="woodlot list")
    if feature.phase is None or feature.phase in PREPARING:
        raise Problem(f"{feature.name} is not set up yet", hint=command("advance", feature.name))
