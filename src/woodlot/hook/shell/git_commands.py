"""What git's and gh's subcommands do to a repository. To teach the guard another, add a line to a table."""

import os

from woodlot.hook.paths import checkout_root
from woodlot.hook.shell.arguments import Arguments
from woodlot.hook.shell.effects import (
    CHANGE_FILES,
    CHANGE_INDEX,
    COMMIT,
    CONFIGURE,
    DROP_WORKTREE,
    MERGE,
    MERGE_PULL_REQUEST,
    MOVE_BRANCH,
    PUSH,
    REMOVE,
    REPLACE,
    STASH,
    SWITCH,
    UNKNOWN,
    WRITE,
)
from woodlot.hook.shell.state import State

_NO_COMMIT = "--abort --quit --no-commit --squash --ff-only"
_VALUED = "-m -F -C -s -X --message --file --source --strategy --author --date --output --output-directory -o"

# Subcommand -> its effects, each with the options that cancel it.
_SIMPLE = {
    "add": {CHANGE_INDEX: "-n"},
    "update-index": {CHANGE_INDEX: "--refresh"},
    "read-tree": {CHANGE_INDEX: "-n"},
    "commit": {COMMIT: "--short --porcelain"},
    "am": {CHANGE_FILES: "--show-current-patch", COMMIT: "--abort --quit --show-current-patch"},
    "cherry-pick": {CHANGE_FILES: "", COMMIT: f"{_NO_COMMIT} -n"},
    "revert": {CHANGE_FILES: "", COMMIT: f"{_NO_COMMIT} -n"},
    "merge": {CHANGE_FILES: "", MERGE: _NO_COMMIT},
    "pull": {CHANGE_FILES: "", MERGE: _NO_COMMIT},
    "rebase": {CHANGE_FILES: "--show-current-patch", MERGE: "--abort --quit --show-current-patch"},
    "filter-branch": {CHANGE_FILES: "", COMMIT: ""},
    "push": {PUSH: "-n"},
    "checkout-index": {CHANGE_FILES: "--prefix --temp"},
    "apply": {
        CHANGE_FILES: "--check --stat --numstat --summary --cached",
        CHANGE_INDEX: "--check --stat --numstat --summary",
    },
}
# Subcommand -> its effect, and the actions that have it. "" is the subcommand alone.
_BY_ACTION = {
    "remote": (CONFIGURE, "add rename remove rm set-url set-branches"),
    "submodule": (CHANGE_FILES, "add update deinit"),
    "sparse-checkout": (CHANGE_FILES, "init set add disable reapply"),
    "subtree": (MERGE, "add merge pull"),
}
_GH = {
    "pr merge": MERGE_PULL_REQUEST,
    "pr checkout": SWITCH,
    "pr create": PUSH,
    "repo sync": PUSH,
}


def git(words: list[str], state: State) -> None:
    top = Arguments(words, "-C -c --git-dir --work-tree --namespace --config-env", stop=True)
    if not top.operands or top.has("--help --version"):
        return
    state = state.fork()
    for folder in top.values("-C"):
        state.change_folder(folder)
    command = _Command(top, state)
    if not command.args.has("--help -h --dry-run"):
        command.note_effects()


def gh(words: list[str], state: State) -> None:
    args = Arguments(words, "-R --repo -X --method -f -F -H --field --raw-field --jq -q -t -b --title --body")
    if args.has("--help -h --dry-run --disable-auto"):
        return
    kind = _GH.get(" ".join(args.operands[:2]))
    if args.operands[:1] == ["api"]:
        put = "PUT" in map(str.upper, args.values("-X --method"))
        merges = put and any(word.endswith("/merge") for word in args.operands)
        if merges or ("graphql" in args.operands and any("mergePullRequest(" in word for word in words)):
            kind = MERGE_PULL_REQUEST
    if kind:
        state.note_path(kind, ".")


class _Command:
    def __init__(self, top: Arguments, state: State) -> None:
        self.state = state
        self.name, *self.words = top.operands
        self.args = Arguments(
            self.words, _VALUED if self.name in _SIMPLE else _OWN_VALUED.get(self.name, "--output")
        )
        self.action = "".join(self.args.operands[:1])
        git_dir = [*top.values("--git-dir"), state.variables.get("GIT_DIR", "")][0]
        work_tree = [*top.values("--work-tree"), state.variables.get("GIT_WORK_TREE", "")][0]
        self.repository = self._root(
            git_dir.removesuffix("/").removesuffix("/.git").removesuffix(".git") or "."
        )
        self.files = state.path(work_tree) if work_tree else self._root(".")

    def _root(self, word: str) -> str | None:
        folder = self.state.path(word)
        return folder and checkout_root(folder, self.state.findings.repositories)

    def note(self, kind: str, detail: str = "") -> None:
        if place := self.files if kind == CHANGE_FILES else self.repository:
            self.state.note(kind, place, detail)

    def note_effects(self) -> None:
        for kind, unless in _SIMPLE.get(self.name, {}).items():
            if not self.args.has(unless) and not (
                kind == CHANGE_INDEX and "GIT_INDEX_FILE" in self.state.variables
            ):
                self.note(kind)
        kind, actions = _BY_ACTION.get(self.name, ("", ""))
        if self.action in actions.split():
            self.note(kind)
        if self.name in ("archive", "diff", "log", "show", "format-patch"):
            for output in self.args.values("-o --output --output-directory"):
                self.state.note_path(WRITE, output)
        if special := getattr(self, f"_on_{self.name.replace('-', '_')}", None):
            special()

    def _change_paths(self, kind: str, paths: list[str]) -> None:
        self.note(CHANGE_FILES)
        for path in paths if self.files == self._root(".") else ():
            self.state.note_path(kind if path.strip("./") else WRITE, path)

    def _on_rm(self) -> None:
        if self.args.has("-n"):
            return
        if self.args.has("--cached"):
            self.note(CHANGE_INDEX)
        else:
            self._change_paths(REPLACE, self.args.operands)

    def _on_mv(self) -> None:
        if not self.args.has("-n"):
            self._change_paths(REPLACE, self.args.operands)

    def _on_restore(self) -> None:
        only_index = self.args.has("-S --staged") and not self.args.has("-W --worktree")
        self.note(CHANGE_INDEX if only_index else CHANGE_FILES)

    def _on_reset(self) -> None:
        self.note(CHANGE_FILES if self.args.has("--hard --merge --keep") else CHANGE_INDEX)

    def _on_clean(self) -> None:
        if not self.args.has("-n"):
            self.note(CHANGE_FILES)
            # This takes nested worktrees too.
            if len(self.args.values("-f --force")) > 1 and self.args.has("-x -X"):
                for path in self.args.operands or ["."]:
                    self.state.note_path(REMOVE, os.path.join(path, ".claude"))

    def _on_checkout(self) -> None:
        args = self.args
        if args.has("-b -B --orphan --detach -t --track") or args.operands == ["-"]:
            self.note(SWITCH)
        elif len(args.operands) == 1 and args.separator in (None, 1) and not args.has("-p --patch"):
            self.note(SWITCH, self.action)
            if args.has("-f --force") or os.path.lexists(
                (self.state.path(self.action) or "").replace(UNKNOWN, "")
            ):
                self.note(CHANGE_FILES)
        elif args.operands or args.has("-f --force"):
            self.note(CHANGE_FILES)

    def _on_switch(self) -> None:
        certain = self.args.has("-c -C --create --force-create --orphan -d --detach") or self.action == "-"
        if certain or self.action:
            self.note(SWITCH, "" if certain else f"refs/heads/{self.action}")

    def _on_symbolic_ref(self) -> None:
        if len(self.args.operands) == 2 and self.action == "HEAD":
            self.note(SWITCH, self.args.operands[1])

    def _on_branch(self) -> None:
        args = self.args
        if args.has("-u --set-upstream-to --unset-upstream --edit-description"):
            self.note(CONFIGURE)
        elif args.has("-m -M --move"):
            self.note(MOVE_BRANCH, args.operands[0] if len(args.operands) == 2 else "HEAD")
            self.note(SWITCH)
        elif args.has("-d -D --delete") and not args.has("-r --remotes"):
            for branch in args.operands:
                self.note(MOVE_BRANCH, branch)
        elif args.has("-C") or args.has("-f --force"):
            self.note(MOVE_BRANCH, "".join(args.operands[-1:]) if args.has("-C -c") else self.action)

    def _on_update_ref(self) -> None:
        if self.action.startswith("refs/heads/"):
            self.note(MOVE_BRANCH, self.action.removeprefix("refs/heads/"))
        elif self.action in ("HEAD", "refs/stash"):
            self.note(COMMIT if self.action == "HEAD" else STASH)

    def _on_fetch(self) -> None:
        for refspec in self.args.operands[1:]:
            branch = refspec.partition(":")[2].removeprefix("refs/heads/")
            if branch and not branch.startswith("refs/"):
                self.note(MOVE_BRANCH, branch)

    def _on_stash(self) -> None:
        if self.action not in ("list", "show", "create"):
            self.note(STASH)
            if self.action not in ("drop", "clear", "store"):
                self.note(CHANGE_FILES)

    def _on_config(self) -> None:
        args = self.args
        if args.has("--get --get-all --get-regexp --get-urlmatch --get-color -l --list") or self.action in (
            "get",
            "list",
        ):
            return
        editing = "--unset --unset-all --add --replace-all --rename-section --remove-section -e --edit"
        if len(args.operands) > 1 or args.has(editing) or self.action == "edit":
            for file in args.values("-f --file"):
                self.state.note_path(WRITE, file)
            if not args.has("-f --file --global --system --worktree"):
                self.note(CONFIGURE)

    def _on_worktree(self) -> None:
        for path in self.args.operands[1:2]:
            if self.action in ("remove", "move", "unlock"):
                self.state.note_path(DROP_WORKTREE, path, path)
            elif self.action == "add":
                self.state.note_path(WRITE, path)
                for branch in self.args.values("-B"):
                    self.note(MOVE_BRANCH, branch)

    def _on_init(self) -> None:
        self._new_repository(self.action or ".")

    def _on_clone(self) -> None:
        named = os.path.basename(self.action.rstrip("/")).removesuffix(".git")
        self._new_repository("".join(self.args.operands[1:2]) or named)

    def _new_repository(self, word: str) -> None:
        if (path := self.state.path(word)) and not os.path.lexists(f"{path}/.git"):
            self.state.note(WRITE, path)
            self.state.findings.repositories.add(path)

    def _on_format_patch(self) -> None:
        if not self.args.has("--stdout -o --output --output-directory"):
            self.state.note_path(WRITE, ".")


_OWN_VALUED = {
    "archive": "-o --output",
    "format-patch": "-o --output --output-directory",
    "checkout": "-b -B --orphan",
    "switch": "-c -C --create --force-create --orphan",
    "restore": "-s --source",
    "clean": "-e --exclude",
    "branch": "-u --contains --no-contains --points-at --sort --format",
    "stash": "-m --message",
    "config": "-f --file --type --default --blob",
    "update-ref": "-m",
    "symbolic-ref": "-m",
    "worktree": "-b -B --reason",
    "init": "-b --initial-branch --template",
    "clone": "-b --branch --depth -o --origin --reference -c --config --filter",
    "fetch": "--depth",
}
