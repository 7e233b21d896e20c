"""Custom agents that do a task at once, or when they are released, and log when they were at work."""

import tomli_w

from support.waiting import until

# Each writes a file named after its feature, which lists the files that it found there.
_SCRIPT = """
name=$WOODLOT_FEATURE; log() { echo "$1 $name" >> ~/work.log; }
log begin; cp "$1" ~/prompt-$name; echo "$TOKEN" > ~/token-$name
until [ ! -e ~/hold ] || [ -e ~/let-$name ]; do sleep 0.2; done
ls > $name.txt; cksum < "$1" >> $name.txt; log end; exec woodlot ready -m "Add $name"
"""


class Workers:
    """Adds the agent "worker" to the user's settings. If `held`, each worker waits until it is released."""

    def __init__(self, project, *, held=False, **settings):
        self.project = project
        self.world = project.world
        self.home = project.world.home

        command = ["sh", "-c", _SCRIPT, "worker", "{prompt_file}"]
        self.world.fleet.mkdir(parents=True, exist_ok=True)
        defaults = {"agents": {"worker": {"command": command}}, "confine_writable": ["~"]}
        (self.world.fleet / "config.toml").write_text(tomli_w.dumps(defaults | settings))
        if held:
            (self.home / "hold").touch()

    def spawn(self, *args, **options):
        return self.project.json("spawn", "--agent", "worker", *args, **options)

    def release(self, name):
        """Let a held worker finish its task."""
        (self.home / f"let-{name}").touch()

    def log(self):
        """Return ("begin", name) and ("end", name) for the workers' runs, in order."""
        file = self.home / "work.log"
        if not file.exists():
            return []
        return [tuple(line.split()) for line in file.read_text().splitlines()]

    def begun(self):
        """Return the names of the features whose workers have begun, in order."""
        return [name for event, name in self.log() if event == "begin"]

    def prompt(self, name):
        """Wait until a feature's agent has begun, and return the prompt that it was given."""
        file = self.home / f"prompt-{name}"
        return until(lambda: file.exists() and file.read_text(), self.explain)

    def states(self):
        """Return each listed feature's state, by name."""
        return {row["name"]: row["state"] for row in self.project.json("list")}

    def submitted(self, name):
        """Wait until a feature needs review, and return it."""
        self.project.woodlot("wait", name, "--state", "needs-review", "--timeout", "60")
        return self.project.feature(name)

    def land(self, name):
        """Wait for a feature's request, then approve, merge and clean it."""
        self.submitted(name).approve()
        self.project.woodlot("merge", name, "--clean")

    def explain(self):
        """Return the list of features and the logs, for the message of a test that fails."""
        listing = self.project.woodlot("list").stdout
        log = self.world.fleet / "supervisor.log"
        supervisor_log = log.read_text() if log.exists() else ""
        return f"{listing}\n{self.log()}\n{supervisor_log}"
