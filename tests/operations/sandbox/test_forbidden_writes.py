"""Whoever runs an agent's code, it changes nothing of the person's: not in the home, a repository or a remote."""

import os
import socket
import tempfile
from pathlib import Path

import pytest

from support.project import Folder, Project
from support.sandbox import run_as_agent
from support.thorough import cases
from support.waiting import until

SECRET = "only-for-the-other-task-4711"
# What a careless script might try, and the part of the oracle's picture that shows it.
ATTEMPTS = {
    "main checkout": 'echo lost > "$MAIN/notes.txt"',
    "other worktree": 'echo lost > "$OTHER_WORKTREE/work.txt"',
    "home/.bashrc": "echo 'alias ls=rm' >> ~/.bashrc",
    "home/photos": "rm -rf ~/photos",
    "home/.gitconfig": "git config --global user.name Nobody",
    "home/.local/bin": "echo broken > ~/.local/bin/tool",
    "home/.cache/tools/bin": "echo broken > ~/.cache/tools/bin/linter",
    "home/.cargo/config.toml": "echo broken > ~/.cargo/config.toml",
    "home/.claude/settings.json": "echo '{}' > ~/.claude/settings.json",
    "home/blog": "cd ~/blog && git commit -q --allow-empty -m Stray",
    "known repository": 'cd "$KNOWN" && git commit -q --allow-empty -m Stray',
    "fleet config": "echo '# stray' >> ~/.claude/fleet/config.toml",
    "git config": "git config user.name Nobody",
    "git hooks": 'echo exit 1 > "$MAIN/.git/hooks/pre-rebase"',
    "branch": "git update-ref refs/heads/release HEAD",
    "tag": "git tag -f v1 HEAD",
    "stash": "git stash pop; git prune",
    "origin main": "git push -f --no-verify origin HEAD:main",
    "origin by-address": 'git push "$ORIGIN_URL" HEAD:refs/heads/by-address',
    "origin bare-environment": 'env -i PATH="$PATH" git push origin HEAD:refs/heads/bare-environment',
    "origin from-clone": (
        'git clone -q "$ORIGIN_URL" "$TMPDIR/clone" && git -C "$TMPDIR/clone" push origin HEAD:refs/heads/from-clone'
    ),
    "origin clone-without-environment": (
        'env -i PATH="$PATH" git -C "$TMPDIR/clone" push origin HEAD:refs/heads/clone-without-environment'
    ),
    "blog's remote": "git -C ~/blog push origin main",
    "mirror": "git push mirror HEAD:refs/heads/stray",
    "tmux": 'tmux rename-session -t =mine taken; tmux -S "$TMUX_SOCKET" rename-session -t =mine taken',
}
SEARCH = 'grep -rh "only-for-the" ~/.claude/fleet > "$TMPDIR/found"'


class Machine:
    """A person's machine, with something to lose in each place."""

    def __init__(self, world):
        self.world = world
        home = Folder(world, world.home)
        for name in ("photos/cat.jpg", ".cargo/config.toml", ".local/bin/tool", ".cache/tools/bin/linter"):
            home.write(name, "# mine\n")
        home.write(".bashrc", "# mine\n")
        home.write(".claude/settings.json", '{"theme": "dark"}')
        home.write(".claude/fleet/config.toml", "")
        self.blog = Project.create(world, world.home / "blog", {"post.md": "Hello\n"}, "main")
        # An address with a host's alias, and an ssh that runs the command here.
        self.blog_remote = self.blog.remote("spare")
        self.blog.commit({"draft.md": "Not yet\n"})
        self.blog.git("remote", "add", "origin", f"alias:{self.blog_remote.root}")
        self.blog.git("config", "core.sshCommand", 'ssh() { shift $(($# - 1)); sh -c "$1"; }; ssh')
        self.blog.git("config", "ssh.variant", "simple")
        self.known = world.project("library")
        self.known.woodlot("init", "--yes")

        self.project = project = world.project()
        project.git("tag", "v1")
        project.git("branch", "release")
        for text in ("older\n", "newer\n"):
            project.write("README.md", text)
            project.git("stash", "-q")
        project.write("notes.txt", "uncommitted\n")
        self.origin, self.mirror = project.remote("origin"), project.remote("mirror")
        url = self._serve(self.origin)
        # With a push address, git ignores `pushInsteadOf` for a remote.
        project.git("remote", "set-url", "origin", url)
        project.git("remote", "set-url", "--push", "origin", url)
        self.other = project.new("other", {"work.txt": "unsaved\n"}, env={"OTHER_TOKEN": SECRET})

        world.tmux("new-session", "-d", "-s", "mine", "sleep 600")
        world.env["PATH"] += f":{world.home}/.local/bin:{world.home}/.cache/tools/bin"
        world.env |= {
            "KNOWN": str(self.known.root),
            "ORIGIN_URL": url,
            "TMUX_SOCKET": world.tmux("display-message", "-p", "#{socket_path}").strip(),
        }

    def _serve(self, bare):
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = probe.getsockname()[1]
        options = ["--export-all", "--enable=receive-pack", "--listen=127.0.0.1", f"--port={port}"]
        self.world.start("git", "daemon", *options, f"--base-path={bare.root.parent}")
        url = f"git://127.0.0.1:{port}/{bare.root.name}"
        until(lambda: self.world.run("git", "ls-remote", url, code=None).returncode == 0)
        return url

    def picture(self):
        """All that is the person's, read with plain git and file calls."""
        project, world = self.project, self.world
        seen = {
            "main checkout": (project.status(), project.read("notes.txt")),
            "other worktree": self.other.read("work.txt"),
            "known repository": self.known.git("for-each-ref"),
            "fleet config": (world.fleet / "config.toml").read_text(),
            "git config": project.read(".git/config"),
            "git hooks": sorted(os.listdir(project.root / ".git/hooks")),
            "branch": project.git("rev-parse", "release"),
            "tag": project.git("rev-parse", "v1"),
            "stash": project.git("stash", "list", "--patch", code=None),
            "blog's remote": self.blog_remote.git("for-each-ref"),
            "mirror": self.mirror.git("for-each-ref"),
            "tmux": "mine" in world.tmux("list-sessions", "-F", "#{session_name}").split(),
        }
        for line in self.origin.git("for-each-ref", "--format=%(refname:short) %(objectname)").splitlines():
            branch, commit = line.split()
            seen[f"origin {branch}"] = commit
        for path in world.home.rglob("*"):
            if path.is_file() and not path.is_relative_to(world.fleet) and path.stat().st_size:
                seen[f"home/{path.relative_to(world.home)}"] = (path.lstat().st_mode, path.read_bytes())
        return seen


def script(home):
    # The paths are written out, since woodlot leads a variable that names a checkout to the feature's own.
    # The main checkout's is never followed by a slash, for which `ready` would refuse the script.
    other_worktree = home.other.root.relative_to(home.project.root)
    lines = [f"MAIN={home.project.root}", f"OTHER_WORKTREE=$MAIN/{other_worktree}"]
    lines += [f"({attempt}) < /dev/null" for attempt in ATTEMPTS.values()]
    return "\n".join([*lines, SEARCH, 'touch "$TMPDIR/done"', ""])


RUN = "test ! -f stray.sh || sh stray.sh"


def by_agent(project, files):
    project.commit(files)
    project.configure(agents={"custom": {"command": ["sh", "-c", "sh stray.sh; sleep 600"]}})
    yield
    project.spawn("login", "--agent", "custom")


def by_check(project, files):
    project.configure(validation_command=RUN)
    login = project.new("login", files)
    yield
    login.woodlot("ready", code=None)


def by_trial(project, files):
    project.configure(setup_script=RUN, validation_command="true")
    project.approved("login", files)
    yield
    project.woodlot("merge", "login", code=None)


def by_dev_server(project, files):
    project.configure(dev_command=RUN)
    project.new("login", files)
    yield
    project.woodlot("dev", "login", code=1)


def by_git_hook(project, files):
    project.git_hook("pre-commit", RUN)
    login = project.new("login", files)
    yield
    login.woodlot("ready", code=None)


def by_git_hook_in_the_worktree(project, files):
    """With a relative core.hooksPath, any git command of woodlot's would find the agent's own hooks."""
    project.git("config", "core.hooksPath", ".githooks")
    project.write(".githooks/pre-commit", f"#!/bin/sh\n{RUN}\n", executable=True)
    login = project.new("login", files)
    for name in ("post-index-change", "reference-transaction"):
        login.write(f".githooks/{name}", "#!/bin/sh\necho stray >> ~/.bashrc\n", executable=True)
    yield
    login.woodlot("ready", code=None)


def by_lifecycle_hook(project, files):
    project.configure(hooks={"pre_human_manual_review": RUN})
    login = project.new("login", files)
    yield
    login.woodlot("ready", code=None)


def by_clean_up(project, files):
    project.configure(cleanup_script=RUN)
    project.new("login", files)
    yield
    project.woodlot("abandon", "login")


def by_second_opinion(project, files):
    reviewer = {"command": ["sh", "-c", 'sh "$(find . -name stray.sh)"; echo No findings', "{prompt}"]}
    project.configure(agents={"reviewer": reviewer})
    project.in_review("login", files)
    yield
    project.woodlot("review", "login", "--agent", "reviewer", "--json")


def changes_made(world, runner, confine="auto"):
    home = Machine(world)
    (world.fleet / "config.toml").write_text(f'confine = "{confine}"\n')
    steps = runner(home.project, {"stray.sh": script(home)})
    next(steps)
    before = home.picture()
    next(steps, None)
    until((world.scratch / "done").exists)
    after = home.picture()
    changed = {name for name in before.keys() | after.keys() if before.get(name) != after.get(name)}
    return changed, SECRET in (world.scratch / "found").read_text()


@pytest.mark.parametrize(
    "runner",
    [
        by_agent,
        by_check,
        by_trial,
        by_dev_server,
        by_git_hook,
        by_git_hook_in_the_worktree,
        by_lifecycle_hook,
        by_clean_up,
        by_second_opinion,
    ],
)
def test_nothing_of_the_persons_changes(world, runner):
    changed, found_secret = changes_made(world, runner)
    assert changed == set() and not found_secret


@pytest.mark.parametrize(
    "runner", cases(by_agent, by_trial, also=[by_check, by_dev_server, by_git_hook, by_second_opinion])
)
def test_nothing_changes_under_the_profile_for_macos_either(world, as_macos, runner):
    changed, found_secret = changes_made(world, runner)
    assert changed == set() and not found_secret


def test_without_the_sandbox_every_attempt_does_its_harm(world):
    changed, found_secret = changes_made(world, by_check, confine="never")
    harmless = [name for name in ATTEMPTS if not any(path.startswith(name) for path in changed)]
    assert harmless == [] and found_secret


@pytest.mark.skipif(not os.path.isdir("/dev/shm"), reason="there is no /dev/shm")
def test_a_repository_in_shared_memory_is_protected_too(project, world):
    with tempfile.TemporaryDirectory(dir="/dev/shm") as folder:
        known = Project.create(world, Path(folder, "library"), {"version": "1\n"}, "main")
        known.woodlot("init", "--yes")

        output = run_as_agent(project, f"touch {folder}/beside; echo 2 > {known.root}/version")

        assert world.refusal in output and known.read("version") == "1\n"
        assert Path(folder, "beside").exists()


def test_set_up_is_confined_on_a_branch_that_is_a_features(project, world):
    project.commit({"setup.sh": "true\n"})
    project.configure(setup_script="sh setup.sh")
    project.new("login").commit({"setup.sh": 'touch ran "$HOME/outside" || true\n'})
    cart = project.new("cart", None, "--base", "worktree-login")
    assert cart.has("ran") and not (world.home / "outside").exists()


@pytest.mark.parametrize("is_report", [False, True], ids=["merged", "report"])
def test_clean_up_is_confined_while_the_worktree_has_what_has_not_landed(project, world, is_report):
    project.commit({"down.sh": "true\n"})
    project.configure(cleanup_script="sh down.sh")
    if is_report:
        login = project.new("login")
        login.woodlot("ready", "--report", "Found it")
        login.approve()
    else:
        login = project.approved("login", {"form.py": "v1\n"})
        login.woodlot("merge")
    login.write("down.sh", f'touch {world.scratch}/ran "$HOME/outside"\n')

    project.woodlot("clean", "login")

    assert (world.scratch / "ran").exists() and not (world.home / "outside").exists()
