"""`run --base`: did this fail before my change?"""

import os
import shlex
import time

AGENT = {"CLAUDE_CODE_SESSION_ID": "session-1"}


def test_the_command_sees_the_base_set_up_once_and_leaves_no_trace(project, world):
    project.commit({"form.py": "old\n", ".gitignore": "installed\n.env\n", ".worktreeinclude": ".env\n"})
    project.write(".env", "KEY=1\n")
    project.configure(
        setup_script=f"echo yes > installed; echo made > lock.txt; echo >> {world.root}/set-ups"
    )
    login = project.new("login", {"form.py": "new\n"}, env=AGENT)
    project.commit({"form.py": "later\n"})
    refs, status = project.git("for-each-ref"), login.status()

    def at_base(script, code=0):
        return world.run(
            "woodlot", "run", "--base", "--", "sh", "-c", script, cwd=login.root, env=AGENT, code=code
        ).stdout

    assert (
        at_base("cat form.py installed .env; echo x > form.py; touch stray; exit 3", 3) == "old\nyes\nKEY=1\n"
    )
    assert at_base("cat form.py lock.txt; test ! -e stray") == "old\nmade\n"
    assert (world.root / "set-ups").read_text() == "\n\n"  # the worktree's, and the base's
    assert at_base("echo $PORT").strip() != str(login.record["ports"]["server"])
    assert "needs a person" in at_base("woodlot abandon login 2>&1", 1)
    at_base("git push origin HEAD:refs/heads/x", 128)
    assert (project.git("for-each-ref"), login.status(), login.read("form.py")) == (refs, status, "new\n")

    project.woodlot("abandon", "login")
    assert not list(world.scratch.glob("woodlot-base-*"))


def test_it_works_where_only_the_temporary_folder_can_be_written_and_follows_an_update(project, world):
    library = world.project("library", {"lib.py": "shared\n"})
    project.git("submodule", "add", str(library.root), "lib")
    project.commit({"form.py": "old\n"})
    project.new("login", env=AGENT)
    sandbox = ["bwrap", "--dev-bind", "/", "/", "--ro-bind", world.root, world.root]
    look = shlex.split("woodlot run login --base -- cat form.py lib/lib.py")

    assert world.run(*sandbox, *look, env=AGENT).stdout == "old\nshared\n"
    project.commit({"form.py": "later\n"})
    project.woodlot("update", "login")
    assert world.run(*sandbox, *look, env=AGENT).stdout == "later\nshared\n"


def test_a_set_up_that_fails_there_is_said_and_tried_again(project, world):
    project.configure(setup_script=f"test ! -e {world.root}/broken || {{ echo no network; exit 1; }}")
    project.new("login")
    (world.root / "broken").touch()
    assert "no network" in project.refuses("run", "login", "--base", "--", "true")
    (world.root / "broken").unlink()
    project.woodlot("run", "login", "--base", "--", "true")


def test_a_base_that_the_system_may_have_thinned_out_is_set_up_again(project, world):
    project.commit({".gitignore": "installed\n"})
    project.configure(setup_script="echo yes > installed")
    login = project.new("login")
    login.woodlot("run", "--base", "--", "rm", "installed")

    [stamp] = world.scratch.glob("woodlot-base-*/.set-up")
    three_days_ago = time.time() - 3 * 86400
    os.utime(stamp, (three_days_ago, three_days_ago))
    assert login.woodlot("run", "--base", "--", "cat", "installed").stdout == "yes\n"
