"""The state of a simulated shell at one point of a script, and the effects that have been found so far."""

import os

from woodlot.hook.shell.effects import REMOVE, REPLACE, UNKNOWN, Effect

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from tree_sitter import Node


_MAX_STEPS = 3000


class TooLong(Exception):
    """The script has more bytes, or takes more steps, than a hook has time for."""


class Findings:
    """What has been found out about a script so far. The script and all its subshells share one."""

    def __init__(self, worktree_of: "Callable[[str], str | None]") -> None:
        self.worktree_of = worktree_of  # returns a feature's worktree, given its name
        self.effects: list[Effect] = []
        # What earlier commands of the script will have made by the time that later ones run.
        self.links: dict[str, str] = {}
        self.folders: set[str] = set()
        self.repositories: set[str] = set()

        self.heredocs: list[tuple[str, bool]] = []  # the text of each, and whether the shell expands it
        self._steps = 0

    def spend(self, steps: int = 1) -> None:
        """Count steps of work, and raise TooLong once the script has taken too many."""
        self._steps += steps
        if self._steps > _MAX_STEPS or len(self.effects) > _MAX_STEPS:
            raise TooLong


class State:
    """One shell's current folder, variables and functions."""

    def __init__(self, findings: Findings, cwd: str, variables: dict[str, str]) -> None:
        self.findings = findings
        self.cwd = cwd
        self.variables = variables
        self.functions: dict[str, Node] = {}
        self.folder_stack: list[str] = []
        self.ended = False  # by exit, return, break or continue

    def fork(self) -> "State":
        """Return a copy for a subshell or a branch. It shares only the findings with this state."""
        copy = State(self.findings, self.cwd, dict(self.variables))
        copy.functions = dict(self.functions)
        copy.folder_stack = list(self.folder_stack)
        return copy

    def fork_into(self, folders: list[str]) -> "State":
        """Return a copy that has changed to each of `folders` in order, as a program does for its -C options."""
        copy = self.fork()
        for folder in folders:
            copy.change_folder(folder)
        return copy

    def join(self, branches: "list[State]") -> None:
        """Take over the folder and variables that all `branches` agree on, and make the others UNKNOWN.

        This is the state after exactly one of the branches has run. Those that ended the script do not count.
        """
        live = [branch for branch in branches if not branch.ended]
        if not live:
            return

        def agreed(values: list[str]) -> str:
            return values[0] if len(set(values)) == 1 else UNKNOWN

        self.cwd = agreed([branch.cwd for branch in live])
        names = {name for branch in live for name in branch.variables}
        self.variables = {name: agreed([branch.variables.get(name, "") for branch in live]) for name in names}

    def variable(self, name: str) -> str:
        """Return a shell variable's value, or UNKNOWN if it has not been seen."""
        return self.cwd if name == "PWD" else self.variables.get(name, UNKNOWN)

    def change_folder(self, word: str) -> None:
        """Change the current folder as `cd` would."""
        self.variables["OLDPWD"] = self.cwd
        if word.startswith(UNKNOWN):
            self.cwd = UNKNOWN
        else:
            # Like the shell's own `cd`, this takes `link/..` back to where the link is.
            self.cwd = os.path.normpath(os.path.join(self.cwd, word))

    def path(self, word: str, *, follow: bool = True) -> str | None:
        """Return the absolute path that a word leads to, or None if that cannot be told.

        If only its start is known, its last part is UNKNOWN. Without `follow`, a symlink at its end is not
        followed.
        """
        if not word or word.startswith(UNKNOWN) or len(word) > 4096:
            return None
        known, has_unknown_part, rest = os.path.join(self.cwd, word).partition(UNKNOWN)
        if not known or "/.." in rest:
            return None
        folder, name = os.path.split(known)
        if has_unknown_part:
            return os.path.join(self._real_path(folder), UNKNOWN)
        if follow or name in ("", ".", ".."):
            return self._real_path(known)
        return os.path.join(self._real_path(folder), name)

    def _real_path(self, path: str) -> str:
        """Follow the symlinks in a path, including those that earlier commands of the script will have made."""
        path = os.path.realpath(path)
        for link, target in reversed(self.findings.links.items()):
            if path == link or path.startswith(f"{link}/"):
                path = os.path.realpath(target + path[len(link) :])
        return path

    def is_folder(self, word: str) -> bool:
        """Whether a word names a folder, including one that an earlier command of the script will have made."""
        path = self.path(word) or UNKNOWN
        return word.endswith("/") or path in self.findings.folders or os.path.isdir(path)

    def record(self, kind: str, subject: str = "", detail: str = "") -> None:
        """Add an effect to the findings."""
        self.findings.effects.append(Effect(kind, subject, detail))

    def record_path(self, kind: str, word: str, detail: str = "") -> None:
        """Add an effect on the path that a word leads to, unless that cannot be told."""
        path = self.path(word, follow=kind not in (REPLACE, REMOVE))
        if path:
            self.record(kind, path, detail)
