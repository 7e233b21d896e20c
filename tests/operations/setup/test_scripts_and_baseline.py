"""Set-up, the baseline, hooks, and what happens when they fail."""

import json
import tomllib

import psutil
import pytest

from support.waiting import until

PHASES = ["created", "initialized", "validated", "implementing", "human-manual-review", "merged", "cleaned"]


@pytest.mark.quick
def test_hooks_and_scripts_run_in_order_with_their_variables(project, world):
    log = world.root / "order"

    def noting(word):
        variables = "$WORKTREE_PATH|$WORKTREE_BRANCH|$REPO_ROOT|$BASE_BRANCH|$VALIDATION_PASSED|$MERGE_TARGET"
        return f'echo "{word}|$PWD|{variables}" >> {log}'

    hooks = {f"{when}_{phase}": noting(f"{when}_{phase}") for phase in PHASES for when in ("pre", "post")}
    scripts = {key: noting(key) for key in ("setup_script", "validation_command", "cleanup_script")}
    project.configure(hooks=hooks, **scripts)
    login = project.approved("login", {"form.py": "v1\n"})
    project.woodlot("merge", "login", "--clean")

    rows = [line.split("|") for line in log.read_text().splitlines()]
    during = {"initialized": ["setup_script"], "cleaned": ["cleanup_script"]}
    during["validated"] = during["human-manual-review"] = ["validation_command"]
    trial = during["merged"] = ["setup_script", "validation_command", "cleanup_script"]
    expected = [
        word for phase in PHASES for word in (f"pre_{phase}", *during.get(phase, []), f"post_{phase}")
    ]
    # post_merged has a fresh checkout of its own.
    at = expected.index("post_merged")
    expected[at : at + 1] = ["setup_script", "post_merged", "cleanup_script"]
    assert [row[0] for row in rows] == expected
    [(folder, path)] = {(row[1], row[2]) for row in rows[at : at + 3]}
    assert folder == path != str(login.root)
    assert rows[at + 1][3:] == ["worktree-login", str(project.root), "main", "true", "main"]
    del rows[at : at + 3]

    first = expected.index("pre_merged") + 1
    [(folder, path)] = {(row[1], row[2]) for row in rows[first : first + len(trial)]}
    assert folder == path != str(login.root) and rows[first + 1][-1] == "main"
    del rows[first : first + len(trial)]
    for index, (word, folder, *fixed, passed, target) in enumerate(rows):
        assert folder == str(project.root if word in ("pre_created", "post_cleaned") else login.root)
        assert fixed == [str(login.root), "worktree-login", str(project.root), "main"]
        assert passed == ("true" if index >= expected.index("post_validated") else "")
        assert target == ("main" if word.endswith("_merged") else "")


def test_a_failing_pre_hook_stops_the_transition_and_a_failing_post_hook_warns(project):
    project.configure(hooks={"pre_merged": "echo not today; false", "post_human_manual_review": "false"})
    login = project.new("login", {"form.py": "v1\n"})
    assert "warning: the post_human-manual-review hook" in login.woodlot("ready").stderr
    login.approve()
    assert "not today" in login.refuses("merge")
    assert login.show()["state"] == "approved"


def test_a_create_that_fails_leaves_nothing(project, world):
    project.configure(hooks={"pre_created": "false"})
    assert "pre_created" in project.refuses("new", "login")
    assert project.branches() == ["main"] and world.registry()["features"] == {}
    assert not project.has(".claude/worktrees/login") and not (world.fleet / "events.jsonl").exists()


@pytest.mark.quick
def test_a_failed_set_up_blocks_until_it_is_retried(project, world):
    project.configure(setup_script=f"seq 100; test -f {world.root}/fixed")
    error = project.refuses("new", "login")
    assert "| 100" in error and "| 1\n" not in error and "woodlot advance login --anyway" in error
    login = project.feature("login")
    assert (login.phase, login.record["status"], world.events()[-1]["event"]) == (
        "created",
        "blocked",
        "needs_input",
    )
    assert "\n1\n2\n" in (login.folder / "log").read_text()
    login.refuses("advance")

    (world.root / "fixed").touch()
    login.woodlot("advance")
    assert (login.phase, login.record["status"]) == ("implementing", "active")


@pytest.mark.quick
def test_a_failed_baseline_is_recorded_and_can_be_passed(project):
    project.configure(validation_command="test -f fix.py || { echo '2 failed, 5 passed in 1.0s'; false; }")
    project.refuses("new", "login")
    login = project.feature("login")
    status = tomllib.loads(login.read("worktree-status.toml"))
    assert (status["validation_passed"], status["validation_summary"]) == (False, "2 tests failed, 5 passed")

    login.woodlot("advance", "--anyway")
    login.write("fix.py", "x\n")
    login.woodlot("ready")

    assert "--anyway" in login.request()["notes"][0] and login.record["validationPassed"] is False


@pytest.mark.parametrize(
    ("answer", "end", "code"), [("g", "active", 0), ("a", "abandoned", 1), ("l", "blocked", 1)]
)
def test_at_a_terminal_the_person_is_asked(project, world, answer, end, code):
    project.configure(setup_script="false")
    terminal = world.terminal("woodlot new login", project.root)
    terminal.shows("[r]etry, [g]o on, [a]bandon")
    terminal.answer("r")
    terminal.shows("What now?", times=2)
    terminal.answer(answer)
    terminal.shows(f"[exit {code}]")
    assert project.feature("login").record["status"] == end


def test_a_terminal_shows_a_scripts_latest_line(project, world):
    project.configure(setup_script="echo $((6 * 7)) packages; sleep 300")
    terminal = world.terminal("woodlot new login", project.root)
    terminal.shows("42 packages")
    terminal.press("C-c")
    terminal.shows("[exit 130]")


@pytest.mark.parametrize("script", ["scripts/setup.sh", "./setup --fast", "bash scripts/setup.sh"])
def test_a_missing_script_warns_and_is_skipped(project, script):
    project.configure(setup_script=script)
    assert "warning: set-up was skipped" in project.woodlot("new", "login").stderr
    assert project.feature("login").phase == "implementing"


def test_a_missing_program_is_a_failure(project):
    project.configure(validation_command="no-such-runner tests/all")
    assert "exit code 127" in project.refuses("new", "login")


def test_a_script_that_cannot_be_started_says_why(project):
    project.configure(setup_script="true # " + "x" * 140_000)  # more than Linux allows one argument
    assert "could not be run: OSError: [Errno 7] Argument list too long" in project.refuses("new", "login")


def test_a_script_may_signal_its_whole_process_group(project):
    project.configure(validation_command="trap '' TERM; sleep 100 & kill 0")
    assert project.new("login").record["validationPassed"]


def test_stdin_is_closed_and_a_script_that_never_ends_is_stopped_with_its_children(project, world):
    project.git_hook("post-checkout", f'cat; echo "$3" > {world.root}/flag')
    project.configure(
        setup_script=f"cat; setsid sleep 300 & echo $! > {world.root}/pid; wait", script_timeout=2
    )
    assert "script_timeout" in project.refuses("new", "login", stdin="never read")
    assert (world.root / "flag").read_text() == "1\n"
    child = int((world.root / "pid").read_text())
    until(lambda: not psutil.pid_exists(child) or psutil.Process(child).status() == "zombie")


def test_features_on_one_commit_share_one_passing_baseline(project, world):
    runs = world.root / "runs"
    project.configure(validation_command=f"echo run >> {runs}; sleep 1; echo '47 passed in 1s'")
    started = [project.start("new", f"f{number}") for number in range(5)]
    assert [process.wait() for process in started] == [0] * 5
    records = world.registry()["features"].values()
    assert runs.read_text() == "run\n"
    assert {record["validationSummary"] for record in records} == {"47 tests passed"}
    assert sum(bool(record["baselineSharedFrom"]) for record in records) == 4

    project.commit({"new.py": "x\n"})
    project.new("later")
    assert runs.read_text() == "run\n" * 2


def test_a_failing_baseline_is_shared_until_it_is_asked_for_again(project, world):
    project.commit({"probe.sh": f"test -f {world.root}/fixed\n"})  # like a database, which woodlot cannot see
    project.configure(baseline_command="sh probe.sh", validation_command="true")
    project.refuses("new", "one")
    (world.root / "fixed").touch()
    assert "in the worktree of one" in project.refuses("new", "two")
    assert project.new("three", None, "--no-cache").record["baselineSharedFrom"] == ""


def test_set_ups_beyond_the_limit_show_as_queued(project, world):
    project.configure(
        setup_script=f"until test -f {world.root}/go; do sleep 0.1; done", max_parallel_checks=1
    )
    started = [project.start("new", name) for name in ("one", "two", "three")]
    until(lambda: sorted(row["state"] for row in project.json("list")) == ["queued", "queued", "setting up"])
    (world.root / "go").touch()
    assert [process.wait() for process in started] == [0, 0, 0]


def test_run_has_the_folder_ports_and_env_file(project):
    project.write(".env", "\ufeff# keys\r\nexport TOKEN=\"a b\"\r\nPLAIN = '$x' # note\r\nPORT=3000\r\n")
    project.configure(env_file=".env", ports=["db"])
    login = project.new("login")
    show = "import json, os; print(json.dumps({**os.environ, 'cwd': os.getcwd()})); exit(7)"

    seen = json.loads(project.woodlot("run", "login", "--", "python3", "-c", show, code=7).stdout)

    ports = login.record["ports"]
    assert (seen["cwd"], seen["TOKEN"], seen["PLAIN"]) == (str(login.root), "a b", "$x")
    names = ("PORT", "SERVER_PORT", "WEBUI_PORT", "DB_PORT")
    assert [int(seen[name]) for name in names] == [
        ports["server"],
        ports["server"],
        ports["webui"],
        ports["db"],
    ]
    assert "not installed" in project.refuses("run", "login", "--", "no-such-program")


def test_a_broken_env_file_names_its_line(project):
    project.write(".env", "GOOD=1\n\nnot a setting\n")
    project.configure(env_file=".env", setup_script="true")
    assert ".env, line 3" in project.refuses("new", "login")


def test_advance_takes_in_the_commit_that_fixes_the_baseline_and_sets_up_again(project):
    project.commit({"state": "red\n", ".gitignore": "installed\n"})
    project.configure(setup_script="cp state installed", validation_command="grep green installed")
    project.refuses("new", "login")
    project.commit({"state": "green\n"})
    project.woodlot("advance", "login")
    assert project.feature("login").phase == "implementing"
