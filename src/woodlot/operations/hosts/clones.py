"""The clone that woodlot keeps on a host for each repository: what is pushed to it, and fetched from it."""

import shlex
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

import msgspec
import tomli_w

from woodlot.model.features.names import slug
from woodlot.model.hosts.messages import CloneSettings
from woodlot.model.settings.config import Config
from woodlot.operations.core.workspace import Workspace
from woodlot.operations.hosts.connection import Connection
from woodlot.operations.repository.fetch import fetched, followed_remote
from woodlot.operations.repository.trust import Untrusted, require_trust
from woodlot.store.hosts import read_hosts
from woodlot.system import locks

_REMOTE = "host:clone"  # only a form that makes git use ssh
# These are about this machine or its owner, or about what happens after review.
_STAYING = (
    *("notify_command", "notify_urls", "web_url", "forge", "forge_url"),
    *("worktree_dir", "spares", "max_agents", "max_parallel_checks"),
)
_STAYING_UNLESS_THE_REPOSITORYS = ("check_runner", "confine_writable")
_DONE_HERE = {"check_ahead": False, "reviewer": ""}


def clone_of(workspace: Workspace) -> str:
    """From the host's home. It needs no quoting."""
    whose = zlib.crc32(f"{read_hosts(workspace.fleet.home).desk_id} {workspace.feature.git_dir}".encode())
    return f"woodlot-clones/{slug(workspace.repository.root.name)}-{whose:08x}"


def supplies(workspace: Workspace) -> CloneSettings:
    """Settings that nobody has accepted here stay here."""
    try:
        require_trust(workspace.fleet, workspace.repository, workspace.settings)
    except Untrusted:
        return CloneSettings(clone_of(workspace), None)
    own = [key for key in _STAYING_UNLESS_THE_REPOSITORYS if key not in workspace.settings.commands]
    usual, chosen = msgspec.to_builtins(Config()), msgspec.to_builtins(workspace.config)
    travelling = {
        key: value for key, value in chosen.items() if value != usual[key] and key not in (*_STAYING, *own)
    }
    return CloneSettings(clone_of(workspace), tomli_w.dumps(_without_unset(travelling | _DONE_HERE)))


def has_settings(link: Connection, given: CloneSettings) -> bool:
    return given.settings is None or link.news.read().supplied.get(given.clone) == _checksum(given)


@contextmanager
def supplying(link: Connection, given: CloneSettings) -> Iterator[None]:
    """Around a call that carries them. Until it returns, nobody knows which the host has."""
    if changed := not has_settings(link, given):
        with link.news.changing() as news:
            news.supplied.pop(given.clone, None)
    yield
    if changed:
        with link.news.changing() as news:
            news.supplied[given.clone] = _checksum(given)


def _checksum(given: CloneSettings) -> int:
    return zlib.crc32((given.settings or "").encode())


def _without_unset(table: Mapping[str, object]) -> dict[str, object]:
    return {
        key: _without_unset(value) if isinstance(value, dict) else value
        for key, value in table.items()
        if value is not None
    }


def latest_base(workspace: Workspace) -> str:
    """What `update` should bring in: the branch that a merge failed on, or the target here or on its remote."""
    feature, git = workspace.feature, workspace.repository.git
    remote = None if feature.clashed_with else followed_remote(git, feature)
    theirs = fetched(workspace.fleet, workspace.repository, remote, feature.target) if remote else None
    return theirs or git.tip(feature.clashed_with or feature.target) or feature.base_commit


def push(link: Connection, workspace: Workspace, tip: str, **private: str) -> None:
    """`tip` is what an `update` there brings in, and each of `private` another ref of the feature's."""
    feature, git, clone = workspace.feature, workspace.repository.git, shlex.quote(clone_of(workspace))
    refs = {feature.ref(leaf): at for leaf, at in (private | {"target": tip}).items() if at}
    # The branch is for the agent's own git commands. Its features may differ in which version they go by.
    refs |= {f"refs/heads/{feature.target}": tip} if feature.clashed_with in ("", feature.target) else {}
    hash_name = "sha1" if len(tip) == 40 else "sha256"
    # Without a reflog, the move of the target is not taken for an agent's doing.
    settings = ("core.logAllRefUpdates=false", "core.hooksPath=/dev/null", "receive.shallowUpdate=true")
    other_end = (
        f"cd && {{ [ -f {clone}/.git/HEAD -a -d {clone}/.git/objects ]"
        f" || git init --quiet --initial-branch=woodlot-clone --object-format={hash_name} {clone} >&2; }}"
        f" && exec git {' '.join(f'-c {setting}' for setting in settings)} receive-pack {clone}"
    )
    flags = ["--quiet", "--no-verify", "--no-signed", "--follow-tags", "--recurse-submodules=no"]
    with locks.lock(
        workspace.fleet.home.repository(workspace.repository.git_dir) / f"{link.name}.lock", "pushing"
    ):
        git.set_ref(feature.ref(f"given/{tip}"), tip)
        link.git(git, other_end, "push", *flags, _REMOTE, *(f"+{at}:{ref}" for ref, at in refs.items()))


def fetch(link: Connection, workspace: Workspace, commit: str) -> None:
    """It names no ref here, so the host can move none."""
    git, ref = workspace.repository.git, workspace.feature.ref("fetched")
    if git.resolve(ref) == commit:
        return
    other_end = (
        f"cd && exec git -c uploadpack.allowAnySHA1InWant=true upload-pack {shlex.quote(clone_of(workspace))}"
    )
    flags = ["--quiet", "--no-tags", "--no-recurse-submodules", "--no-write-fetch-head", "--no-auto-gc"]
    link.git(git, other_end, "-c", "fetch.fsckObjects=true", "fetch", *flags, _REMOTE, commit)
    git.set_ref(ref, commit)
