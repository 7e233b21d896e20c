"""Measuring makes nobody wait, and runs the suite no more often than it must."""

from support.evidence import PRICES, TAX, TAX_TEST, TESTS, UNITTEST, shop
from support.waiting import until

HONEST = {"prices.py": PRICES + TAX, "tests/test_prices.py": TESTS + TAX_TEST}


def test_a_request_takes_three_runs_and_shares_the_bases(project, world):
    shop(project, f'test -z "$WOODLOT_PROBE" || echo >> ~/runs; {UNITTEST}')

    def runs_for(feature):
        (world.home / "runs").write_text("")
        feature.woodlot("ready")
        feature.woodlot("evidence")
        return len((world.home / "runs").read_text())

    tax = project.new("tax", HONEST)
    assert runs_for(tax) == 1 + 3
    tax.woodlot("revise")
    assert runs_for(tax) == 0
    assert runs_for(project.new("other", {"prices.py": PRICES + TAX})) == 1
    assert runs_for(project.new("words", {"README.md": "More\n", "prices.py": f"# Prices\n{PRICES}"})) == 0


def test_a_request_is_read_and_lands_while_it_is_measured_in_the_only_slot(project, world):
    hangs = 'test -z "$WOODLOT_PROBE" || sleep 600'
    shop(project, f"{hangs}; {UNITTEST}", max_parallel_checks=1)
    tax = project.in_review("tax", HONEST)
    until(lambda: world.running("sleep", "600"))
    evidence = tax.request()["evidence"]
    assert evidence["state"] == "measuring" and evidence["gaps"] == ["Still measuring: the base's tests."]

    project.in_review("words", {"README.md": "More\n"})  # its check takes the slot
    until(lambda: world.running("sleep", "600"))
    tax.approve()
    tax.woodlot("merge")
    assert project.read("prices.py") == PRICES + TAX
    until(lambda: not world.running("sleep", "600"))


def test_a_measurement_never_runs_beside_a_check_of_its_repository(project, world):
    only_one = "flock --nonblock ~/database sh -c 'test -z \"$WOODLOT_PROBE\" || sleep 600'"
    shop(project, only_one, max_parallel_checks=4)
    tax = project.in_review("tax", HONEST)
    until(lambda: world.running("sleep", "600"))
    assert project.in_review("words", {"README.md": "More\n"}).record["review"]["passed"]

    until(lambda: world.running("sleep", "600"))
    tax.woodlot("revise")
    tax.woodlot("ready")
    assert tax.record["review"]["passed"]
