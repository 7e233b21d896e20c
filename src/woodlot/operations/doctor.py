"""Finding what is amiss, each with its fix. It changes nothing."""

import json
import re
import shlex
import shutil
from collections.abc import Iterator
from pathlib import Path

from woodlot.agents.catalog import BUILT_IN
from woodlot.agents.claude_settings import PROJECT_SETTINGS, user_settings
from woodlot.agents.hook_settings import guard_command
from woodlot.model.feature import Feature, Record
from woodlot.model.names import command
from woodlot.model.problem import Problem
from woodlot.operations.caller import agent_running
from woodlot.operations.fleet import Fleet, repository_of
from woodlot.operations.look import describe_quickly
from woodlot.store.settings import read_settings
from woodlot.system import environment, programs, worktrees
from woodlot.system.repository import Repository
from woodlot.system.tmux import Tmux, current_socket

# Program -> how it tells its version, and the oldest that will do, if woodlot cannot do without it.
_PROGRAMS = {
    "git": ("--version", (2, 38)),
    "tmux": ("-V", (3, 2)),
    "gh": ("--version", None),
    "bwrap": ("--version", None),
}


class Finding(Record, frozen=True):
    problem: str
    fix: str


class Diagnosis(Record, frozen=True):
    programs: dict[str, str | None]
    findings: list[Finding]


def diagnose(fleet: Fleet, here: Repository | None) -> Diagnosis:
    versions = {name: _version(name, flag) for name, (flag, _) in _PROGRAMS.items()}
    versions |= {name: _version(name, "--version") for name in BUILT_IN}
    findings = list(_old_programs(versions))
    try:
        features = fleet.registry.read().unfinished()
    except Problem as problem:
        return Diagnosis(versions, [*findings, Finding(problem.message, problem.hint)])
    repositories = dict.fromkeys([*map(repository_of, features), *filter(None, [here])])
    checks = [_repository(fleet, repository, features) for repository in repositories if versions["git"]]
    checks += [_hook(fleet, user_settings(), "woodlot init --user", guarding=bool(features))]
    checks += [_panes(features)] if versions["tmux"] else []
    for check in checks:
        try:
            for finding in check:
                findings.append(finding)
        except Problem as problem:
            findings.append(Finding(problem.message, problem.hint))
    return Diagnosis(versions, findings)


def _version(program: str, flag: str) -> str | None:
    if shutil.which(program) is None:
        return None
    said = programs.run(
        [program, flag], cwd=Path("/"), env=environment.inherited(), accept=programs.ANY_EXIT, timeout=30
    ).out
    found = re.search(r"\d+\.\d+[\w.]*", said)
    return found[0] if found else "unknown"


def _old_programs(versions: dict[str, str | None]) -> Iterator[Finding]:
    for name, (_, oldest) in _PROGRAMS.items():
        version = versions[name]
        if (
            oldest
            and version != "unknown"
            and tuple(map(int, re.findall(r"\d+", version or "0")[:2])) < oldest
        ):
            state = f"is {version}" if version else "is not installed"
            yield Finding(f"{name} {state}", f"install {name} {oldest[0]}.{oldest[1]} or newer")


def _repository(fleet: Fleet, repository: Repository, features: list[Feature]) -> Iterator[Finding]:
    own = [feature for feature in features if repository_of(feature) == repository]
    if not repository.git_dir.is_dir():
        for feature in own:
            fix = f"move it back, or close the record with `{command('abandon', feature.name)}`"
            yield Finding(
                f"the repository of {feature.name} was moved or deleted from {repository.root}", fix
            )
        return
    by_lock = {worktree.lock_reason or "": worktree.path for worktree in repository.worktrees()}
    for feature in own:
        yield from _feature(fleet, feature, by_lock.get(worktrees.lock_reason(feature.id)))
    known = {worktrees.lock_reason(feature.id) for feature in features}
    for reason, path in by_lock.items():
        if reason.startswith(worktrees.lock_reason("")) and reason not in known:
            quoted = shlex.quote(str(path))
            fix = (
                f"keep it with `woodlot adopt {quoted}`, or delete it with `git worktree remove -ff {quoted}`"
            )
            yield Finding(f"{path} was made by woodlot, and has no record", fix)
    settings, fix = repository.root / PROJECT_SETTINGS, f"run `woodlot init` in {repository.root}"
    if own and guard_command(settings) is None:
        yield Finding(f"woodlot's hooks are missing from {settings}", fix)
    yield from _hook(fleet, settings, fix, guarding=bool(features))
    read_settings(fleet.home, repository)


def _feature(fleet: Fleet, feature: Feature, registered_at: Path | None) -> Iterator[Finding]:
    row, name = describe_quickly(fleet, feature.name), feature.name
    if registered_at and registered_at != feature.worktree and registered_at.exists():
        move = shlex.join(
            ["git", "-C", feature.repo, "worktree", "move", "-ff", str(registered_at), feature.worktree_path]
        )
        yield Finding(f"the worktree of {name} was moved to {registered_at}", move)
    elif row["state"] == "missing":
        yield Finding(
            f"the worktree of {name} is gone from {feature.worktree}", f"move it back, or `{row['next']}`"
        )
    elif row["state"].startswith("half"):
        yield Finding(f"{name} is {row['state']}", row["next"])
    elif feature.phase and not feature.removing and repository_of(feature).git.tip(feature.branch) is None:
        yield Finding(
            f"the branch {feature.branch} of {name} is gone",
            f"in its worktree, `git branch -m {feature.branch}`",
        )
    if feature.agent and feature.agent.runner and not agent_running(feature):
        yield Finding(f"the agent of {name} is recorded as running, and is not", command("resume", name))


def _hook(fleet: Fleet, settings: Path, fix: str, *, guarding: bool) -> Iterator[Finding]:
    """Call it as the agent would, with a write that it must deny."""
    if line := guard_command(settings):
        call = {
            "hook_event_name": "PreToolUse",
            "tool_name": "Write",
            "tool_input": {"file_path": str(fleet.home.registry)},
        }
        result = programs.run(
            ["sh", "-c", line],
            cwd=Path("/"),
            env=environment.inherited(),
            stdin=json.dumps(call),
            accept=programs.ANY_EXIT,
            timeout=20,
        )
        if result.code != 0 or (guarding and '"deny"' not in result.out):
            yield Finding(
                f"the hook in {settings} does not work: {result.err.strip() or 'it denied nothing'}", fix
            )


def _panes(features: list[Feature]) -> Iterator[Finding]:
    sockets = {current_socket(), *(feature.agent.tmux_socket for feature in features if feature.agent)}
    panes = {pane: token for socket in sockets for token, pane in Tmux(socket).tokens().items()}
    for pane, token in panes.items():
        if all(feature.id != token for feature in features):
            fix = shlex.join(["tmux", "-S", pane.socket, "kill-session", "-t", pane.session_id])
            problem = f"the tmux session {pane.session_name} belongs to no feature of this fleet"
            yield Finding(f"{problem} (it may be another WOODLOT_HOME's)", fix)
