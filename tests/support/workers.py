"""Custom agents that do a task at once, or when they are let, and note when they were at work."""

import tomli_w

from support.waiting import until

# Each writes a file named after its feature, which lists the files that it found there.
_SCRIPT = """
name=$WOODLOT_FEATURE; log() { echo "$1 $name" >> ~/work.log; }
log begin; cp "$1" ~/prompt-$name; echo "$TOKEN" > ~/token-$name
until [ ! -e ~/hold ] || [ -e ~/let-$name ]; do sleep 0.05; done
ls > $name.txt; cksum < "$1" >> $name.txt; log end; exec woodlot ready -m "Add $name"
"""


class Workers:
    def __init__(self, project, *, held=False, **settings):
        self.project, self.world, self.home = project, project.world, project.world.home
        command = ["sh", "-c", _SCRIPT, "worker", "{prompt_file}"]
        self.world.fleet.mkdir(parents=True, exist_ok=True)
        (self.world.fleet / "config.toml").write_text(
            tomli_w.dumps({"agents": {"worker": {"command": command}}, "confine_writable": ["~"]} | settings)
        )
        if held:
            (self.home / "hold").touch()

    def spawn(self, *args, **options):
        return self.project.json("spawn", "--agent", "worker", *args, **options)

    def let(self, name):
        (self.home / f"let-{name}").touch()

    def log(self):
        file = self.home / "work.log"
        return [tuple(line.split()) for line in file.read_text().splitlines()] if file.exists() else []

    def begun(self):
        return [name for event, name in self.log() if event == "begin"]

    def prompt(self, name):
        return until(
            lambda: (file := self.home / f"prompt-{name}").exists() and file.read_text(), self.explain
        )

    def states(self):
        return {row["name"]: row["state"] for row in self.project.json("list")}

    def submitted(self, name):
        self.project.woodlot("wait", name, "--state", "needs-review", "--timeout", "60")
        return self.project.feature(name)

    def land(self, name):
        self.submitted(name).approve()
        self.project.woodlot("merge", name, "--clean")

    def explain(self):
        log = self.world.fleet / "supervisor.log"
        return (
            f"{self.project.woodlot('list').stdout}\n{self.log()}\n{log.read_text() if log.exists() else ''}"
        )
