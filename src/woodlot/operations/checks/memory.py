"""Never running a check twice: a result is remembered by its tree, its commands and what else it depends on."""

import json
import os
import re
import time
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from woodlot.model.feature import Checks
from woodlot.model.problem import Objection
from woodlot.model.text import age, printable
from woodlot.operations.checks.validation import Verdict
from woodlot.operations.core.workspace import Workspace
from woodlot.operations.worktree.copies import included
from woodlot.operations.worktree.git_hooks import git_hook
from woodlot.operations.worktree.scripts import ScriptFailed
from woodlot.store.check_results import CheckResults, Remembered
from woodlot.system import environment, locks

BASELINE = "baseline"
ALONE = "alone"
ANY_TRIAL = "trial-*"
# Variables that tell one terminal or login from another, and mean nothing to a check.
_OF_THE_SESSION = re.compile(
    r"_|(OLD)?PWD|SHLVL|COLUMNS|LINES|DISPLAY|TMPDIR|COLORTERM|COLORFGBG|WINDOWID|GPG_TTY|STY|SECURITYSESSIONID"
    r"|(TERM|ITERM|GNOME_TERMINAL|XDG_SESSION|DBUS_SESSION|SSH|TMUX|KITTY|VSCODE|WEZTERM|ALACRITTY|KONSOLE|GHOSTTY"
    r"|ZELLIJ|STARSHIP|DIRENV|ATUIN|WT)(_\w*)?"
)


def trial_place(target: str) -> str:
    """A script can tell a landing by MERGE_TARGET, so only a pass for the same target stands for one."""
    return f"trial-{zlib.crc32(os.fsencode(target)):08x}"


def digest(*parts: object) -> str:
    import hashlib  # loads OpenSSL, which most commands can do without

    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:32]


def surroundings(space: Workspace) -> str:
    """A digest of what a script is given besides the tree."""
    root, env = space.repository.root, space.launch_environment
    named = [".envrc", *included(space)]
    named += [str(environment.expanded(space.config.env_file, env))] * bool(space.config.env_file)
    paths = [*(root / name for name in named), *filter(None, [git_hook(space, "post-checkout")])]
    variables = {name: value for name, value in env.items() if not _OF_THE_SESSION.fullmatch(name)}
    return digest(
        {str(path): _stamp(path) for path in paths}, variables, space.config.ports, *space.config.check_runner
    )


def _stamp(path: Path) -> tuple[int, int] | None:
    with suppress(OSError):
        found = path.stat()
        return found.st_size, found.st_ctime_ns
    return None


class Memory:
    """Of one tree under one pair of commands."""

    def __init__(self, space: Workspace, tree: str, checks: Checks) -> None:
        self.space = space
        self.surroundings = surroundings(space)
        self.key = digest(tree, checks.setup, checks.validation, self.surroundings)
        self.results = CheckResults(space.fleet.home, space.repository.git_dir)

    def recall(self, *places: str, since: float = 0) -> Remembered | None:
        """The newest. A failure is remembered only of a baseline, and of a target alone."""
        found = (result for place in places for result in self.results.get(self.key, place))
        fresh = (result for result in found if result.at >= max(since, self.space.fleet.results_since))
        return max(fresh, key=lambda result: result.at, default=None)

    def remember(self, place: str, verdict: Verdict) -> None:
        if verdict.passed is False:
            self.results.forget(self.key)  # an earlier pass is no longer the last word
        failure = verdict.failure
        lasting = (
            place in (BASELINE, ALONE)
            and verdict.passed is False
            and not (isinstance(failure, ScriptFailed) and failure.cut_short)
        )
        if verdict.passed or lasting:
            said = (printable(failure.message), printable(failure.output)) if failure else ("", "")
            name = self.space.feature.name
            result = Remembered(
                bool(verdict.passed),
                verdict.summary,
                verdict.at or time.time(),
                verdict.where,
                name,
                *said,
                flaky=verdict.flaky,
            )
            self.results.put(self.key, place, result)

    @contextmanager
    def turn(self, place: str) -> Iterator[None]:
        """Whoever comes second waits for the first one's run, and then recalls it."""
        lock, fleet = self.results.lock(self.key, place), self.space.fleet
        with ExitStack() as held:
            if not held.enter_context(locks.try_lock(lock, self.space.feature.name)):
                fleet.report.step("Waiting for another run of the same check")
                with fleet.queued():
                    held.enter_context(locks.lock(lock, self.space.feature.name))
            yield


def reused(space: Workspace, what: str, result: Remembered) -> Verdict:
    ago = age(time.time() - result.at)
    space.fleet.report.step(f"Not running {what} again: {result.summary}, {ago} ago in {result.where}")
    failure = None if result.passed else Objection(result.message, output=result.output)
    return Verdict(
        result.passed,
        result.summary,
        failure,
        at=result.at,
        where=result.where,
        flaky=result.flaky,
    )
