"""Counting how often a project's scripts run."""

from support.waiting import until


class CountedProject:
    """A project that counts its set-ups and checks.

    Its set-up installs what deps.txt lists. Its check runs the shell command `also`, and fails on a file called
    bad*, or if a *.needs file names something that is not installed.
    """

    SET_UP = "echo $PWD >>~/set-ups; mkdir -p .deps; for d in $(cat deps.txt); do touch .deps/$d; done"
    CHECK = "for d in $(cat *.needs 2>/dev/null); do test -e .deps/$d || exit 1; done; ! ls bad* 2>/dev/null"

    def __init__(self, project, also="true", **settings):
        self.project = project
        self.home = project.world.home
        project.commit({".gitignore": ".deps/\n*.local\n", "deps.txt": "first\nsecond\n"})
        check = f"echo $PWD >>~/runs; {{ {also}; }} && {{ {self.CHECK}; }}"
        project.configure(**{"setup_script": self.SET_UP, "validation_command": check} | settings)

    def _count_and_reset(self, name):
        file = self.home / name
        lines = file.read_text().splitlines() if file.exists() else []
        file.unlink(missing_ok=True)
        return len(lines)

    def runs(self):
        """Return how often the check has run since this was last asked."""
        return self._count_and_reset("runs")

    def set_ups(self):
        """Return how often set-up has run since this was last asked."""
        return self._count_and_reset("set-ups")

    def approved(self, count, files=lambda number: {}):
        """Create `count` approved features, and return their names. `files` gives each one's extra files."""
        names = [f"f{number}" for number in range(count)]
        for number, name in enumerate(names):
            self.project.approved(name, {f"{name}.txt": name} | files(number))

        self.runs()  # so that the counts begin here
        self.set_ups()
        return names

    def wait_for_background_checks(self):
        wait_for_background_checks(self.project.world)


def wait_for_background_checks(world, timeout=None):
    """Wait until no check is under way or due in the background."""

    def all_finished():
        records = world.registry()["features"].values()
        if any(record.get("sideChecks") for record in records):
            return False
        locks = world.fleet.glob("features/*/side-check.lock")
        return not any(lock.stat().st_size for lock in locks)  # a lock's file is empty while nobody holds it

    until(all_finished, timeout=timeout)


def feature_with_flaky_check(project):
    """Return a feature in review whose check ahead waits for the file ~/go, fails once, and then passes."""
    script = """test -n "$MERGE_TARGET" || exit 0
        until test -e ~/go; do sleep 0.1; done
        mkdir ~/failed 2>/dev/null || exit 0
        printf 'FAILED test_a.py::test_b\\n1 failed in 0.1s\\n'; exit 1
    """
    project.commit({"check.sh": script})
    project.configure(validation_command="sh check.sh", check_ahead=True, confine_writable=["~"])
    return project.in_review("login", {"form.py": "v1\n"})
