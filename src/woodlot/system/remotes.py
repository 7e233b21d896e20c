"""A repository's remotes: which is the project's, which is the user's, and where each is hosted."""

import re
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from woodlot.model.errors import BadInput, External, NotFound, WoodlotError
from woodlot.system import programs
from woodlot.system.environment import Environment
from woodlot.system.git import Git

_URL = re.compile(
    r"(?:(?:git\+)?(?P<scheme>\w+)://)?(?:[^@/]+@)?(?P<host>[^:/]+)(?::\d+)?[:/](?P<path>[^/]+/[^/]+?)(?:\.git)?/?"
)
_NETWORK_TIMEOUT = 300


class ForgeRepository(NamedTuple):
    """The address of a repository on a forge. As text, it is HOST/OWNER/NAME."""

    host: str
    owner: str
    name: str

    def __str__(self) -> str:
        return "/".join(self)

    @classmethod
    def parse(cls, text: str) -> "ForgeRepository":
        return cls(*text.split("/"))


def project_remote(git: Git) -> str | None:
    """Return the remote that is the project itself, which in a fork is `upstream`. None if none is recognised."""
    remotes = git.text("remote").split()
    chosen = []
    if len(remotes) > 1:
        # `gh repo set-default` records the user's choice in this setting.
        chosen = [name for name in remotes if git.setting(f"remote.{name}.gh-resolved") == "base"]

    for name in (*chosen, "upstream", "origin"):
        if name in remotes:
            return name
    return None


def base_remote(git: Git) -> str:
    """Return the remote that pull requests go to: the project's, or else the first."""
    remote = project_remote(git)
    if remote:
        return remote
    remotes = git.text("remote").split()
    if not remotes:
        raise NotFound("this repository has no remote", hint="add one with `git remote add origin URL`")
    return remotes[0]


def upstream_tips(git: Git, branch: str, started_from: str) -> list[str]:
    """Return the commits of a branch's remote counterparts, as last fetched.

    These are the branch that it tracks, the project remote's branch of that name, and `started_from` if that is a
    remote's branch of that name.
    """
    local_ref = f"refs/heads/{branch}"
    listing = git.text(
        "for-each-ref", "--format=%(refname) %(objectname) %(upstream)", local_ref, "refs/remotes/"
    )
    tracked = ""
    tips = {}
    for row in filter(None, listing.split("\n")):
        ref, commit, upstream = row.split(" ", 2)
        if ref == local_ref:
            tracked = upstream
        else:
            tips[ref] = commit
    if not tips:
        return []

    counterparts = [tracked, f"refs/remotes/{project_remote(git)}/{branch}"]
    if started_from.endswith(f"/{branch}"):
        counterparts.append(f"refs/remotes/{started_from}")
    return list(dict.fromkeys(tips[ref] for ref in counterparts if ref in tips))


def push_remote(git: Git, branch: str) -> str:
    """Return the remote to push a branch to: the configured one, or else `origin`, or else the base remote."""
    configured = git.setting(f"branch.{branch}.pushRemote") or git.setting("remote.pushDefault")
    if configured:
        return configured
    if "origin" in git.text("remote").split():
        return "origin"
    return base_remote(git)


def forge_repository_of(git: Git, remote: str) -> ForgeRepository:
    """Return the host, owner and name in a remote's URL. Raise BadInput if it has no such URL."""
    # As written and as rewritten by insteadOf: either may be the one that names the host.
    urls = [git.setting(f"remote.{remote}.url"), git.text("remote", "get-url", remote)]
    for url in urls:
        match = _URL.fullmatch(url)
        if not match or url.startswith((".", "/", "file:")):
            continue
        host = match["host"]
        if match["scheme"] in (None, "ssh"):
            host = _resolve_ssh_alias(host, git.env)
        host = host.lower().removeprefix("www.").removeprefix("ssh.")
        owner, name = match["path"].split("/")
        return ForgeRepository(host, owner, name)

    raise BadInput(
        f"the remote {remote} is not on GitHub",
        hint='check `git remote -v`; for Gitea, set forge = "gitea"; without a forge, use `woodlot merge`',
    )


def default_without_remote(git: Git) -> str:
    """Return the OWNER/NAME that `gh repo set-default` chose, if no remote leads to it. Otherwise return ""."""
    for remote in git.text("remote").split():
        chosen = git.setting(f"remote.{remote}.gh-resolved")
        if "/" in chosen:
            return "/".join(chosen.split("/")[-2:])
    return ""


def owner_and_name(git: Git, remote: str) -> tuple[str, str]:
    """Return the last two parts of a remote's URL, which name the repository's owner and the repository."""
    url = git.text("remote", "get-url", remote)
    parts = re.split("[:/]", url.rstrip("/").removesuffix(".git"))
    if len(parts) < 2:
        raise BadInput(f"the remote {remote} names no owner and repository", hint="check `git remote -v`")
    return parts[-2], parts[-1]


def web_address(git: Git, remote: str) -> str:
    """Return the web address of a remote's server, which may include a path. For an ssh remote it is a guess."""
    url = git.text("remote", "get-url", remote)
    match = re.fullmatch(r"(?:git\+)?(?P<scheme>https?://)(?:[^/]*@)?(?P<server>.+?)/[^/]+/[^/]+/?", url)
    if match:
        return match["scheme"] + match["server"]
    try:
        return f"https://{forge_repository_of(git, remote).host}"
    except BadInput:
        raise BadInput(
            f"the remote {remote} does not give the server's address",
            hint="set forge_url to that address, such as https://git.example.com",
        ) from None


def _resolve_ssh_alias(host: str, env: Environment) -> str:
    """Return the real host name that the user's ssh config gives for `host`, or else `host` itself."""
    with suppress(WoodlotError):
        settings = programs.run(["ssh", "-G", "--", host], cwd=Path("/"), env=env, timeout=5).out
        for line in settings.splitlines():
            if line.startswith("hostname "):
                return line.split()[1]
    return host


def fetch_branch(git: Git, remote: str, branch: str) -> str | None:
    """Fetch a branch into its remote-tracking ref, and return its tip. None if the remote has no such branch."""
    tracking = f"refs/remotes/{remote}/{branch}"
    flags = ["--quiet", "--no-tags", "--no-write-fetch-head", "--no-auto-gc", "--no-recurse-submodules"]
    args = ["fetch", *flags, "--", remote, f"+refs/heads/{branch}:{tracking}"]
    result = git.with_env(LC_ALL="C").run(*args, accept=programs.ANY_EXIT, timeout=_NETWORK_TIMEOUT)
    if "couldn't find remote ref" in result.err:
        return None
    if result.code != 0:
        raise External(
            f"git could not fetch from {remote}", output=result.err, hint="fix that, then try again"
        )
    return git.resolve(tracking)


def push(git: Git, remote: str, commit: str, branch: str, *, expected: str | None) -> None:
    """Push `commit` to a remote's branch, provided that the branch is still at `expected`.

    If `expected` is None, the branch must not exist there yet.
    """
    lease = f"--force-with-lease=refs/heads/{branch}:{expected or ''}"
    args = [
        "push",
        "--no-verify",  # the caller runs the hook, in a sandbox
        "--no-follow-tags",
        "--recurse-submodules=no",  # the caller checks them, in every copy and not only in this checkout's
        lease,
        "--",
        remote,
        f"{commit}:refs/heads/{branch}",
    ]
    result = git.run(*args, accept=programs.ANY_EXIT, timeout=_NETWORK_TIMEOUT)
    if result.code != 0:
        raise External(
            f"git could not push to {remote}",
            output=result.out + result.err,
            hint="fix that, then try again",
        )
