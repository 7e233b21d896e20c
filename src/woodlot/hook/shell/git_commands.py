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
# The options that take a value, for the subcommands in _EFFECTS.
_VALUED = "-m -F -C -s -X --message --file --source --strategy --author --date --output --output-directory -o"
# The options that take a value, for the other subcommands.
_VALUED_BY_SUBCOMMAND = {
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

# Subcommand -> its effects, each with the options that cancel it.
_EFFECTS = {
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
# Subcommand -> its effect, and the actions that have it.
_EFFECT_BY_ACTION = {
    "remote": (CONFIGURE, "add rename remove rm set-url set-branches"),
    "submodule": (CHANGE_FILES, "add update deinit"),
    "sparse-checkout": (CHANGE_FILES, "init set add disable reapply"),
    "subtree": (MERGE, "add merge pull"),
}
_GH_EFFECTS = {
    "pr merge": MERGE_PULL_REQUEST,
    "pr checkout": SWITCH,
    "pr create": PUSH,
    "repo sync": PUSH,
}


def git(words: list[str], state: State) -> None:
    """Record the effects of running git with these arguments."""
    git_args = Arguments(words, "-C -c --git-dir --work-tree --namespace --config-env", stop=True)
    if not git_args.operands or git_args.has("--help --version"):
        return
    command = _GitCommand(git_args, state.fork_into(git_args.values("-C")))
    if not command.args.has("--help -h --dry-run"):
        command.record_effects()


def gh(words: list[str], state: State) -> None:
    """Record the effect of running GitHub's `gh` with these arguments."""
    args = Arguments(words, "-R --repo -X --method -f -F -H --field --raw-field --jq -q -t -b --title --body")
    if args.has("--help -h --dry-run --disable-auto"):
        return

    kind = _GH_EFFECTS.get(" ".join(args.operands[:2]))
    if args.operand(0) == "api":
        is_put = "PUT" in map(str.upper, args.values("-X --method"))
        merges_by_rest = is_put and any(word.endswith("/merge") for word in args.operands)
        merges_by_graphql = "graphql" in args.operands and any("mergePullRequest(" in word for word in words)
        if merges_by_rest or merges_by_graphql:
            kind = MERGE_PULL_REQUEST
    if kind:
        state.record_path(kind, ".")


class _GitCommand:
    """One run of a git subcommand.

    Its effects come from the tables above and, for a subcommand that needs more than a table, from the method
    `_on_SUBCOMMAND`.
    """

    def __init__(self, git_args: Arguments, state: State) -> None:
        """`git_args` has git's own options. Its operands are the subcommand and that subcommand's arguments."""
        self.state = state
        self.name, *words = git_args.operands
        valued = _VALUED if self.name in _EFFECTS else _VALUED_BY_SUBCOMMAND.get(self.name, "--output")
        self.args = Arguments(words, valued)
        self.action = self.args.operand(0)  # such as `pop` in `git stash pop`, or a branch

        git_dir = self._option_or_variable(git_args, "--git-dir", "GIT_DIR")
        git_dir_parent = git_dir.removesuffix("/").removesuffix("/.git").removesuffix(".git")
        # The checkout whose index and refs the command changes, and the one whose files it changes.
        self.repository = self._checkout_root(git_dir_parent or ".")
        work_tree = self._option_or_variable(git_args, "--work-tree", "GIT_WORK_TREE")
        self.work_tree = state.path(work_tree) if work_tree else self._checkout_root(".")

    def _option_or_variable(self, git_args: Arguments, option: str, variable: str) -> str:
        """Return the first value of one of git's own options, or else that of a shell variable, or else ""."""
        values = git_args.values(option)
        if values:
            return values[0]
        return self.state.variables.get(variable, "")

    def _checkout_root(self, word: str) -> str | None:
        """Return the root of the checkout that contains the folder `word`, or None if that is not known."""
        folder = self.state.path(word)
        if not folder:
            return None
        return checkout_root(folder, self.state.findings.repositories)

    def record(self, kind: str, detail: str = "") -> None:
        """Record an effect on the checkout that the command works in, if that is known."""
        subject = self.work_tree if kind == CHANGE_FILES else self.repository
        if subject:
            self.state.record(kind, subject, detail)

    def record_effects(self) -> None:
        """Record all that the subcommand would do."""
        for kind, unless in _EFFECTS.get(self.name, {}).items():
            uses_other_index = kind == CHANGE_INDEX and "GIT_INDEX_FILE" in self.state.variables
            if not self.args.has(unless) and not uses_other_index:
                self.record(kind)

        if self.name in _EFFECT_BY_ACTION:
            kind, actions = _EFFECT_BY_ACTION[self.name]
            if self.action in actions.split():
                self.record(kind)

        if self.name in ("archive", "diff", "log", "show", "format-patch"):
            for output in self.args.values("-o --output --output-directory"):
                self.state.record_path(WRITE, output)

        handler = getattr(self, f"_on_{self.name.replace('-', '_')}", None)
        if handler:
            handler()

    def _record_changed_paths(self, kind: str, paths: list[str]) -> None:
        """Record a change to the checkout's files, and an effect on each of `paths` if they are relative to it."""
        self.record(CHANGE_FILES)
        if self.work_tree != self._checkout_root("."):
            return
        for path in paths:
            is_only_dots = not path.strip("./")  # the folder itself stays
            self.state.record_path(WRITE if is_only_dots else kind, path)

    def _on_rm(self) -> None:
        if self.args.has("-n"):
            return
        if self.args.has("--cached"):
            self.record(CHANGE_INDEX)
        else:
            self._record_changed_paths(REPLACE, self.args.operands)

    def _on_mv(self) -> None:
        if not self.args.has("-n"):
            self._record_changed_paths(REPLACE, self.args.operands)

    def _on_restore(self) -> None:
        only_index = self.args.has("-S --staged") and not self.args.has("-W --worktree")
        self.record(CHANGE_INDEX if only_index else CHANGE_FILES)

    def _on_reset(self) -> None:
        self.record(CHANGE_FILES if self.args.has("--hard --merge --keep") else CHANGE_INDEX)

    def _on_clean(self) -> None:
        if not self.args.has("-n"):
            self.record(CHANGE_FILES)
            # With -ff and -x, it also deletes the worktrees that are nested in the checkout.
            if len(self.args.values("-f --force")) > 1 and self.args.has("-x -X"):
                for path in self.args.operands or ["."]:
                    self.state.record_path(REMOVE, os.path.join(path, ".claude"))

    def _on_checkout(self) -> None:
        """Record a switch of branch, a change of files, or both if the one operand could mean either."""
        args = self.args
        if args.has("-b -B --orphan --detach -t --track") or args.operands == ["-"]:
            self.record(SWITCH)
        elif len(args.operands) == 1 and args.separator in (None, 1) and not args.has("-p --patch"):
            self.record(SWITCH, self.action)
            path = self.state.path(self.action) or ""
            if args.has("-f --force") or os.path.lexists(path.replace(UNKNOWN, "")):
                self.record(CHANGE_FILES)
        elif args.operands or args.has("-f --force"):
            self.record(CHANGE_FILES)

    def _on_switch(self) -> None:
        if self.args.has("-c -C --create --force-create --orphan -d --detach") or self.action == "-":
            self.record(SWITCH)
        elif self.action:
            self.record(SWITCH, f"refs/heads/{self.action}")

    def _on_symbolic_ref(self) -> None:
        if len(self.args.operands) == 2 and self.action == "HEAD":
            self.record(SWITCH, self.args.operands[1])

    def _on_branch(self) -> None:
        args = self.args
        if args.has("-u --set-upstream-to --unset-upstream --edit-description"):
            self.record(CONFIGURE)
        elif args.has("-m -M --move"):
            self.record(MOVE_BRANCH, args.operands[0] if len(args.operands) == 2 else "HEAD")
            self.record(SWITCH)
        elif args.has("-d -D --delete") and not args.has("-r --remotes"):
            for branch in args.operands:
                self.record(MOVE_BRANCH, branch)
        elif args.has("-C") or args.has("-f --force"):
            is_copy = args.has("-C -c")
            self.record(MOVE_BRANCH, args.operand(-1) if is_copy else self.action)

    def _on_update_ref(self) -> None:
        if self.action.startswith("refs/heads/"):
            self.record(MOVE_BRANCH, self.action.removeprefix("refs/heads/"))
        elif self.action == "HEAD":
            self.record(COMMIT)
        elif self.action == "refs/stash":
            self.record(STASH)

    def _on_fetch(self) -> None:
        for refspec in self.args.operands[1:]:
            branch = refspec.partition(":")[2].removeprefix("refs/heads/")
            if branch and not branch.startswith("refs/"):
                self.record(MOVE_BRANCH, branch)

    def _on_stash(self) -> None:
        if self.action not in ("list", "show", "create"):
            self.record(STASH)
            if self.action not in ("drop", "clear", "store"):
                self.record(CHANGE_FILES)

    def _on_config(self) -> None:
        args = self.args
        reading = "--get --get-all --get-regexp --get-urlmatch --get-color -l --list"
        if args.has(reading) or self.action in ("get", "list"):
            return
        editing = "--unset --unset-all --add --replace-all --rename-section --remove-section -e --edit"
        if len(args.operands) > 1 or args.has(editing) or self.action == "edit":
            for file in args.values("-f --file"):
                self.state.record_path(WRITE, file)
            if not args.has("-f --file --global --system --worktree"):
                self.record(CONFIGURE)

    def _on_worktree(self) -> None:
        if len(self.args.operands) < 2:
            return
        path = self.args.operands[1]
        if self.action in ("remove", "move", "unlock"):
            self.state.record_path(DROP_WORKTREE, path, path)
        elif self.action == "add":
            self.state.record_path(WRITE, path)
            for branch in self.args.values("-B"):
                self.record(MOVE_BRANCH, branch)

    def _on_init(self) -> None:
        self._record_new_repository(self.action or ".")

    def _on_clone(self) -> None:
        default_folder = os.path.basename(self.action.rstrip("/")).removesuffix(".git")
        self._record_new_repository(self.args.operand(1) or default_folder)

    def _record_new_repository(self, word: str) -> None:
        """Record that a repository is created in the folder `word`, unless one is there already."""
        path = self.state.path(word)
        if path and not os.path.lexists(f"{path}/.git"):
            self.state.record(WRITE, path)
            self.state.findings.repositories.add(path)

    def _on_format_patch(self) -> None:
        if not self.args.has("--stdout -o --output --output-directory"):
            self.state.record_path(WRITE, ".")
