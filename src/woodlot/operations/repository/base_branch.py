"""Where a feature starts, and the branch that it will land on."""

from typing import NamedTuple

from woodlot.model.errors import NotFound, WrongState
from woodlot.model.settings.config import Config
from woodlot.operations.core.fleet import Fleet
from woodlot.operations.repository.fetch import fetch_or_use_last
from woodlot.store.settings import CONFIG_FILE
from woodlot.system import remotes
from woodlot.system.git import Git
from woodlot.system.repository import Repository


class Base(NamedTuple):
    """Where a feature starts, and where it will land."""

    name: str  # the branch, tag or other ref that it starts from
    commit: str
    target: str  # the local branch that it will land on
    parent: str = ""  # in a stack, the id of the feature whose submitted tree this is
    parent_state: str = ""  # which version of that feature it is


def resolve_base(repository: Repository, wanted: str, config: Config) -> Base:
    """Return the base for the git ref `wanted`. "" means `base_branch`, or else the main checkout's branch."""
    git = repository.git
    chosen = wanted or config.base_branch
    if not chosen:
        checked_out = _checked_out_base(git)
        if checked_out:
            return checked_out

    name = chosen or _default_branch(git)
    may_be_a_branch = name != "HEAD" and not any(character in name for character in "~^:@")
    if may_be_a_branch:
        tip = git.tip(name)
        if tip:
            return Base(name, tip, name)

    commit = git.resolve(f"{name}^{{commit}}")
    if commit is None and not chosen:
        raise WrongState(
            f"{repository.root} has no commits yet on {name}",
            hint="make a first commit, as with `git commit --allow-empty -m Start`",
        )
    if commit is None:
        raise NotFound(
            f"the base {name} is not a branch, tag, commit or feature", hint="see `git branch --all`"
        )

    ref = git.text("rev-parse", "--verify", "--symbolic-full-name", "--end-of-options", name)
    if ref.startswith("refs/heads/"):
        return Base(name, commit, ref.removeprefix("refs/heads/"))
    if ref.startswith("refs/remotes/"):
        return Base(name, commit, ref.split("/", 3)[-1])
    return Base(name, commit, config.base_branch or _default_branch(git))


def _checked_out_base(git: Git) -> Base | None:
    """Return the main checkout's branch as a base, in one call to git. None if it is detached or has no commit."""
    result = git.run("rev-parse", "HEAD", "--symbolic-full-name", "HEAD", accept=(0, 128))
    commit, on_a_branch, branch = result.out.removesuffix("\n").partition("\nrefs/heads/")
    if not on_a_branch or result.code != 0:
        return None
    return Base(branch, commit, branch)


def remote_base(fleet: Fleet, repository: Repository, config: Config) -> str:
    """Fetch the remote branch that work starts from with `land = "pr"`, and return its name, such as `origin/main`."""
    git = repository.git
    remote = remotes.base_remote(git)
    result = git.run("symbolic-ref", "--quiet", "--short", f"refs/remotes/{remote}/HEAD", accept=(0, 1))
    name = config.base_branch or result.out.strip()
    branch = name.removeprefix(f"{remote}/") or _default_branch(git)
    if fetch_or_use_last(fleet, repository, remote, branch) is None:
        raise NotFound(f"{remote} has no branch {branch}", hint="set base_branch, or name one with --base")
    return f"{remote}/{branch}"


def _default_branch(git: Git) -> str:
    """Return the main checkout's branch or, if that is detached, origin's default branch, `main` or `master`."""
    current = git.current_branch()
    if current:
        return current

    remote = git.run("symbolic-ref", "--quiet", "refs/remotes/origin/HEAD", accept=(0, 1)).out.strip()
    for branch in (remote.removeprefix("refs/remotes/origin/"), "main", "master"):
        if branch and git.tip(branch):
            return branch
    raise WrongState(
        "the main checkout is not on a branch",
        hint=f"switch it to one, or set base_branch in {CONFIG_FILE}; `new` and `spawn` also take --base",
    )
