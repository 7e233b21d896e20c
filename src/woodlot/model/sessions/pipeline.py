"""The stages of an agent's work, which run inside the implementing phase."""

from enum import StrEnum


class Mode(StrEnum):
    SLFG = "slfg"  # one stage, from the task to the finished change
    PHASED = "phased"  # five stages, from brainstorm to simplify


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
    """Return the stage after this one, or None after the last, where the review gate comes next."""
    stages = STAGES[mode]
    return stages[stages.index(stage) + 1] if stage in stages[:-1] else None
