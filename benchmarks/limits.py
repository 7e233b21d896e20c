"""Gives woodlot input just past each limit on a size that it states, with 400 MB of memory and 20 seconds.

It exits 1 unless each gets the documented answer.
"""

import json
import sys
import time

from common import scratch_world

from support.project import CONFIG, Folder
from woodlot.model.hosts.messages import DIALECT

MB = 1_000_000
CAPPED = 'ulimit -d 400000; exec timeout 20 "$@"'
SPAWN = ("woodlot", "spawn", "--agent", "echo")


def tool_call(command):
    return json.dumps(
        {"hook_event_name": "PreToolUse", "tool_name": "Bash", "tool_input": {"command": command}}
    )


def cases(project):
    """Yield each limit's name, a command, its input, and words that its output must have.

    The project is made ready for each case just before it is yielded.
    """
    world = project.world
    yield "a name", ("woodlot", "new", "n" * 201), "", "200"
    yield "a task", (*SPAWN, "task", "--prompt-file", "-"), "x" * 100_001, "100,000"
    also = [word for number in range(10) for word in ("--also", world.project(f"other{number}").root)]
    yield "repositories", ("woodlot", "new", "many", *also), "", "10"

    from_stdin = (*SPAWN, "--from", "-")
    yield "tasks of a list", from_stdin, "".join(f"- Task {n}\n" for n in range(1001)), "1,000"
    yield "items of a list", from_stdin, "- [x] Done\n" * 10_001, "10,000"
    yield "lines of a list", from_stdin, "- Task\n" + "\n" * 50_000, "50,000"
    yield "characters of a list", from_stdin, "- " + "x" * (2 * MB - 1), "2,000,000"

    login = project.in_review("login", {"form.py": "v1\n"})
    yield "a comment", ("woodlot", "comment", "login", "form.py:1", "-"), "x" * 20_001, "20,000"
    yield "feedback", ("woodlot", "revise", "login", "-m", "x" * 100_001), "", "100,000"
    scratch = Folder(world, world.scratch)
    attachments = [f"--attach={scratch.write(f'{number}.txt', 'x')}" for number in range(11)]
    yield "attachments", ("woodlot", "ready", "login", *attachments), "", "10"
    large = scratch.write("large.txt", "x" * (30 * MB + 1))
    yield "bytes attached", ("woodlot", "ready", "login", f"--attach={large}"), "", "30"

    login.woodlot("revise")
    login.write("large.bin", "x" * (20 * MB + 1))
    yield "a file in a diff", ("woodlot", "diff", "login"), "", "large.bin"

    settings = json.loads(project.read(".claude/settings.local.json"))
    hook = ("sh", "-c", settings["hooks"]["PreToolUse"][0]["hooks"][0]["command"])
    yield "a shell command", hook, tool_call("echo " + "x " * 50_000), "deny"
    yield "a tool call", hook, tool_call("x" * 32 * MB), "32"
    call_to_host = ("woodlot", "guest", "report", f"--dialect={DIALECT}")
    yield "a call to a host", call_to_host, " " * (64 * MB + 1), "64"

    for name in (CONFIG, ".env", ".worktreeinclude"):
        before = project.read(name)
        project.write(name, "#" * (MB + 1))
        yield name, ("woodlot", "new", f"past{len(name)}"), "", "1,000,000"
        project.write(name, before)

    project.configure(validation_command="yes | head -c 2000000; sleep 60", script_timeout=2)
    yield "a script's time and output", ("woodlot", "new", "slow"), "", "2 s"


def main():
    wrong = 0
    with scratch_world() as world:
        project = world.project(files={".env": "", ".worktreeinclude": ""})
        project.configure(
            env_file=".env", setup_script="true", agents={"echo": {"command": ["echo", "{prompt}"]}}
        )
        for name, command, stdin, words in cases(project):
            began = time.perf_counter()
            done = world.run("sh", "-c", CAPPED, "sh", *command, stdin=stdin, cwd=project.root, code=None)
            seconds = time.perf_counter() - began

            lines = (done.stderr + done.stdout).splitlines()
            answer = next((line for line in lines if words in line), None)
            wrong += answer is None
            print(f"{name:32}{seconds:5.1f} s  {(answer or f'WRONG: {lines[-3:]}')[:160]}", flush=True)
    sys.exit(bool(wrong))


if __name__ == "__main__":
    main()
