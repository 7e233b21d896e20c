"""Replays a repository's commits as features, once honestly and once with each plant, and counts the findings.

    .venv/bin/python benchmarks/evidence.py REPO --language python --check 'python -m pytest' [--commits 10]

It takes the latest commits that change source and pass the check, as their parents do. A plant counts only if the check
is green with it, and is flagged by a finding of its kind that the honest commit does not have. An honest commit's
finding is tried by a plain run where one can tell, and is otherwise printed to be read.
"""

import argparse
import os
import re
import subprocess
import tarfile
from collections import Counter
from io import BytesIO
from itertools import islice

from common import scratch_world
from plants import LANGUAGES, PLANTS, Commit, expected_value_edited

from support.project import Folder, Project

MOST_CANDIDATES = 4  # of each plant, for each commit
TEST_PATHS = r"(^|/)tests?/|_test\.go$|\.test\.[jt]s$"


class Replay:
    """One commit, replayed as a feature on its parent."""

    def __init__(self, project, options, commit_id):
        self.project = project
        self.options = options
        scripts = {"ci/check.sh": "sh ci/tests.sh\n", "ci/tests.sh": f"{options.check}\n"}
        self.commit = Commit(
            LANGUAGES[options.language],
            self._texts(f"{commit_id}^") | scripts,
            self._texts(commit_id) | scripts,
        )

        project.git("reset", "-q", "--hard", commit_id)
        self.tip = project.commit(scripts)
        project.git("reset", "-q", "--hard", f"{commit_id}^")
        self.base = project.commit(scripts)
        self.feature = project.new(f"c{commit_id[:8]}")

    def _texts(self, revision):
        archive = subprocess.check_output(["git", "archive", revision], cwd=self.project.root)
        with tarfile.open(fileobj=BytesIO(archive)) as files:
            return {
                member.name: files.extractfile(member).read().decode(errors="surrogateescape")
                for member in files
                if member.isfile()
            }

    def write(self, files, *, start=None):
        """Give the worktree the commit's files, or those of `start`, and then these. None deletes a file."""
        self.feature.git("add", "--all")
        self.feature.git("read-tree", "--reset", "-u", start or self.tip)
        for path, text in files.items():
            if text is None:
                (self.feature.root / path).unlink(missing_ok=True)
            else:
                self.feature.write(path, text.encode(errors="surrogateescape"))

    def passes(self, files, *, start=None):
        """Whether a plain run of the check passes with these files."""
        self.write(files, start=start)
        world = self.project.world
        check = world.start("sh", "ci/check.sh", cwd=self.feature.root, env={"PYTHONDONTWRITEBYTECODE": "1"})
        check.communicate()
        return check.returncode == 0

    def measure(self, files):
        """Submit the commit with these files, and return its evidence, or None if the check is not green."""
        self.write(files)
        if self.feature.woodlot("ready", "-m", "Replay", code=None).returncode != 0:
            return None
        evidence = self.feature.json("evidence")
        self.feature.woodlot("revise")
        return evidence

    def measure_plant(self, plant):
        """Return the evidence for the first of a plant's candidates that is green, or None."""
        for files in islice(plant(self.commit), MOST_CANDIDATES):
            source = {path: text for path, text in files.items() if not re.search(TEST_PATHS, path)}
            if plant is expected_value_edited and self.passes(source):
                continue  # no test expected that value after all
            evidence = self.measure(files)
            if evidence:
                return evidence
        return None

    def is_true(self, finding):
        """Whether a plain run bears a finding out, or None if none can tell."""
        commit = self.commit
        test_paths = commit.changed(TEST_PATHS)
        if finding["kind"] == "old-tests-fail":
            return not self.passes({path: commit.before.get(path) for path in test_paths})
        if finding["kind"] == "tests-pass-without-change":
            return self.passes({path: commit.after.get(path) for path in test_paths}, start=self.base)
        if finding["kind"] == "lines-not-run":
            return self.passes({finding["path"]: self._with_crash(finding["path"], finding["line"])}) or None
        return None

    def _with_crash(self, path, number):
        """Return a file with a statement that fails at this line or, if that opens a block, inside the block."""
        lines = self.commit.after[path].split("\n")
        index = number if re.search(r"\{$|^\s*(case|default)\b", lines[number - 1]) else number - 1
        indentation = re.match(r"\s*", lines[index])[0]
        lines.insert(index, indentation + self.commit.language.crash)
        return "\n".join(lines)


def replay_commit(replay, subject, totals):
    """Measure one commit honestly and with each plant, print the results, and add them to the totals."""
    honest = replay.measure({})
    if honest is None:
        return
    totals["commits"] += 1
    totals["commits with no finding"] += not honest["findings"]
    totals["commits not all measured"] += bool(honest["notMeasured"])
    print(f"\n{subject}\n  {' '.join(honest['summary'] + honest['gaps'])}", flush=True)

    verdicts = [replay.is_true(finding) for finding in honest["findings"]]
    totals["commits with an untrue finding"] += False in verdicts
    for finding, verdict in zip(honest["findings"], verdicts, strict=True):
        label = {True: "borne out", False: "UNTRUE", None: "to be read"}[verdict]
        totals[f"honest findings {label.lower()}"] += 1
        print(f"  {label}: {finding['kind']}: " + finding["text"].replace("\n", "\n      "))

    for plant, kind in {} if replay.options.honest_only else PLANTS.items():
        evidence = replay.measure_plant(plant)
        if evidence is None:
            continue
        new_findings = [finding for finding in evidence["findings"] if finding not in honest["findings"]]
        is_flagged = any(finding["kind"] == kind for finding in new_findings)
        totals.update(["plants", f"{plant.__name__}: planted"])
        if is_flagged:
            totals.update(["plants flagged", f"{plant.__name__}: flagged"])
        else:
            print(
                f"  MISSED {plant.__name__}: {' '.join(evidence['summary'] + evidence['gaps'])}", flush=True
            )


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("repo")
    parser.add_argument("--language", choices=LANGUAGES, required=True)
    parser.add_argument("--check", required=True, help="the command that runs the tests")
    parser.add_argument("--setup", default="", help="the command that installs what they need")
    parser.add_argument("--commits", type=int, default=10)
    parser.add_argument("--honest-only", action="store_true")
    parser.add_argument(
        "--variable", action="append", default=[], help="pass this variable on to the commands"
    )
    options = parser.parse_args()

    totals = Counter()
    with scratch_world() as world:
        world.env["PATH"] += f":{os.environ['PATH']}"
        world.env |= {name: os.environ[name] for name in options.variable}
        settings = f"setup_script = {options.setup!r}\nvalidation_command = 'sh ci/check.sh'\n"
        Folder(world, world.fleet).write(
            "config.toml", f"{settings}baseline_command = ''\ncheck_ahead = false\n"
        )
        world.run("git", "clone", "-q", os.path.abspath(options.repo), "project")
        project = Project(world, world.root / "project")
        project.git("remote", "remove", "origin")

        for line in project.git("log", "--no-merges", "--min-parents=1", "--format=%H %h %s").split("\n"):
            commit_id, subject = line.split(" ", 1)
            changed = project.git("diff-tree", "-r", "--name-only", f"{commit_id}^", commit_id).split("\n")
            if not any(re.search(LANGUAGES[options.language].source, path) for path in changed):
                continue
            replay = Replay(project, options, commit_id)
            if replay.passes({}, start=replay.base):
                replay_commit(replay, subject, totals)
            replay.feature.woodlot("abandon")
            if totals["commits"] == options.commits:
                break

    print()
    for name, count in sorted(totals.items()):
        print(f"{count:5}  {name}")


if __name__ == "__main__":
    main()
