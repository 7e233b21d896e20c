"""An agent starts while its worktree is set up."""

import pytest

from support.scripted_model import bash, write
from support.waiting import until
from woodlot.hook.shell.reading import only_reads

WAIT = "until test -e ~/go; do sleep 0.1; done"


def test_it_reads_at_once_and_its_edit_waits_for_the_baseline(project, model, world):
    project.commit({".gitignore": "*.local\n", ".worktreeinclude": "env.local\n"})
    project.write("env.local", "the copied secret")
    project.configure(setup_script=f"{WAIT}; touch by-set-up", validation_command="ls >>~/seen-by-checks")
    look, edit = (
        bash("cat env.local | head -1"),
        write(project.root / ".claude/worktrees/login/form.py", "v1\n"),
    )
    asked = []
    login = project.spawn(
        "login", model.cue(look, lambda: asked.append(1) or edit, bash("woodlot ready")), "--unattended"
    )

    until(
        lambda: (
            asked and any("woodlot-hook.py" in " ".join(words) for words in world.command_lines().values())
        ),
        login.explain,
    )
    assert "the copied secret" in model.result_of(look)
    assert login.phase == "created" and not login.has("form.py")
    (world.home / "go").touch()
    login.wait_for(state="needs review")
    assert login.shown_files() == ["form.py"]
    assert (world.home / "seen-by-checks").read_text().split().count("form.py") == 1  # not by the baseline


def test_a_failed_step_denies_the_call_and_the_agent_goes_on_once_a_person_has_answered(project, model):
    project.configure(validation_command="echo the old failure; false")
    first, second = bash("touch first"), bash("touch second")
    login = project.spawn("login", model.cue(first, "Waiting.", second), "--unattended")
    until(lambda: model.result_of(first), login.explain)
    assert "the baseline" in model.result_of(first) and "could not be set up" in model.result_of(first)
    login.wait_for(state="baseline failed")
    project.woodlot("advance", "login", "--anyway")
    until(lambda: login.has("second") and model.times_received("the old failure"), login.explain)
    assert not login.has("first")


def test_a_call_is_denied_in_words_before_the_hook_would_time_out_and_stop_ends_set_up(project, model, world):
    project.configure(setup_script="sleep 301")
    edit = bash("touch early")
    login = project.spawn("login", model.cue(edit), "--unattended", env={"WOODLOT_SET_UP_WAIT": "1"})
    assert "still being set up" in until(lambda: model.result_of(edit), login.explain) and not login.has(
        "early"
    )
    project.woodlot("stop", "login")
    until(lambda: not world.running("sleep", "301"))


def test_after_checks_keeps_the_plain_order(project, model, world):
    project.configure(setup_script=f"touch ~/began; {WAIT}", start="after_checks")
    login = project.spawn("login", model.cue("Hello."))
    until((world.home / "began").exists)
    assert login.record["agent"]["process"] is None
    (world.home / "go").touch()
    until(lambda: model.turns, login.explain)


@pytest.mark.parametrize(
    "command",
    [
        "ls -la src && cat 'a b' | grep -n \"x y\" | sort -u | uniq -c | head -5",
        "cd src; rg -n foo --glob '*.py' 2>/dev/null || true",
        "find . -name '*.py' -type f 2>&1 | wc -l",
        "git -C . --no-pager log --oneline -5; git status --short; git branch -a",
        "sed -n '1,40p' README.md  # the start",
    ],
)
@pytest.mark.quick
def test_plainly_reading(command):
    assert only_reads(command)


@pytest.mark.parametrize(
    "command",
    [
        *(
            "echo x > a",
            "cat a >> b",
            "ls | tee a",
            "cat <<E >a\nx\nE",
            "ls &>a",
            "ls >&a",
            "ls; touch a",
            "ls && (rm a)",
        ),
        *(
            "echo $(touch a)",
            'echo "`touch a`"',
            "cat <(touch a)",
            "A=1 ls",
            "$X a",
            "./cat a",
            "find . $X",
            "ls '",
        ),
        *(
            "find . -delete",
            "find . '-exec' rm {} +",
            "find . -{delete,print}",
            "sort -ro a b",
            "uniq a b",
            "fd -x rm",
        ),
        *(
            "sed -i s/a/b/ a",
            "sed -n 'w a' b",
            "sed -n 1p -i a",
            "rg --pre=sh a",
            "tree -o a",
            "xargs rm",
            "npm test",
        ),
        *(
            "git commit",
            "git branch new",
            "git diff --output=a",
            "git -c a=b log",
            "woodlot ready",
            "python -V",
        ),
    ],
)
@pytest.mark.quick
def test_not_plainly_reading(command):
    assert not only_reads(command)
