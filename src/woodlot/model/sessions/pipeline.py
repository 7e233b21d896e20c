"""The stages of an agent's work, which run inside the implementing phase."""

from enum import StrEnum


class Mode(StrEnum):
    SLFG = "slfg"
    PHASED = "phased"


class Stage(StrEnum):
    BRAINSTORM = "brainstorm"
    PLAN = "plan"
    WORK = "work"
    REVIEW = "review"
    SIMPLIFY = "simplify"
    SLFG = "slfg"
    PR_MONITORING = "pr_monitoring"
    DONE = "done"


STAGES = {
    Mode.SLFG: (Stage.SLFG,),
    Mode.PHASED: (Stage.BRAINSTORM, Stage.PLAN, Stage.WORK, Stage.REVIEW, Stage.SIMPLIFY),
}


def next_stage(mode: Mode, stage: Stage) -> Stage | None:
    """None after the last stage, where the review gate comes next."""
    stages = STAGES[mode]
    return stages[stages.index(stage) + 1] if stage in stages[:-1] else None
