"""A tour on a scratch repository and a scratch fleet, with the real commands and scripted agents."""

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

_TASKS = {"greeting": "Add a greeting", "prices": "Add a price list", "hours": "Add opening hours"}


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
            tour.give_in_browser() if web else tour.give()
        finally:
            for _ in range(2):  # one may start another as it goes
                processes.end(processes.tagged("WOODLOT_HOME", tour.env["WOODLOT_HOME"]))


class _Tour:
    def __init__(self, root: Path) -> None:
        self.root, self.shop = root, root / "shop"
        kept = environment.only(os.environ, ("PATH", "LANG", "TERM"))
        self.env = kept | {"HOME": str(root), "WOODLOT_HOME": str(root / "fleet"), "GIT_CONFIG_NOSYSTEM": "1"}
        self.env["TMUX_TMPDIR"] = str(root)  # a tmux server of its own
        # Where `pip install --user` put woodlot, whatever HOME is.
        self.env["PYTHONUSERBASE"] = site.getuserbase()

    def give(self) -> None:
        self._say(
            "This is a scratch repository. The agents and the reviewer are scripted; the commands are real."
        )
        self._make_shop()
        agents = [self._spawn(name, task) for name, task in _TASKS.items()]
        self._await_reviews()
        self._say("The agent on `prices` first tried to write in the main checkout. The guard stopped it:")
        terminal.say((self.root / "said/denial").read_text().replace(f"{self.root}/", ""))
        queues = self._queue_one()
        self._show("list")
        self._say("Each change has passed the tests and is frozen for review. This one has the wrong hours.")
        self._show("diff", "hours")
        self._show("revise", "hours", "-m", "We close at 18:00")
        self._await_reviews()
        self._show("review", "hours")
        self._say("An approval names the exact request that was reviewed.")
        for name in _TASKS:
            self._show("approve", name, "--request", self._json("review", name)["request"][:10])
        self._show("merge", "--all", "--clean")
        for agent in agents:
            agent.wait(30)
        if queues:
            self._say("With `prices` on main, the queued task starts by itself, from the fresh base.")
            self._show("wait", "add-menu", "--timeout=120")
            self._show("approve", "add-menu", "--request", self._json("review", "add-menu")["request"][:10])
            self._show("merge", "add-menu", "--clean")
        self._say('Try it on your own project with: woodlot spawn "THE TASK"\n\nMerged into main:')
        terminal.say(self._run("git", "log", "--no-merges", "--format=  %s", "start..main").rstrip())

    def give_in_browser(self) -> None:
        self._say("This is a scratch repository with scripted agents. Ctrl-C removes it.")
        self._make_shop()
        for name, task in _TASKS.items():
            self._spawn(name, task)
        self._await_reviews()
        self._queue_one()
        self._say("The hours are wrong. Comment that the shop closes at 18:00, and send it back.")
        context = Context(Origin.PERSON, "web", Home(Path(self.env["WOODLOT_HOME"])), self.env, self.shop)
        serve(Fleet(context, terminal.TerminalReporter()), "127.0.0.1", 0, (), as_json=False)

    def _queue_one(self) -> bool:
        if queues := programs.find("tmux", self.env) is not None:
            self._say("A task needs no name, and can wait in the queue until others have landed.")
            self._show("spawn", "Add a menu", "--after", "prices", "--agent=scripted")
        return queues

    def _make_shop(self) -> None:
        agent = [sys.executable, "-P", "-m", "woodlot.cli.demo_agent", "{prompt_file}"]
        config = {
            "validation_command": "! grep -rl TODO *.md",
            "agents": {"scripted": {"command": agent, "confine_writable": ["~/said/"]}},
        }
        contents = {
            self.root / ".gitconfig": "[user]\nname = woodlot demo\nemail = demo@example.com\n",
            self.shop / "README.md": "# Shop\n",
            self.shop / CONFIG_FILE: tomli_w.dumps(config),
        }
        for path, text in contents.items():
            files.write_atomically(path, text.encode())
        for step in ("init -b main", "add .", "commit -m Start", "tag start"):
            self._run("git", *step.split())
        self._run(*_WOODLOT, "init", "--yes")

    def _spawn(self, name: str, task: str) -> subprocess.Popen[bytes]:
        self._prompt("spawn", name, task)
        args = [*_WOODLOT, "spawn", name, task, "--agent=scripted", "--foreground"]
        quiet = subprocess.DEVNULL
        return subprocess.Popen(args, cwd=self.shop, env=self.env, stdin=quiet, stdout=quiet, stderr=quiet)

    def _await_reviews(self) -> None:
        deadline = time.monotonic() + 120
        while sum(row["needsPerson"] and bool(row["reviewTree"]) for row in self._json("list")) < len(_TASKS):
            if time.monotonic() > deadline:
                raise Internal(
                    "the demo's agents did not finish",
                    output=self._run(*_WOODLOT, "list"),
                    hint="woodlot doctor",
                )
            time.sleep(0.3)

    def _say(self, text: str) -> None:
        click.echo(f"\n{terminal.styled(text, bold=True)}")
        time.sleep(2 if sys.stdout.isatty() else 0)  # time to read

    def _prompt(self, *args: str) -> None:
        click.echo(terminal.styled(f"$ woodlot {shlex.join(args)}", fg="cyan"))

    def _show(self, *args: str) -> None:
        self._prompt(*args)
        terminal.say(self._run(*_WOODLOT, *args).rstrip())

    def _json(self, *args: str) -> Any:
        return json.loads(self._run(*_WOODLOT, *args, "--json"))

    def _run(self, *args: str) -> str:
        return programs.run(args, cwd=self.shop, env=self.env).out


_WOODLOT = (sys.executable, "-P", "-m", "woodlot")
