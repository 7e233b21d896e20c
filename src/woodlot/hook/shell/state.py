"""What a shell knows at one point of a script."""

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
    """Shared by a script and all its subshells."""

    def __init__(self, worktree_of: "Callable[[str], str | None]") -> None:
        self.worktree_of = worktree_of  # a feature, by its name
        self.effects: list[Effect] = []
        # What earlier commands of the script will have made by the time that later ones run.
        self.links: dict[str, str] = {}
        self.folders: set[str] = set()
        self.repositories: set[str] = set()
        self.heredocs: list[tuple[str, bool]] = []
        self._steps = 0

    def spend(self, steps: int = 1) -> None:
        self._steps += steps
        if self._steps > _MAX_STEPS or len(self.effects) > _MAX_STEPS:
            raise TooLong


class State:
    def __init__(self, findings: Findings, cwd: str, variables: dict[str, str]) -> None:
        self.findings = findings
        self.cwd = cwd
        self.variables = variables
        self.functions: dict[str, Node] = {}
        self.folder_stack: list[str] = []
        self.ended = False  # by exit, return, break or continue

    def fork(self) -> "State":
        copy = State(self.findings, self.cwd, dict(self.variables))
        copy.functions, copy.folder_stack = dict(self.functions), list(self.folder_stack)
        return copy

    def join(self, branches: "list[State]") -> None:
        """After one of `branches` has run, only what they agree on is known."""
        live = [branch for branch in branches if not branch.ended]
        if not live:
            return

        def agreed(values: list[str]) -> str:
            return values[0] if len(set(values)) == 1 else UNKNOWN

        self.cwd = agreed([branch.cwd for branch in live])
        names = {name for branch in live for name in branch.variables}
        self.variables = {name: agreed([branch.variables.get(name, "") for branch in live]) for name in names}

    def variable(self, name: str) -> str:
        return self.cwd if name == "PWD" else self.variables.get(name, UNKNOWN)

    def change_folder(self, word: str) -> None:
        self.variables["OLDPWD"] = self.cwd
        # Like the shell's own, this takes `link/..` back to where the link is.
        self.cwd = UNKNOWN if word.startswith(UNKNOWN) else os.path.normpath(os.path.join(self.cwd, word))

    def path(self, word: str, *, follow: bool = True) -> str | None:
        """Where a word leads, with UNKNOWN as its last part if only its start is known."""
        if not word or word.startswith(UNKNOWN) or len(word) > 4096:
            return None
        known, unsure, rest = os.path.join(self.cwd, word).partition(UNKNOWN)
        if not known or "/.." in rest:
            return None
        folder, name = os.path.split(known)
        if unsure:
            return os.path.join(self._real(folder), UNKNOWN)
        if follow or name in ("", ".", ".."):
            return self._real(known)
        return os.path.join(self._real(folder), name)

    def _real(self, path: str) -> str:
        path = os.path.realpath(path)
        for link, target in reversed(self.findings.links.items()):
            if path == link or path.startswith(f"{link}/"):
                path = os.path.realpath(target + path[len(link) :])
        return path

    def is_folder(self, word: str) -> bool:
        path = self.path(word) or UNKNOWN
        return word.endswith("/") or path in self.findings.folders or os.path.isdir(path)

    def note(self, kind: str, subject: str = "", detail: str = "") -> None:
        self.findings.effects.append(Effect(kind, subject, detail))

    def note_path(self, kind: str, word: str, detail: str = "") -> None:
        if path := self.path(word, follow=kind not in (REPLACE, REMOVE)):
            self.note(kind, path, detail)
