"""Telling an agent that its errand has failed, and calling a person if it is beyond the agent."""

from woodlot.model.errors import CheckError, OnlyAsked, WoodlotError
from woodlot.model.features.record import Answer, Feature, Need
from woodlot.model.text import printable
from woodlot.model.transitions import blocks, reviews, runs
from woodlot.operations.core.fleet import Fleet
from woodlot.store.agent_requests import AgentRequest
from woodlot.system import clock


def answer_with_failure(fleet: Fleet, feature: Feature, errand: AgentRequest, problem: WoodlotError) -> None:
    fleet.update(feature, lambda now: _after_failure(now, errand, problem))


def _after_failure(feature: Feature, errand: AgentRequest, problem: WoodlotError) -> Feature:
    reason, advice = printable(problem.message), ""
    if errand.verb == "ready" and not isinstance(problem, OnlyAsked):
        if isinstance(problem, CheckError):
            feature = reviews.fail_check(feature, reason, clock.now())
        else:  # not the agent's fault, and not its to fix
            feature = blocks.block(feature, Need.CHECKS, f"{reason}; {printable(problem.hint)}", clock.now())
        advice = (
            "A person has been called. End your turn."
            if feature.blocked_by(Need.CHECKS)
            else "Fix that, then run `woodlot ready` again."
        )
    text = "\n\n".join(filter(None, [problem.report(), problem.hint and f"({problem.hint})", advice]))
    return runs.answer(feature, Answer(errand.id, False, printable(text), kind=problem.kind))
