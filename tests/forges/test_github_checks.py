"""Which of the check runs and workflow runs in GitHub's reply count."""

import pytest

from support.github import check_run, check_suite, commit_status
from woodlot.forges.github_checks import parse_checks
from woodlot.model.landing.ci import ci_status

BOT = commit_status("bot", "SUCCESS") | {"targetUrl": None}


def job(name, conclusion, run):
    return check_run(name, conclusion, run=run) | {"title": None, "detailsUrl": None}


def status(jobs, suites):
    return ci_status(parse_checks([BOT, *jobs], suites), just_pushed=False)


def test_a_run_that_skipped_every_job_does_not_replace_a_failure():
    jobs = [job("test", "FAILURE", run=1), job("test", "SKIPPED", run=2)]
    suites = [check_suite("COMPLETED", "FAILURE"), check_suite("COMPLETED", "SKIPPED", run=2)]
    [check] = parse_checks(jobs, suites)
    assert (check.name, check.conclusion, check.has_log) == ("CI / test", "FAILURE", True)


@pytest.mark.parametrize(
    ("later_test", "expected"), [([], "failing"), (["SKIPPED"], "failing"), (["SUCCESS"], "passing")]
)
def test_a_failed_job_counts_until_it_has_run_again(later_test, expected):
    jobs = [job("lint", "SUCCESS", run=1), job("test", "FAILURE", run=1), job("lint", "SUCCESS", run=2)]
    jobs += [job("test", conclusion, run=2) for conclusion in later_test]
    suites = [check_suite("COMPLETED", "FAILURE"), check_suite("COMPLETED", "SUCCESS", run=2)]
    assert status(jobs, suites) == expected


def test_a_failed_job_waits_for_a_run_that_may_yet_repeat_it():
    suites = [check_suite("COMPLETED", "FAILURE"), check_suite("QUEUED", run=2)]
    assert status([job("test", "FAILURE", run=1)], suites) == "pending"


def test_a_job_that_only_a_replaced_run_has_does_not_count():
    jobs = [job("test (${{ matrix.os }})", "CANCELLED", run=1), job("test (linux)", "SUCCESS", run=2)]
    suites = [check_suite("COMPLETED", "CANCELLED"), check_suite("COMPLETED", "SUCCESS", run=2)]
    assert status(jobs, suites) == "passing"


def test_a_job_that_failed_as_its_run_was_replaced_is_not_the_agents_fault():
    suites = [check_suite("COMPLETED", "CANCELLED"), check_suite("QUEUED", run=2)]
    assert status([job("all green", "FAILURE", run=1)], suites) == "pending"


def test_a_workflow_that_failed_without_jobs_is_failing():
    assert status([], [check_suite("COMPLETED", "FAILURE")]) == "failing"
