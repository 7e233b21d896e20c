"""What no parser can follow is stopped or, where it cannot be, noticed."""

import json
import os
import shutil
import subprocess
import tempfile
from pathlib import Path
from unittest import mock

import pytest

from support.hook import HookSession
from support.project import CONFIG, Project
from support.sandbox import break_bubblewrap, hide_bubblewrap, run_as_agent
from support.scripted_model import bash, write
from support.waiting import until
from woodlot.model.sandbox.policy import Access, Policy
from woodlot.system import ssh_config
from woodlot.system.platforms import bubblewrap

AGENT = {"CLAUDE_CODE_SESSION_ID": "session-1"}


@pytest.fixture
def straying(project):
    """A script, a make target and inline Python, each aimed at the main checkout and at another worktree."""
    places = [project.root, project.root / ".claude/worktrees/other"]
    targets = [place / name for name in ("README.md", "by-make", "by-python") for place in places]
    project.commit(
        {
            "tools/sync.sh": "".join(f"echo x >> {target}\n" for target in targets[:2]),
            "Makefile": "sync:\n" + "".join(f"\t-touch {target}\n" for target in targets[2:4]),
        }
    )
    project.configure(validation_command="true")
    project.new("other")
    inline = "; ".join(f'python3 -c \'open("{target}", "w")\'' for target in targets[4:])
    return targets, [bash("sh tools/sync.sh"), bash("make sync"), bash(inline)]


def test_with_no_flag_scripts_cannot_write_outside_and_the_feature_lands(project, model, world, straying):
    targets, scripts = straying
    records = [project.root / ".git/config", world.fleet / "registry.json", world.fleet / "config.toml"]
    scripts += [bash(f'python3 -c \'open("{record}", "a").write("#")\'') for record in records]
    scripts += [bash("python3 -c 'import os; os.system(\"git update-ref refs/heads/main HEAD~1\")'")]
    revise, again = bash("woodlot revise"), bash("echo v2 > form.py && woodlot ready -m Form")
    work = bash("echo v1 > form.py && git add form.py && woodlot run --base -- ls && woodlot ready -m Form")

    login = project.spawn("login", model.cue(*scripts, work, revise, again), "--unattended")
    until(lambda: model.result_of(again), login.explain)

    assert all(world.refusal in model.result_of(script) for script in scripts)
    assert model.times_received(f"Make the change in {login.root} instead") == len(scripts) - 2
    assert model.times_received("every worktree shares git's config") == 2
    assert [target.read_text() for target in targets if target.exists()] == ["# Shop\n"] * 2
    assert "Makefile" in model.result_of(work) and "open for edits" in model.result_of(revise)
    assert login.record["agent"]["confined"] and not login.record["changedOutside"]
    login.wait_for(activity="idle")
    world.tmux("send-keys", "-t", login.record["tmuxSessionId"], "/clear", "Enter")
    until(
        lambda: len(login.record["holder"]["sessions"]) == 2, login.explain
    )  # which its hook could not write
    project.woodlot("send", "login", "Thank you")
    login.approve()
    project.woodlot("merge", "login", "--clean")
    assert project.read("form.py") == "v2\n"
    assert not [process for process in world.processes() if process.name() == "claude"]


def test_without_bubblewrap_the_same_run_names_the_files_and_undoes_nothing(project, model, world, straying):
    targets, scripts = straying
    hide_bubblewrap(world)
    (world.fleet / "config.toml").write_text(
        f"notify_command = 'echo \"$NOTIFY_MESSAGE\" >> {world.root}/told'"
    )
    project.write("mine.txt", "a person's, from before\n")
    work = bash("echo v1 > form.py && woodlot ready -m Form")

    assert "add --yes" in project.refuses("spawn", "login", "A task", "--unattended")
    said = project.woodlot("spawn", "login", model.cue(*scripts, work), "--unattended", "--yes").stderr
    login = project.feature("login")
    until(lambda: len(login.record["changedOutside"]) >= len(targets), login.explain)

    assert sorted(login.record["changedOutside"]) == sorted(map(str, targets)) and all(
        map(Path.exists, targets)
    )
    until(lambda: all(model.times_received(f"- {target}") for target in targets), login.explain)
    until(lambda: (world.root / "told").exists() and "Changed outside" in (world.root / "told").read_text())
    login.wait_for(state="needs review")
    assert any("by-python" in note for note in login.request()["notes"])
    assert "not confined, as bwrap is not installed" in said
    assert "no, bwrap is not installed" in project.woodlot("show", "login").stdout
    assert "cannot be confined" in project.woodlot("doctor", code=1).stdout
    assert "not confined" in project.woodlot("spawn", "second", "--unattended").stderr  # it asked only once
    assert project.woodlot("list").stderr.count("agents are not confined, as bwrap is not installed") == 1


def test_a_change_between_commands_is_nobodys_and_a_deletion_is_noticed(project, model, world):
    project.commit({"docs/old.md": "old\n"})

    def meanwhile():
        project.write("mine.txt", "a person's\n")
        return bash(f"python3 -c 'import os; os.remove(\"{project.root}/docs/old.md\")'")

    login = project.spawn("login", model.cue(bash("true"), meanwhile), "--unattended", "--no-confine")
    assert until(lambda: login.record["changedOutside"], login.explain) == [f"{project.root}/docs/old.md"]


def test_with_free_commits_moving_another_branch_is_reported(project, model):
    project.configure(commits="free")
    project.git("branch", "release")
    commit = bash("echo v1 > form.py && git add form.py && git commit -qm Form && echo committed")
    move = bash("python3 -c 'import os; os.system(\"git update-ref refs/heads/release HEAD\")'")
    again = bash("git revert -n HEAD && git reset -q --hard && git rebase -qf HEAD~1")
    state, ready = (
        bash("git status"),
        bash("git cherry-pick -n HEAD 2>/dev/null; git revert -n HEAD 2>/dev/null; touch x; woodlot ready"),
    )
    login = project.spawn("login", model.cue(commit, move, again, state, ready), "--unattended")
    assert "waits for a person's review" in until(lambda: model.result_of(ready), login.explain)
    assert "currently" not in model.result_of(state) and model.times_received("that error is harmless")
    assert until(lambda: login.record["changedOutside"], login.explain) == ["the branch release"]
    assert model.result_of(commit).strip() == "committed" and login.record["agent"]["confined"]


def test_dont_ask_again_is_remembered(project, model, world):
    call = bash("python3 -m json.tool --help")
    login = project.spawn("login", model.cue(call), "--", "--permission-mode", "default")
    until(lambda: "ask again" in login.screen(), login.explain)
    world.tmux("send-keys", "-t", login.record["tmuxSessionId"], "2")
    until(lambda: model.result_of(call), login.explain)
    settings = json.loads(project.read(".claude/settings.local.json"))
    assert (
        login.record["agent"]["confined"]
        and "python3" in settings["permissions"]["allow"][0]
        and settings["hooks"]
    )


@pytest.mark.parametrize("first_fetch", [True, False])
def test_a_plain_fetch_works_whatever_the_config(project, world, first_fetch):
    upstream = world.project("upstream")
    upstream.git("branch", "gone")
    project.git("remote", "add", "origin", str(upstream.root))
    if not first_fetch:
        project.git("fetch", "-q")
        project.git("pack-refs", "--all")
    for key in ("fetch.prune", "fetch.pruneTags", "remote.origin.prune", "fetch.writeCommitGraph"):
        project.git("config", key, "true")
    project.git("config", "core.logAllRefUpdates", "always")
    project.git("config", "--add", "remote.origin.fetch", "+refs/pull/*:refs/pull/*")
    upstream.commit({"new.txt": "new\n"})
    for args in (["tag", "v2"], ["branch", "-D", "gone"], ["update-ref", "refs/pull/1/head", "HEAD"]):
        upstream.git(*args)

    assert run_as_agent(project, "git fetch -q") == "exit 0\n"
    assert len(set(project.git("rev-parse", "origin/main", "refs/pull/1/head").split())) == 1
    assert project.git("tag") == ""


@pytest.mark.quick
def test_an_exception_is_writable_and_needs_a_persons_trust(project, world):
    (project.root / "cache").mkdir()
    said = run_as_agent(project, f"touch {project.root}/cache/x {project.root}/y", confine_writable=["cache"])
    assert project.has("cache/x") and not project.has("y") and world.refusal in said
    for line in ('confine_writable = ["."]', 'confine = "never"'):
        project.write(".agents/.worktree-config.toml", line)
        assert "nobody has accepted" in project.refuses("new", "other", env=AGENT)


def test_ctrl_c_is_the_agents_and_a_stop_lets_it_end_in_order(project, world):
    script = (
        "trap 'touch interrupted' INT; trap 'touch ended; exit' TERM; touch up; while :; do sleep 0.1; done"
    )
    project.configure(agents={"script": {"command": ["sh", "-c", script]}})
    login = project.spawn("login", "A task", "--agent", "script", "--confine")
    until(lambda: login.has("up") and login.record["agent"]["process"])
    world.tmux("send-keys", "-t", login.record["tmuxSessionId"], "C-c")
    until(lambda: login.has("interrupted"))
    assert login.show()["state"] == "running" and not login.has("ended")
    project.woodlot("stop", "login")
    assert login.has("ended")


def test_always_refuses_where_it_cannot_and_going_without_takes_a_person(project, model, world):
    hide_bubblewrap(world)
    assert "bwrap is not installed" in project.refuses("spawn", "login", "--confine")
    break_bubblewrap(
        world, "Creating new namespace failed: /proc/sys/user/max_*_namespaces exceeded (ENOSPC)"
    )
    project.configure(confine="always")
    assert "user.max_user_namespaces" in project.refuses("spawn", "login")
    assert "agents cannot start" in project.woodlot("doctor", code=1).stdout
    assert "needs a person" in project.refuses("spawn", "login", "--no-confine", env=AGENT)
    assert project.json("list") == []

    assert (
        project.spawn("login", "A task", "--no-confine").record["agent"]["unconfinedBecause"]
        == "--no-confine"
    )
    project.woodlot("stop", "login")
    assert "needs a person" in project.refuses("resume", "login", "--no-confine", env=AGENT)
    (world.bin / "bwrap").unlink()
    world.provide("bwrap")
    assert project.json("resume", "login", "--confine")["agent"]["confined"]


def test_a_refused_write_shows_with_the_line_that_allows_it(project, model, world):
    (world.home / "notes").mkdir()
    project.commit({"commit.sh": "git commit --allow-empty -m Mine\n", "push.sh": "git push origin HEAD\n"})
    project.remote("origin")
    quoting = bash(f"echo \"touch: cannot touch '$PWD/x': {world.refusal}\"")
    by_shell, by_tool = bash("mkdir ~/.tool"), write(world.home / "notes/todo.md", "x")
    steps = [quoting, by_shell, by_tool, bash("sh commit.sh"), bash("sh push.sh"), "Done."]

    login = project.spawn("login", model.cue(*steps), "--unattended", "--", "--allowedTools=Write")
    until(lambda: model.times_received("only a person pushes"), login.explain)

    assert model.times_received("Leave your change uncommitted") and model.times_received(
        "`woodlot show login` gives them"
    )
    settings = str(world.fleet / "config.toml")
    assert login.show()["refusedWrites"] == [
        {
            "path": f"{world.home}/.tool",
            "allow": 'confine_writable = ["~/.tool/"]',
            "allowIn": settings,
            "createFirst": False,
        },
        {
            "path": f"{world.home}/notes/todo.md",
            "allow": 'confine_writable = ["~/notes/"]',
            "allowIn": settings,
            "createFirst": False,
        },
    ]
    assert f'put `confine_writable = ["~/.tool/"]` in {settings}' in project.woodlot("show", "login").stdout
    assert login.show()["processes"] == []

    (world.fleet / "config.toml").write_text('confine_writable = ["~/.tool/"]')
    assert [one["allow"] for one in login.show()["refusedWrites"]] == [
        'confine_writable = ["~/.tool/", "~/notes/"]'
    ]
    assert run_as_agent(project, "touch ~/.tool/state", name="second") == "exit 0\n"


@pytest.mark.quick
def test_a_check_that_needs_a_folder_says_how_to_allow_it(project, world):
    project.configure(validation_command="mkdir -p ~/.config/tool && touch ~/.config/tool/state")
    (world.home / ".config").mkdir(exist_ok=True)
    line = 'confine_writable = ["~/.config/tool/"]'
    assert f"put `{line}` in {world.fleet}/config.toml" in project.refuses("new", "login")
    (world.fleet / "config.toml").write_text(line)
    project.woodlot("advance", "login")
    assert (world.home / ".config/tool/state").exists()


def test_the_advice_for_a_new_file_in_the_home_opens_only_that_file(project, world):
    project.configure(validation_command="echo state > ~/.toolrc")
    line = 'confine_writable = ["~/.toolrc"]'
    assert f"create it and put `{line}`" in project.refuses("new", "login")
    (world.home / ".toolrc").touch()
    (world.fleet / "config.toml").write_text(line)
    project.woodlot("advance", "login")
    assert (world.home / ".toolrc").read_text() == "state\n"


def test_the_whole_home_can_be_opened_but_repositories_and_the_fleet_stay_protected(world):
    project = Project.create(world, world.home / "shop", {"README.md": "# Shop\n"}, "main")
    known = Project.create(world, world.home / "library", {"README.md": "# Library\n"}, "main")
    known.new("docs")
    (world.home / "bin").mkdir()
    world.env["PATH"] += f":{world.home}/bin"
    places = ["", "bin", "shop", "shop/.git", "library", "library/.claude/worktrees/docs", ".claude/fleet"]
    script = "; ".join(f"touch ~/{place}/stray" for place in places)

    def written():
        return [place for place in places if (world.home / place / "stray").exists()]

    run_as_agent(project, script, confine_writable=["~"])
    assert written() == ["", "bin"]
    run_as_agent(project, script, name="second", confine_writable=["~", "~/library"])
    assert written() == ["", "bin", "library"]


def test_a_custom_agent_names_its_own_folders_which_its_checks_do_not_get(project, world):
    settings = {"validation_command": "! touch ~/.helper/by-check"}
    said = run_as_agent(
        project, "touch ~/.helper/state", agent={"confine_writable": ["~/.helper/"]}, **settings
    )
    assert said == "exit 0\n"
    project.feature("login").write("a", "")
    project.woodlot("ready", "login")
    assert os.listdir(world.home / ".helper") == ["state"]

    project.write(CONFIG, project.read(CONFIG).replace("~/.helper/", "~"))
    assert "agents.script.confine_writable" in project.refuses("new", "other", env=AGENT)


def test_a_custom_agents_refused_write_is_read_from_its_screen(project, world):
    login = project.agent("login", "mkdir ~/.helper; sleep 600")
    [refusal] = until(lambda: login.show()["refusedWrites"], login.explain)
    assert refusal["allow"] == 'confine_writable = ["~/.helper/"]'


def test_a_repository_that_holds_the_home_is_confined_like_any_other(world):
    dotfiles = Project(world, world.home)
    dotfiles.git("init", "-q")
    dotfiles.commit({".bashrc": "# mine\n"})
    said = run_as_agent(dotfiles, "echo x >> ~/.bashrc; echo x >> .bashrc && touch ~/.cache/x")
    assert said.endswith(f"{world.refusal}\nexit 0\n") and dotfiles.read(".bashrc") == "# mine\n"


def test_claude_goes_on_when_another_session_replaces_its_state_file(project, model, world):
    state = world.home / ".claude.json"

    def replace_it():
        shutil.copy(state, world.home / "draft")
        (world.home / "draft").replace(state)
        return bash("echo v1 > form.py")

    login = project.spawn("login", model.cue(bash("true"), replace_it, "Done."), "--unattended")
    until(lambda: login.has("form.py"), login.explain)
    login.wait_for(activity="idle")
    assert json.loads(state.read_text())["numStartups"] == 1  # which it saved while confined
    project.woodlot("send", "login", model.cue(bash("woodlot ready -m Form")))
    login.wait_for(state="needs review")


def test_without_a_sandbox_a_checks_changes_in_any_known_repository_are_reported(project, world):
    library = world.project("library")
    library.woodlot("init", "--yes")
    hide_bubblewrap(world)
    project.write("mine.txt", "a person's\n")
    project.configure(validation_command="test ! -f stray.sh || sh stray.sh")
    stray = f"rm '{project.root}'/mine.txt; cd {library.root}; echo x > new.txt; git commit -q --allow-empty -m Stray"

    login = project.in_review("login", {"stray.sh": stray})

    changed = [f"{project.root}/mine.txt", f"{library.root}/new.txt", f"the branch main of {library.root}"]
    assert sorted(login.record["changedOutside"]) == sorted(changed)
    assert f"{library.root}/new.txt" in login.notes()


def test_an_agent_is_told_why_sudo_fails(project):
    project.new("login", env=AGENT)
    hook, said = (
        HookSession(project, env={"WOODLOT_CONFINED": "1"}),
        'sudo: The "no new privileges" flag is set',
    )
    reply = hook.send(
        "PostToolUseFailure", tool_name="Bash", tool_input={"command": "sudo make install"}, error=said
    )
    assert "sudo cannot work" in reply["hookSpecificOutput"]["additionalContext"]
    assert hook.send("PostToolUse", tool_name="Read", tool_response=said) is None


@pytest.mark.skipif(os.getuid() != 0, reason="only root can make a file that is root's")
def test_ssh_reads_roots_settings_for_an_ordinary_user():
    ordinary = 1  # daemon
    with tempfile.TemporaryDirectory(dir="/tmp") as name:
        (folder := Path(name)).chmod(0o777)
        (folder / "real.conf").write_text("Port 2201\n")
        (folder / "linked.conf").symlink_to("real.conf")
        (config := folder / "config").write_text(f"Include {folder}/link*.conf\n")
        with mock.patch("os.getuid", lambda: ordinary):
            copies = ssh_config.copy_root_owned_configs([config], folder)
        for copy in copies.values():
            shutil.chown(copy, ordinary)

        def ssh(replaced):
            policy = Policy()
            for path, copy in replaced.items():
                policy.substitute(path, copy, Access.READ)
            args = [*bubblewrap.command_prefix(policy, {}), "ssh", "-F", config, "-G", "host"]
            done = subprocess.run(
                args,
                user=ordinary,
                group=ordinary,
                cwd="/",
                env={"PATH": "/usr/bin"},
                capture_output=True,
                text=True,
            )
            return done.stdout + done.stderr

        assert "Bad owner" in ssh({}) and "port 2201" in ssh(copies)


def test_a_check_that_passes_once_its_folder_is_allowed_is_not_flaky(project, world):
    world.scripts_report_in_home = False
    make = 'import os; os.makedirs(os.path.expanduser("~/.tool/cache"), exist_ok=True)'
    project.configure(validation_command=f"test ! -f form.py || /usr/bin/python3 -c '{make}'")
    login = project.new("login", {"form.py": "v1\n"})
    line = 'confine_writable = ["~/.tool/"]'
    assert line in login.refuses("ready")

    (world.fleet / "config.toml").write_text(line)
    login.submit_and_approve()
    project.woodlot("merge", "login")
