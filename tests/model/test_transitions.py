"""Whatever is tried, in whatever order, the lifecycle's rules hold."""

import itertools

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from support.records import NOW, REVIEW, draft
from woodlot.model.errors import WoodlotError
from woodlot.model.features.events import events_between
from woodlot.model.features.lifecycle import Phase, check_step
from woodlot.model.features.record import Approval, Need, Process, Status
from woodlot.model.transitions import blocks, landings, phases, reviews, runs

pytestmark = pytest.mark.quick

ORDER = [
    None,
    "created",
    "initialized",
    "validated",
    "implementing",
    "human-manual-review",
    "merged",
    "cleaned",
]
EVENT_TYPES = {"spawned", "phase_start", "phase_complete", "needs_input", "crashed", "abandoned", "done"}


def launched(feature):
    return replace(runs.clear_crash(feature), agent=replace(feature.agent, runner=Process(1, "x")))


MOVES = {
    **{f"prepare {phase}": lambda f, phase=phase: phases.prepare(f, phase, NOW) for phase in Phase},
    "submit": lambda f: reviews.submit(f, REVIEW, NOW),
    "submit another tree": lambda f: reviews.submit(f, replace(REVIEW, tree="other"), NOW),
    "approve": lambda f: reviews.approve(f, Approval(REVIEW.tree, "commit", NOW)),
    "reopen": reviews.reopen,
    "merge": lambda f: landings.merge(f, NOW),
    "clean": lambda f: phases.clean(f, NOW),
    "abandon": phases.abandon,
    "fail": lambda f: reviews.fail_check(f, "tests failed", NOW),
    "block": lambda f: blocks.block(f, Need.STEP, "set-up failed", NOW),
    "unblock": blocks.unblock,
    "launch": launched,
    "crash": lambda f: runs.end_run(f, 1, NOW),
    "exit": lambda f: runs.end_run(f, 0, NOW),
}
HAPPY_PATH = [*(f"prepare {phase}" for phase in ORDER[1:5]), "submit", "approve", "merge", "clean"]

# Random moves alone would seldom get far, so each history starts somewhere along the happy path.
histories = st.builds(
    lambda head, tail: HAPPY_PATH[:head] + tail,
    st.integers(1, 8),
    st.lists(st.sampled_from(list(MOVES)), max_size=25),
)


def changes(history):
    feature = draft()
    for move in history:
        try:
            after = MOVES[move](feature)
        except WoodlotError:
            continue
        yield move, feature, after
        feature = after


@pytest.mark.parametrize(("current", "wanted"), list(itertools.product([None, *Phase], Phase)))
def test_only_the_next_phase_is_allowed(current, wanted):
    if ORDER.index(wanted) == ORDER.index(current) + 1:
        assert check_step(current, wanted) is None
    else:
        with pytest.raises(WoodlotError, match="cannot go"):
            check_step(current, wanted)


@settings(max_examples=400)
@given(histories)
def test_phases_never_skip_and_only_reopen_goes_back(history):
    for move, before, after in changes(history):
        distance = ORDER.index(after.phase) - ORDER.index(before.phase)
        assert distance == -1 if move == "reopen" else distance in (0, 1)


@settings(max_examples=400)
@given(histories)
def test_a_merge_needs_an_approval_of_the_tree_under_review(history):
    for _, before, after in changes(history):
        assert after.approval is None or after.approval.tree == after.review.tree
        if after.phase == "merged" != before.phase:
            assert before.approval is not None


@settings(max_examples=400)
@given(histories)
def test_status_agrees_with_the_phase_and_its_ends_are_final(history):
    for _, before, after in changes(history):
        assert (
            (after.status is Status.DONE) == (after.phase in ("merged", "cleaned")) == (after.stage == "done")
        )
        assert after.status is not Status.BLOCKED or after.block
        assert before.open or after.status is before.status
        assert before.status is not Status.ABANDONED or after.phase == before.phase


@settings(max_examples=400)
@given(histories)
def test_the_events_retell_the_history(history):
    steps = list(changes(history))
    events = [event for _, before, after in steps for event in events_between(before, after, NOW)]
    kinds = [event["event"] for event in events]
    last = steps[-1][2]
    assert set(kinds) <= EVENT_TYPES
    assert (kinds.count("spawned"), kinds.count("done")) == (1, last.status is Status.DONE)
    started = [
        event.get("lifecycle")
        for event in events
        if event["event"] == "phase_start" and event.get("lifecycle")
    ]
    completed = [
        event.get("lifecycle")
        for event in events
        if event["event"] == "phase_complete" and event.get("lifecycle")
    ]
    assert started == [*completed, last.phase]
