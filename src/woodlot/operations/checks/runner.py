"""A trial on `check_runner`: a cluster, a container or another machine, which shares no files with this one."""

import io
import os
import shlex
import tarfile
from pathlib import Path

from woodlot.model.checks import runner_job
from woodlot.model.errors import RunnerFailed
from woodlot.model.features.record import Checks
from woodlot.model.sandbox import isolation
from woodlot.operations.checks.temporary_checkout import temporary_checkout
from woodlot.operations.checks.validation import (
    CheckResult,
    failed_set_up_result,
    judge_outcome,
    missing_script_result,
    rewritten_files_result,
)
from woodlot.operations.core.workspace import Site, Workspace
from woodlot.operations.repository.also import runner_in_group_error
from woodlot.operations.repository.trust import require_trust
from woodlot.operations.worktree import scripts
from woodlot.operations.worktree.submodules import initialize_submodules
from woodlot.operations.worktree.variables import own_variables
from woodlot.system import environment, programs
from woodlot.system.git import Git, null_terminated
from woodlot.system.scripts import KEPT_BYTES, Outcome, Runner, run_script

# The variables by which a runner finds its cluster. It gets no others of the person's, so it cannot pass them on.
_RUNNER_VARIABLES = (
    "SLURM_CONF",
    "SLURM_CLUSTERS",
    "KUBECONFIG",
    "DOCKER_HOST",
    "DOCKER_CONTEXT",
    "KRB5CCNAME",
)
_LONG_OUTPUT = 20_000_000  # bytes
_LOCAL_VARIABLES = ("PWD", "WORKTREE_PATH", "REPO_ROOT", environment.OWNER)


def run_trial_on_runner(
    workspace: Workspace, what: str, commit: str, checks: Checks, target: str
) -> CheckResult:
    """Send the commit to `check_runner`, run set-up and the check there, and return the result.

    Raises RunnerFailed if the job did not reach its end, which says nothing about the commit.
    """
    ending = run_job(workspace, what, commit, checks, target)
    where = f"a job of `{shlex.join(workspace.config.check_runner)}`"
    return _result_of_job(workspace, what, checks, ending).ended_in(where)


def run_job(
    workspace: Workspace,
    what: str,
    commit: str,
    checks: Checks,
    target: str = "",
    *,
    extra: Path | None = None,
) -> runner_job.Ending:
    """Run set-up and a check on `check_runner`, and return how the job ended, or raise RunnerFailed.

    `extra` is a folder that the job gets beside its checkout, and whose check may print far more than others.
    """
    if workspace.feature.group:
        raise runner_in_group_error(workspace.repository)
    require_trust(workspace.fleet, workspace.repository, workspace.settings)
    workspace.keep_settings()
    token = f"woodlot-{os.urandom(8).hex()}"
    with temporary_checkout(workspace, commit) as site:
        initialize_submodules(workspace, site)
        git = workspace.repository.git.at(site.folder)
        job = git.path("job")  # it goes when the checkout does
        commits = _commits_to_send(workspace, commit)
        script = _script(workspace, site, token, checks, target, commits)
        _pack(site.folder, script, _pack_history(git, commits), extra, job)
        label = scripts.labelled(what, checks.validation)
        outcome = _run(workspace, site, label, checks, job, token, _LONG_OUTPUT if extra else KEPT_BYTES)

    ending = runner_job.parse_ending(token, outcome.output)
    if ending:
        return ending
    if outcome.code is None:  # it ran out of time
        return runner_job.Ending(runner_job.CHECK, None, outcome.output, [])
    raise RunnerFailed(
        f"{what} has no result: check_runner failed, or its job was cancelled (exit code {outcome.code})",
        output=outcome.tail(10),
        hint=f"see that `echo hostname | {shlex.join(workspace.config.check_runner)} sh` works, then try again",
    )


def _commits_to_send(workspace: Workspace, commit: str) -> runner_job.Commits:
    """Return the range of commits that would land, since a check may read their messages and authors."""
    git = workspace.repository.git
    tip = git.tip(workspace.feature.target) or workspace.feature.base_commit
    rows = git.text("rev-list", "--boundary", commit, f"^{tip}", "--").split()
    boundary = [row.removeprefix("-") for row in rows if row.startswith("-")]
    return runner_job.Commits(commit, boundary or [commit])


def _pack_history(git: Git, commits: runner_job.Commits) -> Path:
    """Write those commits to a git pack file, and return its path."""
    revisions = "".join(f"--shallow {commit}\n" for commit in commits.oldest) + f"{commits.head}\n"
    name = git.text("pack-objects", "--quiet", "--revs", str(git.path("history")), stdin=revisions)
    return git.path(f"history-{name}.pack")


def _script(
    workspace: Workspace, site: Site, token: str, checks: Checks, target: str, commits: runner_job.Commits
) -> str:
    """Return the shell script that the runner is to execute."""
    variables = {
        name: value for name, value in own_variables(workspace, site).items() if name not in _LOCAL_VARIABLES
    }
    variables["POETRY_VIRTUALENVS_IN_PROJECT"] = "true"
    if target:
        variables["MERGE_TARGET"] = target

    set_up = "" if scripts.skips(workspace, "set-up", checks.setup, site) else checks.setup
    clean_up = ""
    if set_up:
        clean_up = f"WORKTREE_BRANCH={site.compose_project}\n{workspace.config.cleanup_script}"
    return runner_job.job_input(
        token,
        Checks(set_up, checks.validation),
        commits,
        clean_up=clean_up,
        needs=scripts.missing_script(checks.validation, site.folder) or "",
        variables=variables,
    )


def _pack(checkout: Path, script: str, history: Path, extra: Path | None, job: Path) -> None:
    """Write the job's input to `job`: the script, then an archive of the checkout and its history."""
    # `git archive` will not do, as it leaves out and rewrites files by their attributes.
    regular = []

    def without_git(member: tarfile.TarInfo) -> tarfile.TarInfo | None:
        if member.name.endswith("/.git"):
            return None
        if member.isreg():
            regular.append(f".{member.name.removeprefix(runner_job.TREE)}")
        return member

    with job.open("wb") as file:
        file.write(os.fsencode(script))
        with tarfile.open(fileobj=file, mode="w:gz", compresslevel=1, format=tarfile.GNU_FORMAT) as archive:
            archive.add(checkout, runner_job.TREE, filter=without_git)
            archive.add(history, runner_job.HISTORY)
            if extra:
                archive.add(extra, runner_job.EXTRA)
            names = os.fsencode(null_terminated(regular))
            listing = tarfile.TarInfo(runner_job.TRACKED)
            listing.size = len(names)
            archive.addfile(listing, io.BytesIO(names))


def _run(
    workspace: Workspace, site: Site, label: str, checks: Checks, job: Path, name: str, kept_bytes: int
) -> Outcome:
    """Start `check_runner` with the job file as its input, and return how it ended."""
    program, *args = workspace.config.check_runner
    inherited = isolation.without_activation(workspace.launch_environment)
    env = (
        environment.minimal(inherited)
        | environment.only(inherited, _RUNNER_VARIABLES)
        | {environment.OWNER: site.owner}
    )
    in_checkout = workspace.repository.root / environment.expanded(program, env)
    path = programs.find(str(in_checkout) if "/" in program else program, env)
    if not path:
        raise RunnerFailed(f"check_runner needs {program}, which is not on PATH", hint=f"install {program}")

    cancel = []
    scancel = programs.find("scancel", env) if Path(path).name == "srun" else None
    if scancel:
        # Every task would get the whole input. And srun, if it is ended, gives its job no time to tidy up.
        env |= {"SLURM_NTASKS": "1", "SLURM_EXPORT_ENV": "PATH,HOME,USER,LANG", "SLURM_JOB_NAME": name}
        cancel = [scancel, "--name", name]

    with workspace.fleet.report.running(f"Running {label} through {Path(program).name}") as progress:
        return run_script(
            checks.validation,
            cwd=workspace.repository.root,
            env=env,
            caller_env=workspace.fleet.env,
            log=workspace.log,
            kept_bytes=kept_bytes,
            timeout=workspace.config.script_timeout,
            progress=progress,
            runner=Runner([path, *args, "sh"], job, cancel),
        )


def _result_of_job(workspace: Workspace, what: str, checks: Checks, ended: runner_job.Ending) -> CheckResult:
    """Return the check's result from how its job ended."""
    label = scripts.labelled(what, checks.validation)
    step = Outcome(ended.code, ended.output)
    if ended.step == runner_job.SET_UP:
        return failed_set_up_result(
            what, scripts.ScriptFailed(scripts.labelled("set-up", checks.setup), step, workspace)
        )
    if ended.step == runner_job.LACKING:
        return missing_script_result(what)

    result = judge_outcome(workspace, label, step)
    if result.passed and ended.changed:
        return rewritten_files_result(what, [path.removeprefix("./") for path in ended.changed])
    return result
