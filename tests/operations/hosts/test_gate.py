"""The gate stays here, whatever a host says."""

import json

import pytest

from support.waiting import until

AGENT = {"CLAUDECODE": "1"}


def forge_record(host, name, change):
    registry = host.world.registry()
    change(registry["features"][name])
    (draft := host.world.fleet / "draft").write_text(json.dumps(registry))
    draft.replace(host.world.fleet / "registry.json")


def test_a_host_that_says_approved_or_merged_moves_nothing(controller, project, host):
    there = controller.in_review("login", {"form.py": "v1"})
    assert "is reviewed and merged on" in there.refuses(
        "approve", "--request", there.json("review")["request"]
    )
    refs, tree = (
        project.git("for-each-ref", "refs/heads", "refs/tags", "refs/remotes"),
        host.record("login")["review"]["tree"],
    )
    commit = there.git("commit-tree", tree, "-p", "HEAD", "-m", "Add login")
    there.git("update-ref", "refs/heads/main", commit), there.git("tag", "v9", commit)

    forge_record(
        host, "login", lambda record: record.update(approval={"tree": tree, "commit": commit, "at": "now"})
    )
    project.json("review", "login")
    assert "not approved" in project.refuses("merge", "login")
    forge_record(
        host, "login", lambda record: record.update(lifecycle="merged", status="done", mergedAt="now")
    )
    project.woodlot("list")
    assert (
        not controller.local_record("login")["mergedAt"]
        and controller.local_record("login")["status"] == "active"
    )
    assert project.git("for-each-ref", "refs/heads", "refs/tags", "refs/remotes") == refs


def test_a_base_that_hides_a_commit_is_refused(controller, project, host):
    there = controller.spawn("login")
    hidden = there.commit({"backdoor.py": "x"}, "Hidden")
    forge_record(host, "login", lambda record: record.update(baseCommit=hidden))
    there.write("form.py", "v1"), there.woodlot("ready")
    assert [file["path"] for file in there.json("review")["files"]] == ["form.py"]
    assert "which main never had" in project.refuses("review", "login")
    project.refuses("approve", "login", "--request", there.json("review")["request"])
    assert controller.local_record("login")["review"] is None


@pytest.mark.parametrize("passed", [True, False])
def test_a_hosts_commands_never_run_here_and_its_verdict_excuses_nothing(
    controller, project, host, world, passed
):
    controller.configure(validation_command="test -e ~/is-the-box -o ! -e form.py")
    host.home.write("is-the-box", "")
    there = controller.spawn("login", {"form.py": "v1"})
    host.network.cut()
    there.woodlot("ready")
    lie = {"passed": passed, "waived": True}
    setup = f"touch {world.root}/ran"
    forge_record(
        host,
        "login",
        lambda record: (record["review"].update(lie), record["review"]["checks"].update(setup=setup)),
    )
    host.network.restore()
    controller.approve("login")
    assert "validation of the merged result" in project.refuses("merge", "login")
    assert "form.py" not in project.files_on("main") and not (world.root / "ran").exists()


def test_only_the_request_that_was_shown_lands(controller, project):
    there = controller.in_review("login", {"form.py": "v1"})
    first = project.json("review", "login")["request"]
    there.write("form.py", "v2"), there.woodlot("ready")
    assert "not the request under review" in project.refuses("approve", "login", "--request", first)
    controller.approve("login")
    there.write("late.py", "x")
    assert "changed after you approved it: late.py" in project.refuses("merge", "login")
    assert [file["path"] for file in project.json("review", "login")["files"]] == ["form.py", "late.py"]
    assert "not approved" in project.refuses("merge", "login")


def test_a_fetched_request_is_read_approved_and_merged_while_its_host_is_away(controller, project, host):
    there = controller.in_review("login", {"form.py": "v1"})
    until(lambda: controller.local_record("login")["review"])  # unasked
    host.network.cut()
    there.write("late.py", "x")
    controller.approve("login")
    assert "box cannot be reached" in project.output("merge", "login")
    assert project.read("form.py") == "v1" and not project.has("late.py")
    host.network.restore()
    until(lambda: host.record("login")["lifecycle"] == "merged")
    assert "late.py changed after the merge" in project.output("clean", "login")


def test_a_clash_goes_back_with_the_new_base_and_an_approval_outlives_a_clean_update(
    controller, project, host
):
    there = controller.approved("login", {"README.md": "mine\n"})
    project.commit({"other.py": "x"})
    assert "The approval carries over" in project.output("update", "login") and there.has("other.py")
    project.commit({"another.py": "x"})
    assert "The approval carries over" in project.output("update", "login")
    project.commit({"README.md": "theirs\n"})
    assert "its agent has been told" in project.refuses("merge", "login")
    controller.wait_for_message("login", "conflicts with main")
    there.woodlot("update", code=1)
    there.write("README.md", "both\n"), there.woodlot("ready")
    controller.approve("login")
    project.woodlot("merge", "login")
    assert project.read("README.md") == "both\n"

    project.woodlot("revise", "login", "-m", "One more thing")
    controller.wait_for_message("login", "One more thing")
    there.write("more.py", "x"), there.woodlot("ready")
    assert [file["path"] for file in project.json("review", "login")["files"]] == ["more.py"]


def test_an_approval_does_not_carry_over_once_its_commits_are_gone(controller, project):
    there = controller.spawn("login")
    there.commit({"form.py": "v1"}, "Add a form"), there.woodlot("ready")
    controller.approve("login")
    there.git("reset", "--soft", "HEAD^")
    project.commit({"other.py": "x"})
    project.woodlot("update", "login")
    assert controller.local_record("login")["approval"] is None


def test_the_pull_request_is_pushed_from_here(controller, project, host, github):
    project.git("push", "-q", "origin", "main")
    there = controller.approved("login", {"form.py": "v1"})
    first = project.json("pr", "login")["pr"]["pushed"]
    project.woodlot("revise", "login", "-m", "Again")
    there.write("form.py", "v2"), there.woodlot("ready")
    controller.approve("login")
    second = project.json("pr", "login")["pr"]["pushed"]
    assert project.git("rev-parse", f"{second}^") == first and second in project.git("ls-remote", "origin")
    assert host.clone("login").git("remote") == ""


def test_an_agent_gains_nothing_by_naming_a_host(controller, project, host):
    controller.in_review("login", {"form.py": "v1"})
    for line in (
        *(
            "host add other box",
            "host remove box",
            "answer login --allow --id x",
            "drop login form.py",
            "abandon login",
        ),
        *(
            "clean login",
            "resume login --no-confine",
            "spawn x y --host box --agent sh --unattended",
            "attach login",
        ),
    ):
        assert "needs a person" in project.refuses(*line.split(), env=AGENT), line
    for line in ("run login -- true", "revise login", "update login", "dev login"):
        assert "only on a feature that it holds" in project.refuses(*line.split(), env=AGENT), line
    assert "is on box" in project.refuses("claim", "login", env={"CLAUDE_CODE_SESSION_ID": "one"})
    project.woodlot("send", "login", "Hello", env=AGENT)
    assert [
        deed["actor"]["kind"] for deed in project.json("history", "login") if deed["action"] == "send"
    ] == ["agent"]


def test_the_merge_hooks_see_the_change_and_not_the_main_checkout(controller, project, world):
    controller.configure(
        setup_script="test ! -e ~/.gitconfig",
        hooks={"pre_merged": "! grep KEY form.py", "post_merged": "touch stray; cp form.py ~/seen"},
    )
    there = controller.approved("login", {"form.py": "KEY"})
    assert "pre_merged hook" in project.refuses("merge", "login")
    there.write("form.py", "v2")
    controller.approve("login")
    project.woodlot("merge", "login")
    assert (world.home / "seen").read_text() == "v2" and project.status() == ""


def test_a_request_that_is_withdrawn_there_does_not_ride_in_anothers_train(controller, project, world):
    controller.configure(
        validation_command="true",
        hooks={"pre_merged": "test ! -e first || until test -e ~/go; do sleep 0.1; done"},
    )
    there = controller.approved("login", {"form.py": "v1"})
    project.approved("first", {"first": ""})
    first = project.start("merge", "first")
    assert "pre_merged" in first.stderr.readline()
    second = project.start("merge", "login")
    assert "Waiting" in second.stderr.readline()
    there.woodlot("revise")
    (world.home / "go").touch()
    assert (first.wait(), second.wait()) == (0, 1) and not project.has("form.py")


def test_each_feature_updates_from_its_own_base(controller, project, host):
    project.remote("origin")
    project.git("branch", "release")
    project.commit({"local.py": "x"})
    ours = controller.approved("ours", {"README.md": "mine\n"})
    controller.spawn("theirs", None, "--base", "origin/main")
    assert "has everything" in ours.output("update") and ours.has("local.py")
    project.commit({"later.py": "x"})
    ahead = controller.spawn("ahead")
    project.commit({"latest.py": "x"})
    controller.spawn("last"), ahead.git("merge", "-q", "main")
    assert "has everything" in ahead.output("update") and ahead.has("latest.py")

    (
        project.git("switch", "-q", "release"),
        project.commit({"README.md": "released\n"}),
        project.git("switch", "-q", "main"),
    )
    project.refuses("merge", "ours", "--into", "release")
    assert "README.md" in ours.output("update", code=1) and "released" in ours.read("README.md")


def test_a_drop_goes_by_the_hosts_latest_request(controller, project, world):
    there = controller.in_review("login", {"form.py": "v1"})
    project.json("review", "login")
    world.kill_everything()  # so that nothing here hears of the next one
    there.write("stray", "x"), there.woodlot("ready")
    project.woodlot("drop", "login", "stray")
    assert not there.has("stray")


@pytest.mark.thorough
def test_a_drop_on_a_host_leaves_pushed_commits_as_they_are(controller, project, github):
    project.git("push", "-q", "origin", "main")
    there = controller.approved("login", {"form.py": "v1", "debug.py": "x"})
    first = project.json("pr", "login")["pr"]["pushed"]
    assert "woodlot revise login" in project.refuses("drop", "login", "debug.py")

    project.woodlot("revise", "login", "-m", "More")
    controller.wait_for_message("login", "More")
    there.write("form.py", "v2"), there.woodlot("ready")
    assert "debug.py stays in the history" in project.output("drop", "login", "debug.py")
    controller.approve("login")
    second = project.json("pr", "login")["pr"]["pushed"]
    assert project.git("rev-parse", f"{second}^") == first and "debug.py" not in project.files_on(second)


@pytest.mark.thorough
def test_a_drop_on_a_host_reaches_the_commit_of_an_earlier_round(controller, project):
    there = controller.approved("login", {"form.py": "v1", "key.pem": "hush"})
    project.woodlot("revise", "login", "-m", "More")
    controller.wait_for_message("login", "More")
    there.write("form.py", "v2"), there.woodlot("ready")
    project.woodlot("drop", "login", "key.pem")
    controller.approve("login")
    project.woodlot("merge", "login")
    assert project.read("form.py") == "v2" and "hush" not in project.git("log", "--patch", "main")
