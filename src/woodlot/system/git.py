"""Running git in one checkout, and the plumbing that several operations share."""

import os
import re
import time
from collections.abc import Container, Iterable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple

from woodlot.model.errors import External, WoodlotError
from woodlot.system import programs
from woodlot.system.environment import Environment
from woodlot.system.programs import Result

# Without this flag, a setting such as `ignore = all` in .gitmodules hides a change.
EVERY_SUBMODULE = "--ignore-submodules=none"
OBJECT_ID = re.compile("[0-9a-f]{40}|[0-9a-f]{64}")
_ANOTHER_GIT_AT_WORK = re.compile(
    # A fetch or a push looks at every worktree's HEAD, which names no commit during `git worktree add`.
    r"bad object worktrees/\S+/HEAD"
    # An editor's fetch, or the far end of a push that was killed, is moving the same ref.
    r"|is at \w+ but expected|incorrect old value|reference already exists|\.lock': File exists"
)
# Only these are retried. Any other command may just be passing on what its hook or filter printed.
_RETRIED_COMMANDS = ("fetch", "push")
_RETRY_PAUSES = (0.1, 0.5, 2)  # seconds
_PROGRAM_SETTINGS = r"^(filter\..*\.(clean|smudge|process|required)|core\.fsmonitor)$"
_COMMITS_SEARCHED = 50
_MAX_CACHED_OUTPUTS = 200
_cached_outputs: dict[tuple[str, ...], str] = {}  # by folder and arguments


class MergedTree(NamedTuple):
    """The result of merging two trees."""

    tree: str  # with conflict markers in it, if there are conflicts
    unmerged: tuple[str, ...]  # index entries, as `git ls-files --stage` lists them
    clean: bool
    sides: tuple[str, str]  # what its conflict markers call the two sides

    @property
    def conflicts(self) -> list[str]:
        """The paths that have conflicts."""
        return unmerged_paths(self.unmerged)


def unmerged_paths(entries: Iterable[str]) -> list[str]:
    """Return the distinct paths of index entries that are listed as by `git ls-files --stage`."""
    return sorted({entry.partition("\t")[2] for entry in entries})


def linked_git_dir(checkout: Path) -> Path | None:
    """Return the git directory that a checkout's `.git` file names, or None if it has no such file."""
    with suppress(OSError, ValueError):
        link = os.fsdecode((checkout / ".git").read_bytes())
        if link.startswith("gitdir: "):
            return checkout / link.removeprefix("gitdir: ").rstrip("\n")
    return None


class Git:
    """Runs git commands in one folder, with one environment."""

    def __init__(self, folder: Path, env: Environment, extra_env: Environment | None = None) -> None:
        """`env` is the caller's environment. `extra_env` is added to it for this instance's commands only."""
        self.folder = folder
        self.env = env
        self._extra_env = dict(extra_env or {})

    def at(self, root: Path) -> "Git":
        """Return a git for exactly the checkout at `root`. If its .git is gone, it does not use a repository
        above.

        It runs no hooks: with a relative core.hooksPath they would be the agent's files, run outside its
        sandbox.
        """
        located = Git(root, self.env, {"GIT_DIR": str(root / ".git"), "GIT_WORK_TREE": str(root)})
        return located._with_setting(f"core.hooksPath={os.devnull}")

    def in_folder(self, folder: Path, **variables: str) -> "Git":
        """Return a git for the repository that it finds from `folder`, or for the one that `variables` name."""
        return Git(folder, self.env, variables)

    def in_git_dir(self, git_dir: Path) -> "Git":
        """Return a git for the refs and objects of a submodule's git directory, whose checkout may be gone."""
        return self.in_folder(git_dir, GIT_DIR=str(git_dir), GIT_WORK_TREE=str(git_dir))

    def with_env(self, **variables: str) -> "Git":
        """Return a copy of this git that also sets these environment variables."""
        return Git(self.folder, self.env, self._extra_env | variables)

    def unsigned(self) -> "Git":
        """Return a copy of this git that signs no commit, whatever the settings say."""
        return self._with_setting("commit.gpgSign=false")

    def _with_setting(self, setting: str) -> "Git":
        """Return a copy of this git that runs as if it were given `-c KEY=VALUE`."""
        variable = "GIT_CONFIG_PARAMETERS"  # how `git -c` hands a setting down
        existing = self._extra_env.get(variable) or self.env.get(variable, "")
        return self.with_env(**{variable: f"{existing} '{setting}'".strip()})

    def run(self, *args: str, stdin: str = "", accept: Container[int] = (0,), timeout: float = 600) -> Result:
        """Run a git command, and raise if its exit code is not in `accept`.

        A fetch or a push is tried again if it failed because another git was at work.
        """
        # Optional locks would make an agent's own git commands fail while we look.
        # A replaced object would show a review one history, and land another.
        settings = {"GIT_OPTIONAL_LOCKS": "0", "GIT_NO_REPLACE_OBJECTS": "1"}
        env = {**self.env, **programs.child_tag(), **settings, **self._extra_env}
        attempt = partial(
            programs.run,
            ["git", *args],
            cwd=self.folder,
            env=env,
            stdin=stdin,
            accept=accept,
            timeout=timeout,
        )
        if _subcommand(args) not in _RETRIED_COMMANDS:
            return attempt()

        for pause in _RETRY_PAUSES:
            try:
                result = attempt()
                if result.code == 0 or not _ANOTHER_GIT_AT_WORK.search(result.err):
                    return result
            except External as error:
                if not _ANOTHER_GIT_AT_WORK.search(error.output):
                    raise
            time.sleep(pause)
        return attempt()

    def text(self, *args: str, stdin: str = "") -> str:
        """Run a git command, and return its output without the final newline."""
        return self.run(*args, stdin=stdin).out.removesuffix("\n")

    def fields(self, *args: str, stdin: str = "") -> list[str]:
        """Run a git command that has -z among its arguments, and return its NUL-terminated fields."""
        return self.run(*args, stdin=stdin).out.split("\0")[:-1]

    def path(self, name: str) -> Path:
        """Return the path of a file in this checkout's own git directory, such as its index."""
        if name == "index" and "GIT_INDEX_FILE" in self._extra_env:
            return Path(self._extra_env["GIT_INDEX_FILE"])
        return self.git_dir / name

    @property
    def git_dir(self) -> Path:
        """This checkout's own git directory."""
        # Where GIT_DIR leads to it, there is no need to start a process.
        if "GIT_DIR" in self._extra_env:
            named = Path(self._extra_env["GIT_DIR"])
            git_dir = linked_git_dir(named.parent) if named.is_file() else named
            if git_dir and (git_dir / "HEAD").is_file():
                return git_dir.resolve()
        return Path(self.text("rev-parse", "--absolute-git-dir"))

    def setting(self, key: str, kind: str = "") -> str:
        """Return a value from git's config, or "" if it is not set. `kind` is a `--type`, such as "bool"."""
        flags = [f"--type={kind}"] if kind else []
        return self.run("config", *flags, "--get", key, accept=(0, 1)).out.strip()

    def is_sparse(self) -> bool:
        patterns = self.git_dir / "info" / "sparse-checkout"
        return patterns.exists() and self.setting("core.sparseCheckout", "bool") == "true"

    def resolve(self, revision: str) -> str | None:
        """Return the object id that a revision names, or None if it names none."""
        result = self.run("rev-parse", "--quiet", "--verify", "--end-of-options", revision, accept=(0, 1))
        return result.out.strip() if result.code == 0 else None

    def is_valid_branch_name(self, name: str) -> bool:
        """Whether git accepts `name` as the name of a branch."""
        if re.fullmatch(r"\w[\w-]*", name):
            return True  # an ordinary name needs no git process
        if name.startswith("-"):
            return False
        return self.run("check-ref-format", f"refs/heads/{name}", accept=(0, 1)).code == 0

    def tip(self, branch: str) -> str | None:
        """Return the commit that a local branch is at, or None if there is no such branch."""
        return self.resolve(f"refs/heads/{branch}")

    def head(self) -> str:
        return self.text("rev-parse", "--verify", "HEAD")

    def tree_of(self, commit: str) -> str:
        return self.run_cached([commit], "rev-parse", "--verify", f"{commit}^{{tree}}").strip()

    def run_cached(self, revisions: list[str], *args: str) -> str:
        """Return the output of a command that depends only on `revisions`, cached if they are all object ids."""
        # An object never changes, but a name may come to mean another one.
        if not all(map(OBJECT_ID.fullmatch, revisions)):
            return self.run(*args).out

        key = (str(self.folder), *args)
        output = _cached_outputs.get(key)
        if output is None:
            if len(_cached_outputs) > _MAX_CACHED_OUTPUTS:
                _cached_outputs.clear()
            output = self.run(*args).out
            _cached_outputs[key] = output
        return output

    def position(self) -> tuple[str | None, str, str]:
        """Return HEAD's branch (None if it is detached), commit and tree, from one call of git."""
        output = self.text("rev-parse", "HEAD", "HEAD^{tree}", "--symbolic-full-name", "HEAD")
        commit, tree, ref = output.split("\n")
        branch = ref.removeprefix("refs/heads/") if ref.startswith("refs/heads/") else None
        return branch, commit, tree

    def parents(self, commit: str) -> list[str]:
        return self.text("rev-parse", f"{commit}^@").split()

    def message_of(self, commit: str) -> str:
        return self.text(
            "log", "-1", "--no-show-signature", "--encoding=UTF-8", "--format=%B", commit, "--"
        ).strip()

    def commits(self, *tips: str, without: Iterable[str] = ()) -> list[str]:
        """Return the ids of the commits that `tips` have and `without` do not, newest first."""
        return self.text("rev-list", *tips, "--not", *without, "--").split()

    def current_branch(self) -> str | None:
        ref = self.run("symbolic-ref", "--quiet", "HEAD", accept=(0, 1)).out.strip()
        return ref.removeprefix("refs/heads/") or None

    def is_ancestor(self, commit: str, of: str) -> bool:
        return commit == of or self.run("merge-base", "--is-ancestor", commit, of, accept=(0, 1)).code == 0

    def merge_base(self, commit: str, *others: str) -> str | None:
        """Return the newest ancestor of `commit` that any of `others` has too, or None."""
        return self.run("merge-base", commit, *others, accept=(0, 1)).out.strip() or None

    def read_text_blob(self, blob: str) -> str:
        """Return the text of a blob that a person wrote, without a byte-order mark and with LF line ends."""
        return self.text("cat-file", "blob", blob).removeprefix("\ufeff").replace("\r\n", "\n")

    def store_blob(self, text: str) -> str:
        """Store `text` as a blob, with no filter applied, and return its id."""
        return self.text("hash-object", "-w", "--no-filters", "--stdin", stdin=text)

    def changed_paths(self, old: str, new: str) -> list[str]:
        flags = ["-r", "-z", "--name-only", "--no-renames", EVERY_SUBMODULE]
        return self.run_cached([old, new], "diff-tree", *flags, old, new).split("\0")[:-1]

    def list_tree(self, commit: str, *folders: str) -> list[str]:
        """Return the rows of `git ls-tree` for the top of a commit, or for what is directly in these folders."""
        paths = [f"{folder}/" for folder in folders]
        return self.run_cached([commit], "--literal-pathspecs", "ls-tree", "-z", commit, "--", *paths).split(
            "\0"
        )[:-1]

    def status(self, *flags: str) -> list[str]:
        """Return the rows of `git status --porcelain`, with untracked files even if a setting hides them."""
        status = ["status", "--porcelain", "-z", "--no-renames", "--untracked-files=normal", *flags]
        if {"--ignore-submodules=all", "--ignore-submodules=dirty"}.intersection(flags):
            return self.fields(*status)
        if not (self.folder / ".gitmodules").exists():
            # Otherwise git would enter a clone that was staged, and run the programs that its config names.
            return self.fields(*status, "--ignore-submodules=dirty")
        return self.fields(*self.without_submodule_programs(), *status)

    def without_submodule_programs(self) -> list[str]:
        """Return the `-c` options under which git runs no program that a submodule's own config names.

        An agent or its code can write that config, and this git runs outside their sandbox.
        """
        query = [
            "config",
            "-z",
            "--includes",
            "--show-scope",
            "--name-only",
            "--get-regexp",
            _PROGRAM_SETTINGS,
        ]
        keys = []
        for submodule in self._checked_out_submodules():
            fields = submodule.run(*query, accept=programs.ANY_EXIT).out.split("\0")[:-1]
            scoped_keys = zip(fields[::2], fields[1::2], strict=True)
            keys += [key for scope, key in scoped_keys if scope in ("local", "worktree")]

        options = ["-c", f"core.hooksPath={os.devnull}"]
        for key in dict.fromkeys(keys):
            options += ["-c", f"{key}={self.setting(key)}"]  # the person's own value, or none
        return options

    def _checked_out_submodules(self) -> "Iterator[Git]":
        """Yield a git for each repository that the index points to, at any depth, whether it is declared or not."""
        listing = self.run("-c", "core.fsmonitor=", "ls-files", "-z", "--stage", accept=programs.ANY_EXIT)
        for path in re.findall("(?:^|\0)160000 [^\t]+\t([^\0]+)", listing.out):
            folder = self.folder / path
            if not folder.is_symlink() and (folder / ".git").exists():
                submodule = self.at(folder)
                yield submodule
                yield from submodule._checked_out_submodules()

    def set_ref(self, ref: str, value: str) -> None:
        self.run("update-ref", ref, value)

    def delete_refs(self, prefix: str) -> None:
        """Delete every ref under `prefix`."""
        commands = self.run("for-each-ref", "--format=delete %(refname)", prefix).out
        self.run("update-ref", "--stdin", stdin=commands)

    def move_branch(self, branch: str, *, old: str, new: str, reason: str) -> None:
        """Move a branch from `old` to `new`. This is a compare-and-swap: it fails if the branch has left `old`."""
        self.run("update-ref", "-m", f"woodlot: {reason}", f"refs/heads/{branch}", new, old)

    def commit(self, tree: str, parents: Iterable[str], message: str) -> str:
        """Create a commit as the user, signed if they sign theirs, and return its id. No branch moves."""
        signed = self.setting("commit.gpgSign", "bool") == "true"  # commit-tree does not read the setting
        signing_flag = "-S" if signed else "--no-gpg-sign"
        try:
            return self._commit_tree(tree, parents, message, signing_flag)
        except WoodlotError as error:
            settings = "user.name, user.email"
            if signed:
                settings += " and signing"
            hint = f"check git's {settings} settings, then run the command again"
            raise External("git could not make the commit", output=error.output, hint=hint) from None

    def private_commit(self, tree: str, parents: Iterable[str], message: str) -> str:
        """Create a commit for woodlot's own use, and return its id.

        It never lands, so it needs neither the user's identity nor their signing key.
        """
        identity = {
            f"GIT_{role}_{part}": "woodlot" for role in ("AUTHOR", "COMMITTER") for part in ("NAME", "EMAIL")
        }
        return self.with_env(**identity)._commit_tree(tree, parents, message, "--no-gpg-sign")

    def _commit_tree(self, tree: str, parents: Iterable[str], message: str, signing_flag: str) -> str:
        """Run `git commit-tree`, and return the new commit's id."""
        flags = [signing_flag]
        for parent in parents:
            flags += ["-p", parent]
        as_utf8 = self._with_setting("i18n.commitEncoding=UTF-8")  # which is how the message is sent
        return as_utf8.text("commit-tree", *flags, tree, stdin=message.rstrip("\n") + "\n")

    def merge_trees(self, ours: str, theirs: str, *, base: str = "") -> MergedTree:
        """Merge without a checkout: two commits by their history or, given `base`, any two trees."""
        if base:
            # --merge-base needs git 2.40, so the base is given as the parent of two placeholder commits.
            root = self.private_commit(f"{base}^{{tree}}", [], "base")
            ours = self.private_commit(f"{ours}^{{tree}}", [root], "side")
            theirs = self.private_commit(f"{theirs}^{{tree}}", [root], "side")

        result = self.run("merge-tree", "--write-tree", "--no-messages", "-z", ours, theirs, accept=(0, 1))
        if not result.out:  # exit 1 is also how it reports a bad argument
            raise External("git could not merge", output=result.err, hint="fix that, then try again")
        tree, *unmerged = result.out.split("\0")
        return MergedTree(tree, tuple(filter(None, unmerged)), clean=result.code == 0, sides=(ours, theirs))

    def has_reverted(self, commit: str, old: str, new: str) -> bool:
        """Whether `commit` has no part of the change from `old` to `new`, as after a revert.

        One that has since moved, edited or deleted only some of that change has not reverted it.
        """
        changed = self.changed_paths(old, new)
        if not changed:
            return False

        # Later edits can conflict with taking the change out, so the answer may have to come from before those.
        paths = "".join(f"{path}\n" for path in changed if "\n" not in path)
        flags = ["--first-parent", f"--max-count={_COMMITS_SEARCHED}", "--stdin"]
        history = self.text("--literal-pathspecs", "rev-list", *flags, stdin=f"{commit}\n--\n{paths}")
        for version in [commit, *history.split()]:
            without_change = self.merge_trees(version, old, base=new)
            if without_change.clean:
                return without_change.tree == self.tree_of(version)
        return False


def _subcommand(args: Iterable[str]) -> str:
    """Return the subcommand among git's arguments, skipping git's own options such as `-c KEY=VALUE`."""
    for word in args:
        if not word.startswith("-") and "=" not in word:
            return word
    return ""


def null_terminated(items: Iterable[str]) -> str:
    """Join items with a NUL after each, as git reads them with `-z --stdin`."""
    return "".join(f"{item}\0" for item in items)
