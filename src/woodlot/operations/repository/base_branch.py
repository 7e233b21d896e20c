"""Where a feature starts, and the branch that it will land on."""

from typing import NamedTuple

from woodlot.model.errors import NotFound, WrongState
from woodlot.model.settings.config import Config
from woodlot.operations.core.fleet import Fleet
from woodlot.operations.repository.fetch import fetched
from woodlot.store.settings import CONFIG_FILE
from woodlot.system import remotes
from woodlot.system.git import Git
from woodlot.system.repository import Repository


class Base(NamedTuple):
    name: str
    commit: str
    target: str
    parent: str = ""  # the id of the feature that it is the submitted tree of
    parent_state: str = ""


def resolve_base(repository: Repository, wanted: str, config: Config) -> Base:
    git = repository.git
    if not (wanted or config.base_branch) and (usual := _checked_out(git)):
        return usual
    name = wanted or config.base_branch or _default_branch(git)
    if commit := git.tip(name) if name != "HEAD" and not set("~^:@") & set(name) else None:
        return Base(name, commit, name)
    commit = git.resolve(f"{name}^{{commit}}")
    if commit is None and not (wanted or config.base_branch):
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


def _checked_out(git: Git) -> Base | None:
    """The main checkout's branch and its commit, in one call. None if it is detached, or has no commit."""
    found = git.run("rev-parse", "HEAD", "--symbolic-full-name", "HEAD", accept=(0, 128))
    commit, on_a_branch, branch = found.out.removesuffix("\n").partition("\nrefs/heads/")
    return Base(branch, commit, branch) if on_a_branch and found.code == 0 else None


def remote_base(fleet: Fleet, repository: Repository, config: Config) -> str:
    """With `land = "pr"`, work starts from what the remote has now."""
    git = repository.git
    remote = remotes.base_remote(git)
    usual = git.run(
        "symbolic-ref", "--quiet", "--short", f"refs/remotes/{remote}/HEAD", accept=(0, 1)
    ).out.strip()
    branch = (config.base_branch or usual).removeprefix(f"{remote}/") or _default_branch(git)
    if fetched(fleet, repository, remote, branch) is None:
        raise NotFound(f"{remote} has no branch {branch}", hint="set base_branch, or name one with --base")
    return f"{remote}/{branch}"


def _default_branch(git: Git) -> str:
    """The main checkout's branch or, when it is detached, the repository's usual one."""
    if branch := git.current_branch():
        return branch
    remote = git.run("symbolic-ref", "--quiet", "refs/remotes/origin/HEAD", accept=(0, 1)).out.strip()
    for branch in (remote.removeprefix("refs/remotes/origin/"), "main", "master"):
        if branch and git.tip(branch):
            return branch
    raise WrongState(
        "the main checkout is not on a branch",
        hint=f"switch it to one, or set base_branch in {CONFIG_FILE}; `new` and `spawn` also take --base",
    )
