"""What is particular to Gitea, on a real one."""

from support.project import Folder
from support.scripted_model import bash
from support.waiting import until


def test_the_real_claude_code_takes_an_issue_to_merged_and_the_next_starts(project, model, gitea, world):
    first = bash("echo \"v1 $GITEA_TOKEN\" > form.py && woodlot ready -m 'Add a form'")
    fix = bash("echo v2 > form.py && woodlot ready -m Fix")
    issue, _ = gitea.add_issue("Login", model.cue(first, "Done.", fix, "Fixed."))
    project.woodlot("spawn", "--issue", issue, "--unattended")
    project.woodlot("spawn", "docs", f"Document it {model.cue('Hello.')}", "--after", "login")
    login = project.feature("login")
    login.wait_for(state="needs review", activity="idle")
    assert login.read("form.py") == "v1 \n"
    login.woodlot("approve", "--request", login.request()["request"], "--pr")
    number = login.record["pr"]["number"]

    gitea.report(gitea.head(number), "test", "failure")
    project.woodlot("sync")
    until(lambda: model.result_of(fix), login.explain)
    assert model.heard("test says so") and not model.heard("Document it")
    login.wait_for(state="needs review")
    login.approve()
    login.woodlot("pr")
    gitea.squash_merge(number)
    project.woodlot("sync")

    until(lambda: model.heard("Document it"))
    assert login.phase == "merged" and project.feature("docs").read("form.py") == "v2\n"
    assert gitea.call("GET", f"issues/{issue}")["state"] == "closed"
    logs = [path for path in world.fleet.rglob("*") if path.is_file() and "environment" not in path.name]
    assert [path for path in logs if gitea.tokens["acme"].encode() in path.read_bytes()] == []


def test_a_token_goes_only_to_an_accepted_server_and_a_wrong_one_loses_nothing(project, gitea, world):
    login, url = project.approved("login", {"form.py": "v1\n"}), project.git("remote", "get-url", "origin")
    project.git("remote", "set-url", "origin", url.replace("127.0.0.1", "localhost"))
    assert "nobody has accepted http://localhost" in login.refuses("pr")
    project.git("remote", "set-url", "origin", url)

    assert "does not take the token" in login.refuses("pr", env={"GITEA_TOKEN": "0" * 40})
    token, home = world.env.pop("GITEA_TOKEN"), Folder(world, world.home)
    home.write(".config/tea/config.yml", f"logins:\n- url: https://git.example.com\n  token: '{token}'\n")
    assert "there is no token" in login.refuses("pr")
    home.write(".config/tea/config.yml", f"logins:\n- url: {gitea.url}/\n  token: '{token}'\n")
    login.woodlot("pr", "--draft")
    assert gitea.pull(1)["title"] == "WIP: Add login"


def test_every_page_of_statuses_counts_also_after_a_rename(project, gitea):
    login = project.approved("login", {"form.py": "v1\n"})
    gitea.call("PATCH", "", name=gitea.path.rpartition("/")[2] + "-renamed")
    gitea.path += "-renamed"
    login.woodlot("pr")
    head = gitea.head(1)
    for number in range(111):
        gitea.report(head, f"job {number}", "failure" if number == 55 else "success")
    project.woodlot("sync")
    assert login.record["pr"]["ciStatus"] == "failing"

    gitea.call("DELETE", "")
    project.woodlot("sync")
    assert login.record["pr"]["ciStatus"] == "unknown" and "no repository" in login.record["pr"]["problem"]
