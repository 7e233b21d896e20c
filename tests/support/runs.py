"""Counting how often a project's scripts run."""

from support.waiting import until


class Counted:
    """A project whose set-up installs what deps.txt lists, and whose check fails on a file called bad*."""

    SET_UP = "echo $PWD >>~/set-ups; mkdir -p .deps; for d in $(cat deps.txt); do touch .deps/$d; done"
    CHECK = "for d in $(cat *.needs 2>/dev/null); do test -e .deps/$d || exit 1; done; ! ls bad* 2>/dev/null"

    def __init__(self, project, also="true", **settings):
        self.project, self.home = project, project.world.home
        project.commit({".gitignore": ".deps/\n*.local\n", "deps.txt": "first\nsecond\n"})
        check = f"echo $PWD >>~/runs; {{ {also}; }} && {{ {self.CHECK}; }}"
        project.configure(**{"setup_script": self.SET_UP, "validation_command": check} | settings)

    def _take(self, name):
        file = self.home / name
        lines = file.read_text().splitlines() if file.exists() else []
        file.unlink(missing_ok=True)
        return len(lines)

    def runs(self):
        """Since this was last asked."""
        return self._take("runs")

    def set_ups(self):
        return self._take("set-ups")

    def approved(self, count, files=lambda number: {}):
        names = [f"f{number}" for number in range(count)]
        for number, name in enumerate(names):
            self.project.approved(name, {f"{name}.txt": name} | files(number))
        self.runs(), self.set_ups()
        return names

    def settle(self):
        settle(self.project.world)


def settle(world, timeout=None):
    """Wait until no check is under way or due in the background."""

    def quiet():
        due = any(record.get("sideChecks") for record in world.registry()["features"].values())
        return not due and not any(
            lock.stat().st_size for lock in world.fleet.glob("features/*/side-check.lock")
        )

    until(quiet, timeout=timeout)


def flaky_once_let_go(project):
    """A feature in review. Its check ahead waits for the file ~/go, fails, and then passes."""
    script = """test -n "$MERGE_TARGET" || exit 0
        until test -e ~/go; do sleep 0.1; done
        mkdir ~/failed 2>/dev/null || exit 0
        printf 'FAILED test_a.py::test_b\\n1 failed in 0.1s\\n'; exit 1
    """
    project.commit({"check.sh": script})
    project.configure(validation_command="sh check.sh", check_ahead=True, confine_writable=["~"])
    return project.in_review("login", {"form.py": "v1\n"})
