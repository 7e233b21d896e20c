"""What a poll's word on the merge queue, and on checks that did not run, means for a feature."""

import pytest

from support.records import NOW, REVIEW, draft
from woodlot.model.features.display_state import Observed, display_state
from woodlot.model.features.lifecycle import Phase
from woodlot.model.features.record import Approval, PullRequest
from woodlot.model.landing import pull_requests
from woodlot.model.landing.ci import Check
from woodlot.model.landing.merge_queue import Removal
from woodlot.model.sessions.activity import Activity
from woodlot.model.supervisor.decisions import notification_reasons
from woodlot.model.transitions import blocks, landings, reviews

pytestmark = pytest.mark.quick

GREEN = pull_requests.PullRequestStatus("OPEN", "ours", [Check("test", "SUCCESS")], "main")


def pushed(**changes):
    fields = {"repository": "host/ann/shop", "pushed": "ours", "pushed_tree": "tree"}
    pr = PullRequest(1, "url", **fields | changes)
    return draft(phase=Phase.REVIEW, pr=pr, review=REVIEW, approval=Approval("tree", "ours", NOW))


def removed(reason, conclusion="FAILURE", number=1):
    check = Check("test", conclusion, source="queue", commit=f"queue{number}")
    return GREEN._replace(removal=Removal(f"removal {number}", reason, [check]))


def polled(feature, *statuses):
    for status in statuses:
        feature = pull_requests.record_poll(feature, status, NOW, just_pushed=False)
    return feature


def shown(feature):
    return display_state(feature, Activity.IDLE, Observed())


@pytest.mark.parametrize(
    ("reason", "conclusion", "state", "said"),
    [
        ("manual", "FAILURE", "PR needs you", "someone took it out"),
        ("merge_conflict", "FAILURE", "PR needs you", "it conflicts"),
        ("queue_cleared", "FAILURE", "PR needs you", "queue cleared"),
        ("", "FAILURE", "PR needs you", "no reason"),
        ("checks_timed_out", "", "CI failing", "did not finish"),
        ("failed_checks", "CANCELLED", "CI failing", "checks failed"),
    ],
)
def test_a_removal_that_no_failed_check_caused_goes_to_the_person_alone(reason, conclusion, state, said):
    status = removed(reason, conclusion)
    feature = polled(pushed(), status, status)
    assert shown(feature).label == state and shown(feature).reason.count(said) == 1
    assert len(notification_reasons(feature)) == 1
    assert pull_requests.unreported_failures(feature, status) == []


def test_a_removal_is_past_once_it_is_queued_again_or_has_a_new_head():
    status = removed("failed_checks", "CANCELLED")
    feature = polled(pushed(), status)
    assert shown(polled(feature, status._replace(queued=True))).label == "PR #1: in the merge queue"
    assert shown(polled(feature, status._replace(head="theirs"))).label == "PR #1: CI passing"


def test_each_failure_in_the_queue_goes_to_the_agent_once():
    first, second = removed("failed_checks"), removed("failed_checks", number=2)
    feature = polled(pushed(), first)
    assert feature.block is None
    feature = pull_requests.record_reported_failures(
        feature, pull_requests.unreported_failures(feature, first)
    )
    assert pull_requests.unreported_failures(feature, first) == []
    assert shown(polled(feature, first)).needs_person  # the same commit is back, and nobody works on it
    assert len(pull_requests.unreported_failures(polled(feature, second), second)) == 1


def test_after_three_rounds_a_failure_in_the_queue_goes_to_the_person():
    feature = polled(pushed(rounds=("a", "b", "c")), removed("failed_checks"))
    assert shown(feature).needs_person and "removed from the merge queue" in shown(feature).reason


def test_the_person_is_not_told_again_when_the_feature_goes_back_to_work():
    feature = polled(pushed(), removed("failed_checks"))
    [key] = notification_reasons(feature)
    assert reviews.reopen(blocks.record_notified(feature, [key, "review"])).notified == (key,)


def test_a_forge_that_did_not_answer_has_not_said_that_it_is_queued():
    feature = polled(pushed(), GREEN._replace(queued=True))
    assert shown(landings.record_poll_error(feature, "no answer")).label == "PR #1: CI unknown"


def test_checks_that_were_all_skipped_have_not_passed():
    state = shown(polled(pushed(), GREEN._replace(checks=[Check("test", "SKIPPED")])))
    assert (state.label, state.reason) == ("PR #1: CI unknown", "every check was skipped")


@pytest.mark.parametrize(
    ("conclusion", "status"), [("SUCCESS", "unknown"), ("", "pending"), ("CANCELLED", "failing")]
)
def test_a_required_check_that_is_missing_only_rules_out_passing(conclusion, status):
    seen = GREEN._replace(checks=[Check("test", conclusion)], missing=("deploy",))
    assert polled(pushed(), seen).pr.ci_status == status
