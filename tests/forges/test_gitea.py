"""What is particular to Gitea, on a real one."""

import base64

import pytest

from support.gitea import GiteaProxy
from support.project import Folder
from support.scripted_model import bash
from support.thorough import THOROUGH
from support.waiting import until
from woodlot.forges.catalog import forge_at
from woodlot.system.remotes import ForgeRepository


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
    assert model.times_received("test says so") and not model.times_received("Document it")
    login.wait_for(state="needs review")
    login.approve()
    login.woodlot("pr")
    gitea.squash_merge(number)
    project.woodlot("sync")

    until(lambda: model.times_received("Document it"))
    assert login.phase == "merged" and project.feature("docs").read("form.py") == "v2\n"
    assert gitea.call("GET", f"issues/{issue}")["state"] == "closed"
    logs = [path for path in world.fleet.rglob("*") if path.is_file() and "environment" not in path.name]
    assert [path for path in logs if gitea.tokens["acme"].encode() in path.read_bytes()] == []


def test_a_token_goes_only_to_an_accepted_server_and_a_wrong_one_loses_nothing(project, gitea, world):
    login, url = project.approved("login", {"form.py": "v1\n"}), project.git("remote", "get-url", "origin")
    project.git("remote", "set-url", "origin", url.replace("127.0.0.1", "localhost"))
    assert "nobody has accepted http://localhost" in login.refuses("pr")
    project.git("remote", "set-url", "origin", url)

    assert "does not accept the token" in login.refuses("pr", env={"GITEA_TOKEN": "0" * 40})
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


def test_a_failed_jobs_own_log_goes_to_the_agent(project, gitea):
    job = "{runs-on: any, steps: [{run: make}]}"
    project.commit({".gitea/workflows/ci.yml": f"on: pull_request\njobs:\n  lint: {job}\n  test: {job}\n"})
    project.git("push", "-q", "origin", "main")
    login = project.approved("login", {"form.py": "v1\n"})
    login.woodlot("pr")
    gitea.fail_a_job("test", "AssertionError: no heron")
    until(lambda: project.woodlot("sync") and login.record["outbox"])
    [message] = (file.read_text() for file in login.folder.glob("messages/*"))
    assert "AssertionError: no heron" in message and "all is well" not in message


@pytest.mark.parametrize("second_fails", [True, False])
@pytest.mark.thorough
def test_of_two_workflows_with_one_name_both_must_finish_and_pass(project, gitea, second_fails):
    workflow = "name: CI\non: pull_request\njobs:\n  test: {runs-on: any, steps: [{run: make}]}\n"
    project.commit({".gitea/workflows/a.yml": workflow, ".gitea/workflows/b.yml": workflow})
    project.git("push", "-q", "origin", "main")
    login = project.approved("login", {"form.py": "v1\n"})
    login.woodlot("pr")
    runner = gitea.runner()
    first, second = gitea.take_job(runner), gitea.take_job(runner)

    def status():
        project.woodlot("sync")
        return login.record["pr"]["ciStatus"]

    gitea.finish_job(runner, second, "done", failed=second_fails)
    if not second_fails:
        assert status() == "pending"
    gitea.finish_job(runner, first, "done", failed=False)
    assert status() == ("failing" if second_fails else "passing")


ON, JOB = "on: pull_request\n", "{runs-on: any, steps: [{run: make}]}"
VALID_WORKFLOWS = {
    "anchor.yml": f"{ON}jobs:\n  a: &job {JOB}\n  b: *job\n",
    "deep/tabs.yaml": f"{ON}jobs:\t\n  a: {JOB}\t# a comment\n",
    "zz-two-documents.yml": f"{ON}jobs: {{a: {JOB}}}\n---\n",
}
INVALID_WORKFLOWS = {
    "empty.yml": "",
    "syntax.yml": f"{ON}jobs: [\n",
    "no-jobs.yml": ON,
    "no-event.yml": f"jobs: {{a: {JOB}}}\n",
    "job-twice.yml": f"{ON}jobs: {{a: {JOB}, a: {JOB}}}\n",
    "env-list.yml": f"{ON}env: [A=1]\njobs: {{a: {JOB}}}\n",
    "steps-mapping.yml": ON + "jobs: {a: {runs-on: any, steps: {run: make}}}\n",
    "step-text.yml": ON + "jobs: {a: {runs-on: any, steps: [make]}}\n",
    "run-list.yml": ON + "jobs: {a: {runs-on: any, steps: [{run: [make]}]}}\n",
}


@pytest.mark.thorough
def test_each_workflow_file_that_gitea_passes_over_is_a_failure_for_the_agent(project, gitea):
    files = {f".gitea/workflows/{name}": text for name, text in (VALID_WORKFLOWS | INVALID_WORKFLOWS).items()}
    login = project.approved("login", files | {".github/workflows/unused.yml": "["})
    login.woodlot("pr")

    def started():
        return {run["path"].partition("@")[0] for run in gitea.call("GET", "actions/runs")["workflow_runs"]}

    until(lambda: "zz-two-documents.yml" in started())  # it takes the files in order
    assert started() == set(VALID_WORKFLOWS)
    until(lambda: project.woodlot("sync") and login.record["outbox"])
    assert login.record["pr"]["ciStatus"] == "failing"
    assert {key.partition("/workflows/")[2] for key in login.record["pr"]["reported"]} == set(
        INVALID_WORKFLOWS
    )
    [message] = (file.read_text() for file in login.folder.glob("messages/*"))
    assert "empty.yml is not a valid workflow, so it does not run: it has no jobs" in message


@pytest.mark.thorough
def test_a_green_check_does_not_hide_an_invalid_workflow_that_someone_else_pushed(project, gitea):
    login = project.approved("login", {"form.py": "v1\n"})
    login.woodlot("pr")
    content = base64.b64encode(b"jobs: [").decode()
    gitea.call("POST", "contents/.github/workflows/ci.yml", branch="worktree-login", content=content)
    gitea.report(gitea.head(1), "lint", "success")
    project.woodlot("sync")
    assert login.record["pr"]["ciStatus"] == "failing"


def test_a_look_is_bounded_and_a_server_that_fails_has_said_nothing(project, gitea, world):
    with GiteaProxy(gitea) as front:
        project.configure(land="pr", forge="gitea", forge_url=front.url)
        project.git("push", "-q", "origin", "main")
        login = project.approved("login", {"form.py": "v1\n"})
        front.status = 429
        assert "is limiting the rate" in login.refuses("pr") and login.record["approval"]
        front.status = None
        login.woodlot("pr")
        gitea.report(gitea.head(1), "test", "success")

        with GiteaProxy(gitea) as counted:
            forge = forge_at(ForgeRepository("", *gitea.path.split("/")[1:]), counted.url, world.env)
            asked = 50 if THOROUGH else 5
            assert forge.pull_statuses([1] * asked)[1].checks and len(counted.calls) == 1 + 3 * asked
            counted.shutdown()

        for status, said in ((429, "limiting the rate"), (502, "server error"), (200, "incomplete")):
            front.status = status
            project.woodlot("sync")
            assert login.record["pr"]["ciStatus"] == "unknown" and said in login.record["pr"]["problem"]
        front.shutdown()
    project.woodlot("sync")
    assert "could not be reached" in login.record["pr"]["problem"] and login.record["approval"]


def test_from_a_fork_and_with_the_same_comment_twice(project, gitea):
    fork = gitea.call("POST", "forks", "reviewer", name=f"{gitea.path.rpartition('/')[2]}-fork")["clone_url"]
    project.git("remote", "rename", "origin", "upstream")
    project.git("remote", "add", "origin", fork)
    gitea.call(
        "PUT",
        f"/repos/{fork.removesuffix('.git').split('/', 3)[3]}/collaborators/acme",
        "reviewer",
        permission="write",
    )
    login = project.approved("login", {"form.py": "v1\n"})
    login.woodlot("pr"), login.woodlot("pr")
    [pull] = gitea.call("GET", "pulls")
    assert pull["head"]["repo"]["owner"]["login"] == "reviewer" and login.record["pr"]["number"] == 1

    for _ in range(2):
        gitea.comment_on_line(1, "form.py", 1, "Why?")
        project.woodlot("sync")
        assert login.show()["state"] == "PR needs you"
        login.woodlot("pr")
