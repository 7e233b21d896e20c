"""What differs between versions of Gitea and of `tea`, on replies in the shape that each version gives."""

import json

import pytest
import requests

from woodlot.forges.forge import Refused
from woodlot.forges.gitea import Gitea
from woodlot.forges.gitea_api import Api
from woodlot.model.errors import BadInput
from woodlot.model.landing.ci import Result, ci_status
from woodlot.system.remotes import ForgeRepository

SERVER = "https://git.example.com"
RUNS = "/acme/shop/actions/runs"
# The links of two runs, whose ids are 2 and 3 and whose numbers are 1 and 2. Each has two jobs, by id.
BY_POSITION = {2: ("1", {1: "1/jobs/0", 2: "1/jobs/1"}), 3: ("2", {3: "2/jobs/0", 4: "2/jobs/1"})}
BY_ID = {2: ("2", {1: "2/jobs/1", 2: "2/jobs/2"}), 3: ("3", {3: "3/jobs/3", 4: "3/jobs/4"})}


def status(state, link, description="", number=1):
    return {
        "id": number,
        "context": "CI / test (pull_request)",
        "status": state,
        "target_url": f"{RUNS}/{link}" if link else "https://ci.example.com/1",
        "description": description,
    }


@pytest.fixture
def serve(monkeypatch):
    """A function that returns a forge whose pull request 1 has these statuses and runs, and its checks."""

    def serve(statuses, runs):
        pull = {"head": {"sha": "head"}, "base": {"label": "main"}, "merged": False, "state": "open"}
        replies = {
            "": {"full_name": "acme/shop"},
            "/pulls/1": pull | {"updated_at": ""},
            "/commits/head/status": {"statuses": statuses},
            "/actions/runs": {"workflow_runs": []},
        }
        for run_id, (run_link, jobs) in runs.items():
            run = {"id": run_id, "run_number": run_id - 1, "html_url": f"{SERVER}{RUNS}/{run_link}"}
            replies["/actions/runs"]["workflow_runs"].append(run)
            listed = [{"id": job_id, "html_url": f"{SERVER}{RUNS}/{link}"} for job_id, link in jobs.items()]
            replies[f"/actions/runs/{run_id}/jobs"] = {"jobs": listed}
            replies |= {f"/actions/jobs/{job_id}/logs": f"log of job {job_id}" for job_id in jobs}

        def call(_api, _method, path, page=1, **_):
            content = replies[path.removeprefix("repos/acme/shop")]
            if page > 1:
                content = dict.fromkeys(content)
            reply = requests.Response()
            reply._content = (content if isinstance(content, str) else json.dumps(content)).encode()
            return reply

        monkeypatch.setattr(Api, "call", call)
        forge = Gitea(ForgeRepository("git.example.com", "acme", "shop"), SERVER, {})
        return forge, forge.pull_statuses([1])[1].checks

    return serve


@pytest.mark.parametrize(
    ("runs", "link", "job"),
    [
        (BY_POSITION, "2/jobs/1", 4),
        (BY_POSITION, "1/jobs/1", 2),
        (BY_ID, "2/jobs/1", 1),
        (BY_ID, "3/jobs/4", 4),
    ],
)
def test_a_link_leads_to_its_own_jobs_log_whether_it_holds_positions_or_ids(serve, runs, link, job):
    forge, [check] = serve([status("failure", link)], runs)
    assert forge.job_log(check) == f"log of job {job}"


def test_a_link_that_no_job_has_gives_no_other_jobs_log(serve):
    forge, [check] = serve([status("failure", "3/jobs/1")], BY_ID)
    with pytest.raises(Refused):
        forge.job_log(check)


@pytest.mark.parametrize(
    ("link", "description", "result"),
    [
        ("2/jobs/1", "Has been cancelled", Result.STOPPED),
        ("2/jobs/1", "Canceled after 5s", Result.STOPPED),
        ("2/jobs/1", "Failing after 5s", Result.FAILED),
        ("", "Canceled orders are wrong", Result.FAILED),
    ],
)
def test_a_cancelled_job_is_no_failure_of_the_agents(serve, link, description, result):
    _, [check] = serve([status("failure", link, description)], {})
    assert check.result is result


def test_a_later_green_status_of_the_same_name_hides_no_failure(serve):
    _, checks = serve([status("failure", "2/jobs/1"), status("success", "3/jobs/3", number=2)], {})
    assert ci_status(checks, just_pushed=False) == "failing"


def api_with_tea_logins(home, *tokens):
    config = home / ".config/tea/config.yml"
    config.parent.mkdir(parents=True)
    config.write_text(json.dumps({"logins": [{"url": SERVER, "token": token} for token in tokens]}))
    return Api(SERVER, {"HOME": str(home)})


def test_a_tea_login_without_a_token_is_not_answered_with_logging_in_again(tmp_path):
    with pytest.raises(BadInput) as refusal:
        _ = api_with_tea_logins(tmp_path, "")._token
    assert "GITEA_TOKEN" in refusal.value.hint and "tea login" not in refusal.value.hint


def test_a_tea_login_without_a_token_does_not_hide_one_that_has_it(tmp_path):
    assert api_with_tea_logins(tmp_path, "", "secret")._token == "secret"
