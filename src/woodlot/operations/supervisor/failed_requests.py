"""Telling an agent that its request has failed, and calling a person if the agent cannot fix it."""

from woodlot.model.errors import CheckError, OffBranch, OnlyAsked, WoodlotError
from woodlot.model.features.record import Answer, Feature, Need
from woodlot.model.text import printable
from woodlot.model.transitions import blocks, reviews, runs
from woodlot.operations.core.fleet import Fleet
from woodlot.store.agent_requests import AgentRequest
from woodlot.system import clock


def answer_with_failure(fleet: Fleet, feature: Feature, request: AgentRequest, error: WoodlotError) -> None:
    """Record the error as the answer to the agent's request."""
    report = with_warnings(fleet, error.report())
    fleet.update(feature, lambda current: _after_failure(current, request, error, report))


def with_warnings(fleet: Fleet, text: str) -> str:
    """Return the text for an agent, after the warnings that its request gave. Nobody else has seen those."""
    warnings = [f"warning: {warning}" for warning in fleet.take_warnings()]
    return "\n".join([*warnings, text])


def _after_failure(feature: Feature, request: AgentRequest, error: WoodlotError, report: str) -> Feature:
    """Return the feature with the error as its answer and, after a `ready`, the failure counted or blocked on."""
    reason = printable(error.message)
    hint = f"({error.hint})" if error.hint else ""
    advice = ""
    if request.verb == "ready" and not isinstance(error, OnlyAsked):
        if isinstance(error, CheckError | OffBranch):
            feature = reviews.fail_check(feature, reason, clock.now())
        else:  # not the agent's fault, and not its to fix
            feature = blocks.block(feature, Need.CHECKS, f"{reason}; {printable(error.hint)}", clock.now())
        if feature.blocked_by(Need.CHECKS):
            hint = ""  # the next step is the person's now
            advice = "A person has been called. End your turn."
        else:
            advice = "Fix that, then run `woodlot ready` again."

    text = "\n\n".join(part for part in (report, hint, advice) if part)
    return runs.record_answer(feature, Answer(request.id, False, printable(text), kind=error.kind))
