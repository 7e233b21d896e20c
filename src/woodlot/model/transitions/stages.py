"""Transitions that take an agent through the stages of its pipeline."""

from msgspec.structs import replace

from woodlot.model.errors import WrongState
from woodlot.model.features.lifecycle import Phase
from woodlot.model.features.names import command
from woodlot.model.features.record import Feature, Need
from woodlot.model.sessions.pipeline import STAGES, next_stage
from woodlot.model.transitions.blocks import block, unblock
from woodlot.model.transitions.phases import refuse_abandoned


def finish_stage(feature: Feature) -> Feature:
    """Add the current stage to the finished ones."""
    if feature.stage in feature.finished_stages:
        return feature
    return replace(feature, finished_stages=(*feature.finished_stages, feature.stage))


def pause(feature: Feature, now: str) -> Feature:
    """Finish the current stage, and block the feature until a person lets the next one begin."""
    _require_next_stage(feature)
    reason = f"{feature.stage} is finished"
    document = feature.artifacts.get(feature.stage)
    if document:
        reason += f"; read {document}"
    return block(finish_stage(feature), Need.PAUSE, reason, now)


def begin_next_stage(feature: Feature) -> Feature:
    _require_next_stage(feature)
    stage = next_stage(feature.mode, feature.stage)
    return replace(finish_stage(unblock(feature)), stage=stage)


def _require_next_stage(feature: Feature) -> None:
    """Raise WrongState unless the feature is being implemented and has another stage to go to."""
    refuse_abandoned(feature)
    if feature.phase is not Phase.IMPLEMENTING or next_stage(feature.mode, feature.stage) is None:
        raise WrongState(f"{feature.name} has no stage to go on to", hint=command("show", feature.name))


def record_documents(feature: Feature, documents: dict[str, str]) -> Feature:
    """Record the documents that stages have written, by stage."""
    return replace(feature, artifacts=feature.artifacts | documents)


def at_next_stage(feature: Feature) -> Feature:
    """Return a copy that is at the next stage, for wording that stage's prompt before it begins."""
    return replace(feature, stage=next_stage(feature.mode, feature.stage))


def record_stage_prompt(feature: Feature) -> Feature:
    """Record that the message that was posted last is the one that begins the current stage."""
    return replace(feature, stage_prompt=feature.outbox[-1])


def repeat_stage(feature: Feature) -> Feature:
    """Unblock the feature to redo its current stage, with the message that was posted last as the prompt."""
    return replace(record_stage_prompt(unblock(feature)), failed_checks=0)


def skip_to_last_stage(feature: Feature) -> Feature:
    """Pass over the stages that are left, for an agent that has found the answer without them."""
    if next_stage(feature.mode, feature.stage) is None:
        return feature
    return replace(feature, stage=STAGES[feature.mode][-1])
