"""Hints and prompts name the right feature, from whichever folder they are read."""

import pytest

from support.records import NOW, draft
from woodlot.model.errors import WrongState
from woodlot.model.features.lifecycle import Phase
from woodlot.model.features.record import Approval, PullRequest
from woodlot.model.landing import pull_requests
from woodlot.model.landing.ci import Check
from woodlot.model.sessions import prompts
from woodlot.model.sessions.pipeline import Mode, Stage
from woodlot.model.settings.config import Config
from woodlot.model.transitions import phases

pytestmark = pytest.mark.quick


def test_a_plan_is_not_named_after_the_path_of_its_repository():
    feature = draft(address="/home/ann/shop:login", mode=Mode.PHASED, stage=Stage.PLAN)
    assert "docs/plans/login.md" in prompts.stage_prompt(feature, Config(), "Add a login form")


def test_a_step_out_of_turn_names_the_feature_in_its_hint():
    with pytest.raises(WrongState) as refusal:
        phases.clean(draft(phase=Phase.CREATED), NOW)
    assert refusal.value.hint == "worktree-state transition initialized --name login"


def test_a_failure_on_a_foreign_commit_names_the_feature_to_update():
    pr = PullRequest(1, "url", repository="host/ann/shop", pushed="ours", pushed_tree="tree")
    feature = draft(phase=Phase.REVIEW, pr=pr, approval=Approval("tree", "ours", NOW))
    seen = pull_requests.PullRequestStatus("OPEN", "theirs", [Check("tests", "FAILURE")], "main")
    assert (
        "`woodlot update login`"
        in pull_requests.record_poll(feature, seen, NOW, just_pushed=False).block.reason
    )
