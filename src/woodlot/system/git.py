"""Running git in one checkout, and the plumbing that several operations share."""

import os
import re
import time
from collections.abc import Container, Iterable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple

from woodlot.model.errors import External, WoodlotError
from woodlot.system import programs
from woodlot.system.environment import Environment
from woodlot.system.programs import Result

# Without it, a setting such as `ignore = all` in .gitmodules hides a change.
EVERY_SUBMODULE = "--ignore-submodules=none"
OBJECT_ID = re.compile("[0-9a-f]{40}|[0-9a-f]{64}")
_ANOTHER_GIT_AT_WORK = re.compile(
    # A fetch or a push looks at every worktree's HEAD, which names no commit during `git worktree add`.
    r"bad object worktrees/\S+/HEAD"
    # An editor's fetch, or the far end of a push that was killed, is moving the same ref.
    r"|is at \w+ but expected|incorrect old value|reference already exists|\.lock': File exists"
)
_REPEATABLE = ("fetch", "push")  # another command may only be passing on what its hook or filter printed
_PAUSES = (0.1, 0.5, 2)  # seconds
_COMMITS_SEARCHED = 50
_KNOWN_KEPT = 200
_known: dict[tuple[str, ...], str] = {}


class Merged(NamedTuple):
    tree: str  # with conflict markers in it, if there are conflicts
    unmerged: tuple[str, ...]  # index entries, as `git ls-files --stage` lists them
    clean: bool

    @property
    def conflicts(self) -> list[str]:
        return unmerged_paths(self.unmerged)


def unmerged_paths(entries: Iterable[str]) -> list[str]:
    return sorted({entry.partition("\t")[2] for entry in entries})


def pointed_at(checkout: Path) -> Path | None:
    """The git directory that a worktree's own link names."""
    with suppress(OSError, ValueError):
        if (link := os.fsdecode((checkout / ".git").read_bytes())).startswith("gitdir: "):
            return checkout / link.removeprefix("gitdir: ").rstrip("\n")
    return None


class Git:
    def __init__(self, folder: Path, env: Environment, own: Environment | None = None) -> None:
        """`env` is what the caller hands down, and `own` what this git adds."""
        self.folder = folder
        self.env = env
        self._own = dict(own or {})

    def at(self, root: Path) -> "Git":
        """Return git for exactly that checkout. If its .git is gone, git must not find the one above.

        It runs no hooks: with a relative core.hooksPath they would be the agent's files, outside its sandbox.
        """
        located = Git(root, self.env, {"GIT_DIR": str(root / ".git"), "GIT_WORK_TREE": str(root)})
        return located._with_setting(f"core.hooksPath={os.devnull}")

    def in_folder(self, folder: Path, **variables: str) -> "Git":
        """git for whichever repository it finds from there, or `variables` name."""
        return Git(folder, self.env, variables)

    def with_env(self, **variables: str) -> "Git":
        return Git(self.folder, self.env, self._own | variables)

    def unsigned(self) -> "Git":
        """The same git, but it signs no commit, whatever the settings say."""
        return self._with_setting("commit.gpgSign=false")

    def _with_setting(self, setting: str) -> "Git":
        variable = "GIT_CONFIG_PARAMETERS"  # how `git -c` hands a setting down
        given = self._own.get(variable) or self.env.get(variable, "")
        return self.with_env(**{variable: f"{given} '{setting}'".strip()})

    def run(self, *args: str, stdin: str = "", accept: Container[int] = (0,), timeout: float = 600) -> Result:
        # Optional locks would make an agent's own git commands fail while we look.
        # A replaced object would show a review one history, and land another.
        settings = {"GIT_OPTIONAL_LOCKS": "0", "GIT_NO_REPLACE_OBJECTS": "1"}
        env = {**self.env, **programs.child_tag(), **settings, **self._own}
        attempt = partial(
            programs.run,
            ["git", *args],
            cwd=self.folder,
            env=env,
            stdin=stdin,
            accept=accept,
            timeout=timeout,
        )
        for pause in _PAUSES if _subcommand(args) in _REPEATABLE else ():
            try:
                result = attempt()
                if result.code == 0 or not _ANOTHER_GIT_AT_WORK.search(result.err):
                    return result
            except External as problem:
                if not _ANOTHER_GIT_AT_WORK.search(problem.output):
                    raise
            time.sleep(pause)
        return attempt()

    def text(self, *args: str, stdin: str = "") -> str:
        return self.run(*args, stdin=stdin).out.removesuffix("\n")

    def fields(self, *args: str, stdin: str = "") -> list[str]:
        """The output of a command that was given -z."""
        return self.run(*args, stdin=stdin).out.split("\0")[:-1]

    def path(self, name: str) -> Path:
        """Where git keeps a file that is this checkout's own, such as its index."""
        return (
            Path(self._own["GIT_INDEX_FILE"])
            if name == "index" and "GIT_INDEX_FILE" in self._own
            else self.git_dir / name
        )

    @property
    def git_dir(self) -> Path:
        """This checkout's own. Where its link says so, that is not worth a process."""
        named = Path(self._own["GIT_DIR"]) if "GIT_DIR" in self._own else None
        found = named and (pointed_at(named.parent) if named.is_file() else named)
        if found and (found / "HEAD").is_file():
            return found.resolve()
        return Path(self.text("rev-parse", "--absolute-git-dir"))

    def setting(self, key: str, kind: str = "") -> str:
        flags = [f"--type={kind}"] if kind else []
        return self.run("config", *flags, "--get", key, accept=(0, 1)).out.strip()

    def is_sparse(self) -> bool:
        patterns = self.git_dir / "info" / "sparse-checkout"
        return patterns.exists() and self.setting("core.sparseCheckout", "bool") == "true"

    def resolve(self, revision: str) -> str | None:
        found = self.run("rev-parse", "--quiet", "--verify", "--end-of-options", revision, accept=(0, 1))
        return found.out.strip() if found.code == 0 else None

    def valid_branch(self, name: str) -> bool:
        if re.fullmatch(r"\w[\w-]*", name):
            return True  # the usual name is not worth a process
        return (
            not name.startswith("-")
            and self.run("check-ref-format", f"refs/heads/{name}", accept=(0, 1)).code == 0
        )

    def tip(self, branch: str) -> str | None:
        return self.resolve(f"refs/heads/{branch}")

    def head(self) -> str:
        return self.text("rev-parse", "--verify", "HEAD")

    def tree_of(self, commit: str) -> str:
        return self._about_objects([commit], "rev-parse", "--verify", f"{commit}^{{tree}}").strip()

    def _about_objects(self, named: list[str], *args: str) -> str:
        """An object never changes, so git is not asked twice running about those that are named by their ids."""
        if not all(map(OBJECT_ID.fullmatch, named)):
            return self.run(*args).out
        if (answer := _known.get(key := (str(self.folder), *args))) is None:
            if len(_known) > _KNOWN_KEPT:
                _known.clear()
            answer = _known[key] = self.run(*args).out
        return answer

    def position(self) -> tuple[str | None, str, str]:
        """The branch, its commit and that commit's tree, in one call."""
        commit, tree, ref = self.text(
            "rev-parse", "HEAD", "HEAD^{tree}", "--symbolic-full-name", "HEAD"
        ).split("\n")
        return ref.removeprefix("refs/heads/") if ref.startswith("refs/heads/") else None, commit, tree

    def parents(self, commit: str) -> list[str]:
        return self.text("rev-parse", f"{commit}^@").split()

    def message_of(self, commit: str) -> str:
        return self.text(
            "log", "-1", "--no-show-signature", "--encoding=UTF-8", "--format=%B", commit, "--"
        ).strip()

    def commits(self, *tips: str, without: Iterable[str] = ()) -> list[str]:
        """Newest first."""
        return self.text("rev-list", *tips, "--not", *without, "--").split()

    def current_branch(self) -> str | None:
        ref = self.run("symbolic-ref", "--quiet", "HEAD", accept=(0, 1)).out.strip()
        return ref.removeprefix("refs/heads/") or None

    def is_ancestor(self, commit: str, of: str) -> bool:
        return commit == of or self.run("merge-base", "--is-ancestor", commit, of, accept=(0, 1)).code == 0

    def merge_base(self, commit: str, *others: str) -> str | None:
        """The newest ancestor of `commit` that any of `others` has too."""
        return self.run("merge-base", commit, *others, accept=(0, 1)).out.strip() or None

    def written_text(self, blob: str) -> str:
        """A file that a person wrote: a byte-order mark and CRLF line ends make no difference."""
        return self.text("cat-file", "blob", blob).removeprefix("\ufeff").replace("\r\n", "\n")

    def store_blob(self, text: str) -> str:
        return self.text("hash-object", "-w", "--no-filters", "--stdin", stdin=text)

    def changed_paths(self, old: str, new: str) -> list[str]:
        flags = ["-r", "-z", "--name-only", "--no-renames", EVERY_SUBMODULE]
        return self._about_objects([old, new], "diff-tree", *flags, old, new).split("\0")[:-1]

    def status(self, *flags: str) -> list[str]:
        """With new files, which a setting can hide."""
        return self.fields("status", "--porcelain", "-z", "--no-renames", "--untracked-files=normal", *flags)

    def set_ref(self, ref: str, value: str) -> None:
        self.run("update-ref", ref, value)

    def delete_refs(self, prefix: str) -> None:
        self.run(
            "update-ref", "--stdin", stdin=self.run("for-each-ref", "--format=delete %(refname)", prefix).out
        )

    def move_branch(self, branch: str, *, old: str, new: str, reason: str) -> None:
        """Compare-and-swap: fails if the branch is no longer at `old`."""
        self.run("update-ref", "-m", f"woodlot: {reason}", f"refs/heads/{branch}", new, old)

    def commit(self, tree: str, parents: Iterable[str], message: str) -> str:
        """A commit by the user, signed if they sign theirs. No branch moves."""
        signed = self.setting("commit.gpgSign", "bool") == "true"  # commit-tree does not read the setting
        try:
            return self._commit_tree(tree, parents, message, "-S" if signed else "--no-gpg-sign")
        except WoodlotError as problem:
            settings = "user.name, user.email" + (" and signing" if signed else "")
            hint = f"check git's {settings} settings, then run the command again"
            raise External("git could not make the commit", output=problem.output, hint=hint) from None

    def private_commit(self, tree: str, parents: Iterable[str], message: str) -> str:
        """A commit that never lands, so it needs neither the user's identity nor their key."""
        identity = {
            f"GIT_{role}_{part}": "woodlot" for role in ("AUTHOR", "COMMITTER") for part in ("NAME", "EMAIL")
        }
        return self.with_env(**identity)._commit_tree(tree, parents, message, "--no-gpg-sign")

    def _commit_tree(self, tree: str, parents: Iterable[str], message: str, signing: str) -> str:
        flags = [word for parent in parents for word in ("-p", parent)]
        return self.text("commit-tree", signing, *flags, tree, stdin=message.rstrip("\n") + "\n")

    def merge_trees(self, ours: str, theirs: str, *, base: str = "") -> Merged:
        """Merge without a checkout: two commits by their history or, given `base`, any two trees."""
        if base:
            # --merge-base needs git 2.40, so the base is given as the parent of two stand-ins.
            root = self.private_commit(f"{base}^{{tree}}", [], "base")
            ours, theirs = (
                self.private_commit(f"{side}^{{tree}}", [root], "side") for side in (ours, theirs)
            )
        result = self.run("merge-tree", "--write-tree", "--no-messages", "-z", ours, theirs, accept=(0, 1))
        if not result.out:  # exit 1 is also how it reports a bad argument
            raise External("git could not merge", output=result.err, hint="fix that, then try again")
        tree, *unmerged = result.out.split("\0")
        return Merged(tree, tuple(filter(None, unmerged)), clean=result.code == 0)

    def undid(self, commit: str, old: str, new: str) -> bool:
        """Whether `commit` lacks the change from `old` to `new`, as after a revert."""
        merged = self.merge_trees(commit, new, base=old)
        if merged.clean:
            return merged.tree != self.tree_of(commit)
        # Later edits nearby hide the answer, so it comes from the last commit that the change merges into cleanly.
        paths = "".join(f"{path}\n" for path in self.changed_paths(old, new) if "\n" not in path)
        flags = ["--first-parent", f"--max-count={_COMMITS_SEARCHED}", "--stdin"]
        for earlier in self.text(
            "--literal-pathspecs", "rev-list", *flags, stdin=f"{commit}\n--\n{paths}"
        ).split():
            merged = self.merge_trees(earlier, new, base=old)
            if merged.clean:
                return merged.tree != self.tree_of(earlier)
        return False


def _subcommand(args: Iterable[str]) -> str:
    """Past git's own options, such as `-c KEY=VALUE`."""
    return next((word for word in args if not word.startswith("-") and "=" not in word), "")


def null_terminated(items: Iterable[str]) -> str:
    return "".join(f"{item}\0" for item in items)
