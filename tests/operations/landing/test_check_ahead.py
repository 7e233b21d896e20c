"""The check ahead is the merge's own check, run while the request waits for a person."""

import pytest

from support.counting import CountedProject, wait_for_background_checks
from support.project import Folder
from support.thorough import cases
from support.waiting import until

IN_A_TRIAL = 'test -z "$MERGE_TARGET" ||'
SEEN = "git log --format='%T %an %ae %cn %ce %B %P' | sed -E 's/( [0-9a-f]{40})+$//'"


def status(feature):
    return feature.request()["checkStatus"]


@pytest.mark.parametrize("strategy", cases("merge", "rebase", also=["squash"]))
def test_it_checks_the_commits_that_will_land_so_that_the_merge_runs_nothing(project, world, strategy):
    counted = CountedProject(project, also=f"{SEEN} >~/seen", check_ahead=True, merge_strategy=strategy)
    login = project.new("login")
    login.commit({"first.py": ""}, "A first step")
    login.write("form.py", "v1")
    project.commit({"later": ""})
    login.woodlot("ready", "-m", "Add a form")
    counted.wait_for_background_checks()
    assert counted.runs() == 3 and status(login)["state"] == "checks passed"
    login.approve()
    project.woodlot("merge", "login")
    assert counted.runs() == 0
    landed = world.run("sh", "-c", SEEN, cwd=project.root).stdout
    assert sorted(landed.splitlines()) == sorted((world.home / "seen").read_text().splitlines())


def test_it_signs_nothing_and_still_stands_for_a_signed_merge(project, world):
    signer = "#!/bin/sh\necho >>~/signed; cat >/dev/null; printf '\\n[GNUPG:] SIG_CREATED \\n' >&2; echo x\n"
    counted = CountedProject(project, check_ahead=True)
    project.git("config", "gpg.program", Folder(world, world.home).write("signer", signer, executable=True))
    project.git("config", "commit.gpgSign", "true")
    login = project.in_review("login", {"form.py": "v1"})
    counted.wait_for_background_checks()
    assert not (world.home / "signed").exists() and counted.runs() == 3
    login.approve()
    login.woodlot("merge")
    assert "gpgsig" in project.git("cat-file", "commit", "main") and counted.runs() == 0


def test_a_message_that_the_check_refuses_shows_in_the_review_and_does_not_land(project):
    counted = CountedProject(project, also="! git log --format=%s | grep WIP", check_ahead=True)
    login = project.new("login", {"form.py": "v1"})
    login.woodlot("ready", "-m", "WIP junk")
    counted.wait_for_background_checks()
    request = login.request()
    assert request["checksPassed"] is False and request["checkStatus"]["mergeCheck"]["output"] == "WIP junk"
    assert "Failing in a fresh checkout" in login.output("review")
    login.approve()
    assert "did not land" in login.refuses("merge")


def test_its_pass_does_not_stand_for_a_reworded_commit(project):
    counted = CountedProject(project, also="! git log --format=%s | grep WIP", check_ahead=True)
    login = project.in_review("login", {"form.py": "v1"})
    counted.wait_for_background_checks()
    assert status(login)["state"] == "checks passed"
    project.write(".git/hooks/commit-msg", "#!/bin/sh\necho WIP >$1\n", executable=True)
    login.submit_and_approve()
    assert "did not land" in login.refuses("merge")


def test_its_pass_does_not_outlast_a_stricter_program_on_path(project, world):
    programs = Folder(world, world.bin)
    programs.write("lint", "#!/bin/sh\n", executable=True)
    counted = CountedProject(project, also="lint", check_ahead=True)
    login = project.approved("login", {"form.py": "v1"})
    counted.wait_for_background_checks()
    programs.write("lint", "#!/bin/sh\ntest ! -e form.py\n", executable=True)
    assert "did not land" in login.refuses("merge")


def test_a_failure_that_does_not_repeat_shows_as_flaky(project):
    counted = CountedProject(project, also=f"{IN_A_TRIAL} ! mkdir ~/once 2>/dev/null", check_ahead=True)
    login = project.in_review("login", {"form.py": "v1"})
    counted.wait_for_background_checks()
    assert status(login)["state"] == "checks flaky"
    login.approve()
    assert "flaky" in login.refuses("merge")


def test_a_target_that_cannot_pass_is_named_in_the_review_and_blames_no_agent(project):
    check = {"check_ahead": True, "validation_command": f"{IN_A_TRIAL} false"}
    login = project.agent("login", "touch form.py; woodlot ready; sleep 300", settings=check)
    until(lambda: login.record.get("mergeCheck"))
    assert "main alone does not pass" in login.show()["reason"] and login.phase == "human-manual-review"


def test_a_failure_goes_back_to_the_agent_before_the_person_is_called(project, world):
    project.commit({".gitignore": "lib/\n"})
    fixes_it_when_told = (
        "mkdir lib; touch form.py lib/util; woodlot ready;"
        " until read line; echo \"$line\" | grep -q 'git ignores.*lib/util'; do :; done;"
        " git add -f lib/util; touch ~/fixed; woodlot ready; sleep 300"
    )
    settings = {
        "check_ahead": True,
        "validation_command": "! test -e form.py || test -e lib/util",
        "notify_command": "ls ~/fixed >>~/called 2>&1",
    }
    login = project.agent("login", fixes_it_when_told, settings=settings)
    called = world.home / "called"
    assert until(lambda: called.exists() and called.read_text(), login.explain) == f"{world.home}/fixed\n"
    assert status(login)["state"] == "checks passed" and "lib/util" in login.shown_files()


def test_a_review_or_an_update_has_it_checked_again_on_a_target_that_has_moved(project):
    counted = CountedProject(project, check_ahead=True)
    login = project.in_review("login", {"form.py": "v1"})
    counted.wait_for_background_checks()
    moved = project.commit({"later": ""})
    assert status(login)["state"] == "checks running"
    counted.wait_for_background_checks()
    assert status(login)["mergeCheck"]["onto"] == moved
    login.approve()
    project.commit({"later still": ""})
    login.woodlot("update")
    counted.wait_for_background_checks()
    counted.runs()
    login.woodlot("merge")
    assert counted.runs() == 0


@pytest.mark.parametrize("slots", [1, 2])
def test_another_features_set_up_that_hangs_makes_no_merge_wait(project, world, slots):
    hangs = "! test -e slow.py || { echo >>~/began; sleep 300; }"
    project.configure(
        setup_script=hangs, validation_command="true", check_ahead=True, max_parallel_checks=slots
    )
    other = project.approved("other", {"other.py": "v1"})
    wait_for_background_checks(world)
    slow = project.in_review("slow", {"slow.py": "v1"})
    until((world.home / "began").exists)
    said = other.output("merge", "--no-cache")
    assert ("the background check of slow" in said) == (slots == 1)
    until(lambda: world.running("sleep", "300"))  # it is not given up
    assert status(slow)["state"] == "checks running"

    (slow.root / "slow.py").rename(slow.root / "quick.py")  # nor does it hold up its own next request
    slow.woodlot("ready")
    wait_for_background_checks(world)
    assert status(slow)["state"] == "checks passed"
