"""The `demo` command, which runs the real commands with scripted agents in a scratch repository and fleet."""

import json
import os
import shlex
import site
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import click
import tomli_w

from woodlot.cli import terminal
from woodlot.cli.context import shell_context
from woodlot.cli.options import command
from woodlot.cli.web import serve
from woodlot.model.errors import Internal
from woodlot.operations.core.context import Context, Origin
from woodlot.operations.core.fleet import Fleet
from woodlot.store.home import Home
from woodlot.store.settings import CONFIG_FILE
from woodlot.system import environment, files, processes, programs

_WOODLOT = (sys.executable, "-P", "-m", "woodlot")
_TASKS = {
    "greeting": "Add a greeting",
    "prices": "Give a discount on ten or more",
    "hours": "Add opening hours",
}

_PRICES = """\
def total(price, count):
    return price * count
"""
_TESTS = """\
import unittest

from prices import total


class Prices(unittest.TestCase):
    def test_two_cost_twice_as_much(self):
        self.assertEqual(total(300, 2), 600)
"""


@command()
@click.option("--web", is_flag=True, help="Review their work yourself, in the browser.")
def demo(web: bool) -> None:
    """Watch scripted agents go from spawn to merge. It needs no account, and leaves nothing behind."""
    programs.require("git", "install git 2.38 or newer", os.environ)
    if web:
        Fleet(shell_context()).permit("web")
    with tempfile.TemporaryDirectory(prefix="woodlot-demo-") as folder:
        tour = _Tour(Path(folder).resolve())
        try:
            if web:
                tour.run_in_browser()
            else:
                tour.run_in_terminal()
        finally:
            for _ in range(2):  # twice, because a process may start another while it ends
                processes.end(processes.tagged("WOODLOT_HOME", tour.env["WOODLOT_HOME"]))


class _Tour:
    """The demo's script, and the scratch home under `root` that it runs in."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self.shop = root / "shop"
        self.env = environment.only(os.environ, ("PATH", "LANG", "TERM")) | {
            "HOME": str(root),
            "WOODLOT_HOME": str(root / "fleet"),
            "GIT_CONFIG_NOSYSTEM": "1",
            "TMUX_TMPDIR": str(root),  # so that the demo has its own tmux server
            "PYTHONUSERBASE": site.getuserbase(),  # where `pip install --user` put woodlot, whatever HOME is
        }

    def run_in_terminal(self) -> None:
        """Take the scripted agents from spawn to merge, and explain each step."""
        self._narrate(
            "This is a scratch repository. The agents and the reviewer are scripted; the commands are real."
        )
        self._create_repository()
        agents = [self._spawn(name, task) for name, task in _TASKS.items()]
        self._await_reviews()

        self._narrate(
            "The agent on `prices` first tried to write in the main checkout. The guard stopped it:"
        )
        terminal.say((self.root / "said/denial").read_text().replace(f"{self.root}/", ""))
        has_queued_task = self._queue_task()
        self._run_and_show("list")

        self._narrate("Each change has passed the tests. But would the new test of `prices` pass without it?")
        self._run_and_show("evidence", "prices")
        self._run_and_show("comment", "prices", "--finding", "1")
        self._run_and_show("revise", "prices")

        self._narrate("This one has the wrong hours.")
        self._run_and_show("diff", "hours")
        self._run_and_show("revise", "hours", "-m", "We close at 18:00")
        self._await_reviews()
        self._run_and_show("evidence", "prices")
        self._run_and_show("review", "hours")

        self._narrate("An approval names the exact request that was reviewed.")
        for name in _TASKS:
            self._approve(name)
        self._run_and_show("merge", "--all", "--clean")
        for agent in agents:
            agent.wait(30)

        if has_queued_task:
            self._narrate("With `prices` on main, the queued task starts by itself, from the fresh base.")
            self._run_and_show("wait", "add-menu", "--timeout=120")
            self._approve("add-menu")
            self._run_and_show("merge", "add-menu", "--clean")
        self._narrate('Try it on your own project with: woodlot spawn "THE TASK"\n\nMerged into main:')
        terminal.say(self._run("git", "log", "--no-merges", "--format=  %s", "start..main").rstrip())

    def run_in_browser(self) -> None:
        """Let the scripted agents submit their work, and serve the web page until Ctrl-C."""
        self._narrate("This is a scratch repository with scripted agents. Ctrl-C removes it.")
        self._create_repository()
        for name, task in _TASKS.items():
            self._spawn(name, task)
        self._await_reviews()
        self._queue_task()
        self._narrate("The hours are wrong. Comment that the shop closes at 18:00, and send it back.")
        self._narrate("The evidence about `prices` has findings. Send those to its agent.")
        context = Context(Origin.PERSON, "web", Home(Path(self.env["WOODLOT_HOME"])), self.env, self.shop)
        serve(Fleet(context, terminal.TerminalReporter()), "127.0.0.1", 0, (), as_json=False)

    def _queue_task(self) -> bool:
        """Queue a task behind `prices`. Return False, with nothing queued, if tmux is not installed."""
        if programs.find("tmux", self.env) is None:
            return False
        self._narrate("A task needs no name, and can wait in the queue until others have landed.")
        self._run_and_show("spawn", "Add a menu", "--after", "prices", "--agent=scripted")
        return True

    def _approve(self, name: str) -> None:
        request_id = self._run_for_json("review", name)["request"]
        self._run_and_show("approve", name, "--request", request_id[:10])

    def _create_repository(self) -> None:
        """Create the scratch repository, with a config that defines the scripted agent."""
        agent = [sys.executable, "-P", "-m", "woodlot.cli.demo_agent", "{prompt_file}"]
        config = {
            "validation_command": shlex.join([sys.executable, "-B", "-m", "unittest"]),
            "agents": {"scripted": {"command": agent, "confine_writable": ["~/said/"]}},
        }
        contents = {
            self.root / ".gitconfig": "[user]\nname = woodlot demo\nemail = demo@example.com\n",
            self.shop / "README.md": "# Shop\n",
            self.shop / "prices.py": _PRICES,
            self.shop / "test_prices.py": _TESTS,
            self.shop / CONFIG_FILE: tomli_w.dumps(config),
        }
        for path, text in contents.items():
            files.write_atomically(path, text.encode())
        (self.root / "said").mkdir()  # where an agent leaves what the guard told it
        for step in ("init -b main", "add .", "commit -m Start", "tag start"):
            self._run("git", *step.split())
        self._run(*_WOODLOT, "init", "--yes")

    def _spawn(self, name: str, task: str) -> subprocess.Popen[bytes]:
        """Start a scripted agent on the task, and return its process without waiting."""
        self._print_command("spawn", name, task)
        args = [*_WOODLOT, "spawn", name, task, "--agent=scripted", "--foreground"]
        devnull = subprocess.DEVNULL
        return subprocess.Popen(
            args, cwd=self.shop, env=self.env, stdin=devnull, stdout=devnull, stderr=devnull
        )

    def _await_reviews(self) -> None:
        """Wait up to two minutes until every task is ready for review."""
        deadline = time.monotonic() + 120
        while self._count_waiting_reviews() < len(_TASKS):
            if time.monotonic() > deadline:
                raise Internal(
                    "the demo's agents did not finish",
                    output=self._run(*_WOODLOT, "list"),
                    hint="woodlot doctor",
                )
            time.sleep(0.3)

    def _count_waiting_reviews(self) -> int:
        return sum(1 for row in self._run_for_json("list") if row["needsPerson"] and row["reviewTree"])

    def _narrate(self, text: str) -> None:
        """Print an explanation in bold and, at a terminal, leave time to read it."""
        click.echo(f"\n{terminal.styled(text, bold=True)}")
        if sys.stdout.isatty():
            time.sleep(2)

    def _print_command(self, *args: str) -> None:
        click.echo(terminal.styled(f"$ woodlot {shlex.join(args)}", fg="cyan"))

    def _run_and_show(self, *args: str) -> None:
        """Run a woodlot command, and print both the command and its output."""
        self._print_command(*args)
        terminal.say(self._run(*_WOODLOT, *args).rstrip())

    def _run_for_json(self, *args: str) -> Any:
        """Run a woodlot command with --json, and return what it printed, parsed."""
        return json.loads(self._run(*_WOODLOT, *args, "--json"))

    def _run(self, *args: str) -> str:
        """Run a program in the scratch repository, and return its output."""
        return programs.run(args, cwd=self.shop, env=self.env).out
