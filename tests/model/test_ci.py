import pytest

from woodlot.model.landing.ci import Check, ci_status

pytestmark = pytest.mark.quick


@pytest.mark.parametrize(
    ("conclusions", "status"),
    [
        (["SUCCESS", "SKIPPED", "NEUTRAL"], "passing"),
        (["SKIPPED"], "unknown"),
        (["SUCCESS", ""], "pending"),
        (["SUCCESS", "EXPECTED"], "pending"),
        (["TIMED_OUT", ""], "failing"),
        (["CANCELLED", ""], "pending"),
        (["CANCELLED", "SUCCESS"], "failing"),
        (["SOMETHING_NEW"], "pending"),
    ],
)
def test_conclusions_add_up(conclusions, status):
    assert (
        ci_status([Check(str(at), said) for at, said in enumerate(conclusions)], just_pushed=False) == status
    )


@pytest.mark.parametrize(("rerun", "status"), [("SUCCESS", "passing"), ("", "pending")])
def test_a_rerun_replaces_the_run_before_it(rerun, status):
    assert (
        ci_status([Check("test", rerun, run=2), Check("test", "FAILURE", run=1)], just_pushed=False) == status
    )


def test_a_namesake_from_another_source_is_no_rerun():
    checks = [Check("test", "FAILURE", 1, "push"), Check("test", "SUCCESS", 2, "pull_request")]
    assert ci_status(checks, just_pushed=False) == "failing"


def test_absent_checks_are_never_passing():
    assert (ci_status([], just_pushed=True), ci_status([], just_pushed=False)) == ("pending", "unknown")
