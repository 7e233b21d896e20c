"""Reading a commit's checks from the nodes of GitHub's replies."""

from typing import Any

from woodlot.model.landing.ci import Check, Result, adds_to_its_jobs, latest_runs, workflow_check

Node = dict[str, Any]


def parse_checks(contexts: list[Node], suites: list[Node]) -> list[Check]:
    """Return a commit's check runs and statuses, and the workflow runs that those do not account for."""
    # GitHub also opens a suite for each installed app, which stays queued if the app runs nothing.
    runs = [_parse_workflow(suite) for suite in suites if suite["workflowRun"]]
    workflows = _standing_runs(runs)
    replaced = [run for run in runs if run not in workflows]
    replaced_ids = {run.run for run in replaced}
    jobs = [_parse_check(node) for node in contexts if _run_id(node) not in replaced_ids]

    # A later run may leave a job out, as when adding a label starts it. That says nothing of the job's failure.
    failed_runs = {run.run for run in replaced if run.result is Result.FAILED}
    earlier_jobs = [_parse_check(node) for node in contexts if _run_id(node) in failed_runs]
    jobs = _with_unrepeated_failures(jobs, earlier_jobs, workflows)

    checks = list(jobs)
    for workflow in workflows:
        own_jobs = [job for job in jobs if job.source == workflow.source]
        if adds_to_its_jobs(workflow, own_jobs):
            checks.append(workflow)
    return checks


def _with_unrepeated_failures(jobs: list[Check], earlier: list[Check], workflows: list[Check]) -> list[Check]:
    """Return `jobs` with each earlier job that failed, if its workflow has finished without running it again."""
    unfinished = {workflow.source for workflow in workflows if workflow.result is Result.PENDING}
    ran = [job for job in [*earlier, *jobs] if job.conclusion != "SKIPPED"]
    failures = [
        job
        for job in latest_runs(ran)
        if job in earlier and job.result is Result.FAILED and job.source not in unfinished
    ]
    still_failed = {(job.source, job.name) for job in failures}
    return [job for job in jobs if (job.source, job.name) not in still_failed] + failures


def missing_checks(base: Node | None, contexts: list[Node]) -> tuple[str, ...]:
    """Return the checks that a base branch's protection or rulesets require, and that have not reported."""
    if base is None:
        return ()
    protection = base["refUpdateRule"] or {}
    required = list(protection.get("requiredStatusCheckContexts") or [])
    for rule in (base["rules"] or {}).get("nodes") or []:
        parameters = (rule or {}).get("parameters") or {}
        required += [check["context"] for check in parameters.get("requiredStatusChecks", [])]

    reported = {node["context"] if "context" in node else node["name"] for node in contexts}
    return tuple(name for name in dict.fromkeys(required) if name and name not in reported)


def _standing_runs(runs: list[Check]) -> list[Check]:
    """Return the latest run of each workflow that was not skipped as a whole, or else its latest."""
    # Adding a label, for one, can start a run that skips every job. That says nothing of an earlier failure.
    sources_that_ran = {run.source for run in runs if run.conclusion != "SKIPPED"}
    return latest_runs(
        run for run in runs if run.conclusion != "SKIPPED" or run.source not in sources_that_ran
    )


def _run_id(node: Node) -> int | None:
    """Return the id of the workflow run that a check run belongs to, if it belongs to one."""
    suite = node.get("checkSuite") or {}
    run = suite.get("workflowRun") or {}
    return run.get("databaseId")


def _parse_check(node: Node) -> Check:
    """Return the check for a node that is either a commit status or a check run."""
    if "context" in node:
        return Check(
            node["context"], node["state"], summary=node["description"] or "", url=node["targetUrl"] or ""
        )

    suite = node["checkSuite"] or {}
    app = (suite.get("app") or {}).get("slug", "")
    run = suite.get("workflowRun")
    if run:
        name = f"{run['workflow']['name']} / {node['name']}"
        source = _run_source(run)
    else:
        name = node["name"]
        source = f"app {app}"
    conclusion = node["conclusion"] if node["status"] == "COMPLETED" else None

    return Check(
        name=name,
        conclusion=conclusion or "",
        run=node["databaseId"] or 0,
        source=source,
        has_log=app == "github-actions",
        summary="\n".join(text for text in (node["title"], node["summary"]) if text),
        url=node["detailsUrl"] or "",
    )


def _parse_workflow(suite: Node) -> Check:
    """Return a check that stands for the whole workflow run of a check suite."""
    run = suite["workflowRun"]
    conclusion = suite["conclusion"] or ""
    # A run that awaits approval will not finish by itself, whatever its status.
    if suite["status"] != "COMPLETED" and conclusion != "ACTION_REQUIRED":
        conclusion = ""
    name = run["workflow"]["name"]
    return workflow_check(
        name, conclusion, run=run["databaseId"] or 0, source=_run_source(run), url=run["url"]
    )


def _run_source(run: Node) -> str:
    """Return what identifies a workflow run among a commit's checks: its workflow and its event."""
    # By id, since two workflow files may have the same name.
    return f"{run['workflow']['id']} {run['event']}"
