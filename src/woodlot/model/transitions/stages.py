"""An agent's way through the stages of its pipeline."""

from msgspec.structs import replace

from woodlot.model.errors import WrongState
from woodlot.model.features.lifecycle import Phase
from woodlot.model.features.names import command
from woodlot.model.features.record import Feature, Need
from woodlot.model.sessions.pipeline import next_stage
from woodlot.model.transitions.blocks import block, unblock
from woodlot.model.transitions.phases import refuse_abandoned


def finish_stage(feature: Feature) -> Feature:
    if feature.stage in feature.finished_stages:
        return feature
    return replace(feature, finished_stages=(*feature.finished_stages, feature.stage))


def pause(feature: Feature, now: str) -> Feature:
    document = feature.artifacts.get(feature.stage)
    reason = f"{feature.stage} is finished" + (f"; read {document}" if document else "")
    return block(finish_stage(_between_stages(feature)), Need.PAUSE, reason, now)


def begin_next_stage(feature: Feature) -> Feature:
    stage = next_stage(_between_stages(feature).mode, feature.stage)
    return replace(finish_stage(unblock(feature)), stage=stage)


def _between_stages(feature: Feature) -> Feature:
    refuse_abandoned(feature)
    if feature.phase is not Phase.IMPLEMENTING or next_stage(feature.mode, feature.stage) is None:
        raise WrongState(f"{feature.name} has no stage to go on to", hint=command("show", feature.name))
    return feature


def wrote(feature: Feature, documents: dict[str, str]) -> Feature:
    return replace(feature, artifacts=feature.artifacts | documents)


def at_next_stage(feature: Feature) -> Feature:
    """For wording that stage's prompt, before it has begun."""
    return replace(feature, stage=next_stage(feature.mode, feature.stage))


def prompted(feature: Feature) -> Feature:
    """The message that was posted last is the one that begins the stage."""
    return replace(feature, stage_prompt=feature.outbox[-1])


def try_again(feature: Feature) -> Feature:
    return replace(prompted(unblock(feature)), failed_checks=0)
