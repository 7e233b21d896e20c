"""Checks on a real Slurm, and through a real sshd."""

import signal

import pytest

from support.slurm import cluster
from support.waiting import until


@pytest.fixture(scope="module")
def running_cluster(tmp_path_factory):
    with cluster(tmp_path_factory.mktemp("slurm")) as slurm:
        yield slurm


@pytest.fixture
def slurm(running_cluster, world):
    world.env["SLURM_CONF"] = running_cluster.env["SLURM_CONF"]
    running_cluster.set_queue("UP")
    return running_cluster


def test_a_train_of_four_is_one_job_that_gets_the_tree_and_none_of_the_persons_environment(
    project, slurm, world
):
    world.env |= {"SECRET_KEY": "hunter2", "SLURM_JOB_ID": "99999"}
    project.commit(
        {".gitattributes": "kept.txt export-ignore\n", "kept.txt": "", ".gitignore": "installed\n.env\n"}
    )
    project.write(".worktreeinclude", ".env\n"), project.write(".env", "KEY=1\n")
    names = [f"f{number}" for number in range(4)]
    for name in names:
        project.approved(name, {f"{name}.txt": name})
    project.configure(
        check_runner=["srun", "--cpus-per-task=2"],
        setup_script="touch installed",
        validation_command="test -e installed -a -e kept.txt && git ls-files"
        " && git log --format=%an:%s && git diff --stat HEAD~ && ls -A && env"
        f" && pwd >{world.root}/place && echo 7 passed in 0.1s",
    )
    before = slurm.jobs()

    project.woodlot("merge", *names)

    assert len(slurm.jobs()) == len(before) + 1
    assert {f"{name}.txt" for name in names} <= project.files_on("main")
    log = (project.feature("f3").folder / "log").read_text()
    assert "f3.txt" in log and "SLURM_CPUS_PER_TASK=2" in log and "MERGE_TARGET=main" in log
    assert all(f"Test User:Add {name}" in log for name in names) and "1 file changed" in log
    assert "hunter2" not in log and "\n.env\n" not in log and "\0" not in log
    assert (
        project.feature("f3")
        .record["landing"]["checked"]
        .startswith("7 tests passed, in one run for f0, f1, f2, f3")
    )
    assert not (world.root / (world.root / "place").read_text().strip()).exists()


def test_the_baseline_and_ready_run_there_too(project, slurm):
    project.configure(check_runner=["srun"], validation_command='test -n "$SLURM_JOB_ID" && ! ls bad')
    before = len(slurm.jobs())
    login, _ = project.new("login", {"bad": ""}), project.new("cart")
    assert len(slurm.jobs()) == before + 1 and login.record["validationPassed"]

    assert login.json("ready", code=1)["kind"] == "checks_failed"
    (login.root / "bad").rename(login.root / "good")
    login.woodlot("ready")

    assert len(slurm.jobs()) == before + 3
    assert (login.request()["checksPassed"], login.request()["checksWhere"]) == (True, "a job of `srun`")
    assert "Started on" in (log := login.woodlot("log").stdout) and "ended check" not in log


def test_a_cancelled_job_has_not_passed_though_it_exits_0_and_the_approval_stays(project, slurm, world):
    login = project.approved("login", {"form.py": "v1"})
    began = world.root / "began"
    project.configure(
        check_runner=["srun"], validation_command=f"trap 'exit 0' TERM; touch {began}; sleep 100 & wait"
    )
    merging = project.start("merge", "login")
    until(began.exists)
    slurm.run("scancel", *slurm.jobs("running"))

    assert "its job was cancelled" in merging.communicate()[1] and merging.returncode == 1
    assert "form.py" not in project.files_on("main") and login.show()["state"] == "approved"


def test_the_queue_is_not_timed_but_the_check_is(project, slurm, world):
    login = project.new("login", {"form.py": "v1"})
    project.configure(
        check_runner=["srun"], validation_command="test ! -e slow || sleep 100", script_timeout=4
    )
    slurm.set_queue("DOWN")
    checking = login.start("ready")
    [job] = until(lambda: slurm.jobs("pending"))
    until(lambda: int(slurm.run("squeue", "-h", "-j", job, "-O", "PendingTime")) > 5)
    slurm.set_queue("UP")
    assert checking.wait() == 0

    login.write("slow", "")
    assert "stopped after 4 s (script_timeout)" in login.refuses("ready")
    until(lambda: not slurm.jobs("running,completing"))


@pytest.mark.parametrize(("state", "how"), [("pending", signal.SIGKILL), ("running", signal.SIGINT)])
def test_an_interrupted_check_cancels_its_job(project, slurm, world, state, how):
    login, place = project.new("login", {"form.py": "v1"}), world.root / "place"
    project.configure(check_runner=["srun"], validation_command=f"ln -s $PWD {place}; sleep 100")
    slurm.set_queue("DOWN" if state == "pending" else "UP")
    checking = login.start("ready")
    until(lambda: slurm.jobs(state) and (state == "pending" or place.exists()))
    checking.send_signal(how)
    until(lambda: not slurm.jobs("pending,running,completing") and not place.exists())


def test_over_ssh_odd_files_arrive_whole_and_a_check_ends_with_its_caller(project, host, world):
    odd = {'it\'s "odd"\n$(x).bin': bytes(range(256)) * 4000, "d" * 120 + "/é": "deep"}
    login = project.new("login", odd)
    login.write(
        "run.sh",
        "#!/bin/sh\ncksum it* >~/sum; cat d*/* link >~/texts\ntest ! -e slow || sleep 1001",
        executable=True,
    )
    (login.root / "link").symlink_to("README.md")
    project.configure(check_runner=["ssh", "box"], validation_command="./run.sh")

    login.woodlot("ready")
    assert host.home.read("sum") == world.run("sh", "-c", "cksum it*", cwd=login.root).stdout
    assert host.home.read("texts") == "deep# Shop\n"

    login.write("slow", "")
    checking = login.start("ready")
    until(lambda: host.world.running("sleep", "1001"))
    checking.kill()
    until(lambda: not host.world.running("sleep", "1001"))


def test_a_runner_that_fails_blames_nobody_and_only_a_person_goes_past_it(project):
    login, cart = project.approved("login", {"form.py": "v1"}), project.new("cart", {"cart.py": "v1"})
    for runner, cause in (
        (["sh", "-c", "echo no nodes; exit 0"], "no nodes"),
        (["no-such-runner"], "not on PATH"),
    ):
        project.configure(check_runner=runner, validation_command="true")
        [failure] = project.json("merge", "login", code=1)
        assert failure["kind"] == "external" and cause in failure["error"] + failure["output"]
        assert login.show()["state"] == "approved" and cart.json("ready", code=1)["kind"] == "external"
    cart.woodlot("ready", "--anyway")
    assert cart.request()["checksPassed"] is None
    assert not cart.record["review"]["waived"]  # so a failure now would stop it
    project.woodlot("merge", "login", "--anyway")
    assert login.record["landing"]["waived"]


@pytest.mark.parametrize(
    ("set_up", "check", "refusal"),
    [
        ("echo changed >README.md", "test -s README.md", None),
        ("echo changed >README.md", "grep Shop README.md", "exit code 1"),
        ("echo changed >README.md", "grep changed README.md", "exit code 1"),
        ("true", "echo changed >README.md", "rewrites README.md"),
        ("true", "echo 1 failed, 2 passed in 0.1s | cat", "exited 0, but says"),
        ("true", "false\ntrue", "exit code 1"),
        ("exit 3", "true", "could not run: set-up (`exit 3`) failed with exit code 3"),
        ("true", "scripts/gone.sh", "lacks its script"),
        ("mkdir bin; ln -s /bin/true bin/check", "bin/check", None),
        ("sleep 1002 &", "sleep 1002 & true", None),
    ],
)
def test_a_verdict_there_follows_the_same_rules(project, world, set_up, check, refusal):
    login = project.new("login", {"form.py": "v1"})
    project.configure(check_runner=["env"], setup_script=set_up, validation_command=check)
    assert refusal in login.refuses("ready") if refusal else login.json("ready")["review"]["passed"]
    assert not world.running("sleep", "1002")


def test_a_repositorys_runner_needs_accepting(project):
    project.commit({".agents/.worktree-config.toml": 'check_runner = ["ssh", "elsewhere"]\n'})
    assert "check_runner = ssh elsewhere" in project.refuses("new", "login")
