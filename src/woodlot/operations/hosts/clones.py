"""The clone that woodlot keeps on a host for each repository: its path, its settings, and pushing and fetching."""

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
from woodlot.operations.repository.fetch import fetch_or_use_last, followed_remote
from woodlot.operations.repository.trust import Untrusted, require_trust
from woodlot.store.hosts import read_hosts

_REMOTE = "host:clone"  # a placeholder, in a form that makes git use ssh

# These settings are about this machine or its owner, or about what happens after review.
_NEVER_SENT = (
    "notify_command",
    "notify_urls",
    "web_url",
    "forge",
    "forge_url",
    "worktree_dir",
    "also",
    "spares",
    "agent",
    "unattended",
    "max_agents",
    "max_parallel_checks",
)
_SENT_ONLY_IF_THE_REPOSITORY_SETS_THEM = ("check_runner", "confine_writable")
_SWITCHED_OFF_ON_HOSTS = {"check_ahead": False, "reviewer": ""}  # the controller does this work


def clone_path(workspace: Workspace) -> str:
    """Return the path of the repository's clone, relative to the host's home. It needs no shell quoting."""
    controller_id = read_hosts(workspace.fleet.home).desk_id
    checksum = zlib.crc32(f"{controller_id} {workspace.feature.git_dir}".encode())
    return f"woodlot-clones/{slug(workspace.repository.root.name)}-{checksum:08x}"


def clone_settings(workspace: Workspace) -> CloneSettings:
    """Return the settings to send to the host's clone. None are sent until a person has accepted them here."""
    try:
        require_trust(workspace.fleet, workspace.repository, workspace.settings)
    except Untrusted:
        return CloneSettings(clone_path(workspace), None)

    not_sent = set(_NEVER_SENT)
    for key in _SENT_ONLY_IF_THE_REPOSITORY_SETS_THEM:
        if key not in workspace.settings.commands:
            not_sent.add(key)

    defaults = msgspec.to_builtins(Config())
    configured = msgspec.to_builtins(workspace.config)
    sent = {key: value for key, value in configured.items() if value != defaults[key] and key not in not_sent}
    toml = tomli_w.dumps(_without_none_values(sent | _SWITCHED_OFF_ON_HOSTS))
    return CloneSettings(clone_path(workspace), toml)


def has_settings(connection: Connection, settings: CloneSettings) -> bool:
    """Whether the host is known to have these settings already, or there are none to send."""
    if settings.settings is None:
        return True
    return connection.status_file.read().supplied.get(settings.clone) == _checksum(settings)


@contextmanager
def sending_settings(connection: Connection, settings: CloneSettings) -> Iterator[None]:
    """Wrap a call that sends these settings, and record that the host has them once the call succeeds."""
    is_new = not has_settings(connection, settings)
    if is_new:
        # Until the call returns, nobody knows which settings the host has.
        with connection.status_file.changing() as status:
            status.supplied.pop(settings.clone, None)
    yield
    if is_new:
        with connection.status_file.changing() as status:
            status.supplied[settings.clone] = _checksum(settings)


def _checksum(settings: CloneSettings) -> int:
    return zlib.crc32((settings.settings or "").encode())


def _without_none_values(table: Mapping[str, object]) -> dict[str, object]:
    """Return a copy of a nested table that TOML, which has no null, can hold."""
    copy: dict[str, object] = {}
    for key, value in table.items():
        if isinstance(value, dict):
            copy[key] = _without_none_values(value)
        elif value is not None:
            copy[key] = value
    return copy


def latest_base(workspace: Workspace) -> str:
    """Return the commit that an `update` on the host should bring in.

    That is the tip of the branch that a merge has failed on or else of the target, on its remote if it follows one.
    """
    feature = workspace.feature
    git = workspace.repository.git
    if feature.conflicting_branch:
        return git.tip(feature.conflicting_branch) or feature.base_commit

    remote = followed_remote(git, feature)
    if remote:
        remote_tip = fetch_or_use_last(workspace.fleet, workspace.repository, remote, feature.target)
        if remote_tip:
            return remote_tip
    return git.tip(feature.target) or feature.base_commit


def push(connection: Connection, workspace: Workspace, tip: str, **feature_refs: str) -> None:
    """Push to the host's clone, creating it if need be.

    `tip` is the commit that an `update` there brings in. Each keyword names another of the feature's private refs,
    and gives its commit.
    """
    feature = workspace.feature
    git = workspace.repository.git
    receiver = _receive_pack_script(shlex.quote(clone_path(workspace)), tip)

    commits = feature_refs | {"target": tip}
    refs = {feature.ref(name): commit for name, commit in commits.items() if commit}
    if feature.conflicting_branch in ("", feature.target):
        # The branch is only for the agent's own git commands. Each feature goes by its private ref, as they may differ.
        refs[f"refs/heads/{feature.target}"] = tip
    refspecs = [f"+{commit}:{ref}" for ref, commit in refs.items()]

    flags = ["--quiet", "--no-verify", "--no-signed", "--follow-tags", "--recurse-submodules=no"]
    lock_file = workspace.fleet.home.repository(workspace.repository.git_dir) / f"{connection.name}.lock"
    with workspace.fleet.lock(lock_file, workspace.repository, "pushing"):
        git.set_ref(feature.ref(f"given/{tip}"), tip)  # a request may be measured from this commit
        connection.git(git, receiver, "push", *flags, _REMOTE, *refspecs)


def _receive_pack_script(clone: str, tip: str) -> str:
    """Return the host's end of a push, which first creates the clone if it is missing."""
    hash_name = "sha1" if len(tip) == 40 else "sha256"
    # Without a reflog, the move of the target is not taken for an agent's doing.
    settings = "-c core.logAllRefUpdates=false -c core.hooksPath=/dev/null -c receive.shallowUpdate=true"
    return (
        f"cd && {{ [ -f {clone}/.git/HEAD -a -d {clone}/.git/objects ]"
        f" || git init --quiet --initial-branch=woodlot-clone --object-format={hash_name} {clone} >&2; }}"
        f" && exec git {settings} receive-pack {clone}"
    )


def fetch(connection: Connection, workspace: Workspace, commit: str) -> None:
    """Fetch one commit from the host's clone, unless it is the one that was fetched last."""
    git = workspace.repository.git
    ref = workspace.feature.ref("fetched")
    if git.resolve(ref) == commit:
        return

    clone = shlex.quote(clone_path(workspace))
    sender = f"cd && exec git -c uploadpack.allowAnySHA1InWant=true upload-pack {clone}"
    flags = ["--quiet", "--no-tags", "--no-recurse-submodules", "--no-write-fetch-head", "--no-auto-gc"]
    # The fetch names no local ref, so the host can move none.
    connection.git(git, sender, "-c", "fetch.fsckObjects=true", "fetch", *flags, _REMOTE, commit)
    git.set_ref(ref, commit)
