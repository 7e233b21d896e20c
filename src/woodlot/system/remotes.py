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


class Hosted(NamedTuple):
    host: str
    owner: str
    name: str

    def __str__(self) -> str:
        return "/".join(self)

    @classmethod
    def parse(cls, text: str) -> "Hosted":
        return cls(*text.split("/"))


def project_remote(git: Git) -> str | None:
    """The remote that is the project itself. In a fork, that is `upstream`."""
    remotes = git.text("remote").split()
    # As `gh repo set-default` records it.
    chosen = [
        name for name in remotes if len(remotes) > 1 and git.setting(f"remote.{name}.gh-resolved") == "base"
    ]
    return next((name for name in (*chosen, "upstream", "origin") if name in remotes), None)


def base_remote(git: Git) -> str:
    """Where pull requests go."""
    if remote := project_remote(git) or next(iter(git.text("remote").split()), None):
        return remote
    raise NotFound("this repository has no remote", hint="add one with `git remote add origin URL`")


def upstream_tips(git: Git, branch: str, started_from: str) -> list[str]:
    """A branch's counterparts, as last fetched: what it tracks, the project's, and a feature's own start."""
    rows = git.text(
        "for-each-ref",
        "--format=%(refname) %(objectname) %(upstream)",
        f"refs/heads/{branch}",
        "refs/remotes/",
    )
    refs = {name: rest for name, *rest in (row.split(" ") for row in rows.split("\n") if row)}
    tracked = refs.pop(f"refs/heads/{branch}", ["", ""])[1]
    if not refs:
        return []
    named = [f"refs/remotes/{started_from}"] * started_from.endswith(f"/{branch}")
    wanted = [tracked, f"refs/remotes/{project_remote(git)}/{branch}", *named]
    return list(dict.fromkeys(refs[name][0] for name in wanted if name in refs))


def push_remote(git: Git, branch: str) -> str:
    configured = git.setting(f"branch.{branch}.pushRemote") or git.setting("remote.pushDefault")
    return configured or ("origin" if "origin" in git.text("remote").split() else base_remote(git))


def hosted_at(git: Git, remote: str) -> Hosted:
    # As written and as rewritten by insteadOf: either may be the one that names the host.
    urls = [git.setting(f"remote.{remote}.url"), git.text("remote", "get-url", remote)]
    found = [
        match for url in urls if not url.startswith((".", "/", "file:")) and (match := _URL.fullmatch(url))
    ]
    if not found:
        raise BadInput(
            f"the remote {remote} is not on GitHub",
            hint='check `git remote -v`; for Gitea, set forge = "gitea"; without a forge, use `woodlot merge`',
        )
    host = found[0]["host"]
    if found[0]["scheme"] in (None, "ssh"):
        host = _behind_ssh_alias(host, git.env)
    return Hosted(host.lower().removeprefix("www.").removeprefix("ssh."), *found[0]["path"].split("/"))


def default_without_remote(git: Git) -> str:
    """OWNER/NAME, as `gh repo set-default` records one that no remote leads to."""
    chosen = (git.setting(f"remote.{name}.gh-resolved") for name in git.text("remote").split())
    return next(("/".join(one.split("/")[-2:]) for one in chosen if "/" in one), "")


def owner_and_name(git: Git, remote: str) -> tuple[str, str]:
    parts = re.split("[:/]", git.text("remote", "get-url", remote).rstrip("/").removesuffix(".git"))
    if len(parts) < 2:
        raise BadInput(f"the remote {remote} names no owner and repository", hint="check `git remote -v`")
    return parts[-2], parts[-1]


def web_address(git: Git, remote: str) -> str:
    """Of the server, which may lie under a path. For ssh it is a guess."""
    url = git.text("remote", "get-url", remote)
    if found := re.fullmatch(r"(?:git\+)?(https?://)(?:[^/]*@)?(.+?)/[^/]+/[^/]+/?", url):
        return found[1] + found[2]
    try:
        return f"https://{hosted_at(git, remote).host}"
    except BadInput:
        raise BadInput(
            f"the remote {remote} does not give the server's address",
            hint="set forge_url to that address, such as https://git.example.com",
        ) from None


def _behind_ssh_alias(host: str, env: Environment) -> str:
    with suppress(WoodlotError):
        settings = programs.run(["ssh", "-G", "--", host], cwd=Path("/"), env=env, timeout=5).out
        return next((line.split()[1] for line in settings.splitlines() if line.startswith("hostname ")), host)
    return host


def fetch_branch(git: Git, remote: str, branch: str) -> str | None:
    """The branch's tip there, now also at its remote-tracking ref. None if the remote has no such branch."""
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
    """Only if the remote's branch is still at `expected`, or with None still does not exist."""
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
