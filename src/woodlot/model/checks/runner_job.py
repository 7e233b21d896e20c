"""The shell script that checks a tree on another machine, and reading what it printed.

The job has only `sh` and its standard input: the script, some padding, a token, and an archive. A runner's exit code
says nothing, as a cancelled job may exit 0, so the result is taken only from the job's own closing line.
"""

import re
import shlex
from collections.abc import Mapping
from typing import NamedTuple

from woodlot.model.features.record import Checks

TREE = "tree"  # in the archive: the files
TRACKED = "tracked"  # in the archive: the NUL-separated names of the regular ones
HISTORY = "history.pack"  # in the archive: the commits that would land, and those that they lie on
EXTRA = "extra"  # in the archive: a folder of other files that the check needs, if any
# The steps that a job can end at.
SET_UP = "set-up"
CHECK = "check"
LACKING = "lacking"  # a file that the check needs is missing
_PADDING = "\n" * 16_384  # a shell reads ahead of what it runs, and must not swallow the archive

# The job prints a line of one NUL as a heartbeat, and the first one starts the clock. If a heartbeat cannot be
# written, nobody is listening any more, so the job ends itself.
_SCRIPT = r"""job() {{
  here=$(mktemp -d) || exit
  trap 'trap "" HUP PIPE TERM; kill 0; cd /; chmod -R u+w "$here"; rm -rf "$here"' EXIT
  trap 'exit 143' HUP INT PIPE TERM
  printf 'Started on %s\n\0\n' "$(uname -n)"
  while read -r line && [ "$line" != {token} ]; do :; done
  cat >"$here/job.tgz" && cd "$here" && tar xzof job.tgz && cd {tree} || exit
  exec </dev/null 2>&1
  (
    trap '' PIPE
    while sleep 2 && printf '\0\n'; do :; done
    trap '' TERM; kill 0; sleep 10; kill -KILL 0
  ) 2>/dev/null &
  export {variables} WORKTREE_PATH="$PWD" REPO_ROOT="$PWD" PATH="$PWD/.venv/bin:$PATH"
  sums() {{ xargs -0 cksum <../{tracked} 2>/dev/null; }}
  end() {{ sh -c {clean_up} >/dev/null 2>&1; printf '\n{token} ended %s %s\n' "$1" "$2"; exit; }}
  sums >../sums
  (
    git init --object-format={object_format} || git init
    git index-pack --stdin <../{history} && printf '%s\n' {oldest} >.git/shallow && git reset -q {commit}
  ) >/dev/null 2>&1
  sh {set_up_flags} {set_up} || end {set_up_step} $?
  [ -e {needs} ] || end {lacking_step} 0
  printf '\n{token} checking\n'
  if ! sums | cmp -s - ../sums; then
    sh {flags} {check} || end {check_step} $?
    (cd .. && tar xzof job.tgz {tree}) || exit
  fi
  sh {flags} {check}
  code=$?
  echo
  sums | sort - ../sums | uniq -u | sed 's/^[0-9]* [0-9]* /{token} changed /'
  end {check_step} $code
}}
job
"""


class Commits(NamedTuple):
    """The part of the history that a job gets, as in a shallow clone."""

    head: str
    oldest: list[str]  # the commits whose parents are left out


class Ending(NamedTuple):
    """How a job ended."""

    step: str  # the step that the job ended at
    code: int | None  # that step's exit code; None if it ran out of time
    output: str  # that step's output
    changed: list[str]  # the tracked files that the check rewrote


def job_input(
    token: str,
    checks: Checks,
    commits: Commits,
    *,
    clean_up: str,
    needs: str,
    variables: Mapping[str, str],
) -> str:
    """Return the job's input up to the archive. `needs` is a file that the check cannot run without."""
    script = _SCRIPT.format(
        token=token,
        tree=TREE,
        tracked=TRACKED,
        history=HISTORY,
        commit=commits.head,
        oldest=" ".join(commits.oldest),
        object_format="sha1" if len(commits.head) == 40 else "sha256",
        variables=shlex.join(f"{name}={value}" for name, value in variables.items()),
        set_up=shlex.quote(checks.setup),
        set_up_flags="-ec" if stops_at_failure(checks.setup) else "-c",
        needs=shlex.quote(f"./{needs}"),
        flags="-ec" if stops_at_failure(checks.validation) else "-c",
        check=shlex.quote(checks.validation),
        clean_up=shlex.quote(clean_up),
        set_up_step=SET_UP,
        lacking_step=LACKING,
        check_step=CHECK,
    )
    return f"{script}{_PADDING}{token}\n"


def stops_at_failure(script: str) -> bool:
    """Whether a script should run with `sh -e`. As in CI, each line of a script with several must succeed."""
    return "\n" in script.strip()


def parse_ending(token: str, output: str) -> Ending | None:
    """Read from a job's output how it ended, or return None if it did not reach its end."""
    closing_line = re.search(rf"\n{token} ended ({SET_UP}|{CHECK}|{LACKING}) (\d+)$", output, re.MULTILINE)
    if closing_line is None:
        return None

    before_closing_line = output[: closing_line.start()]
    last_step = before_closing_line.rpartition(f"{token} checking\n")[2]
    step_output, *changed_lines = last_step.split(f"\n{token} changed ")
    changed_paths = sorted({path.strip("\n") for path in changed_lines})
    return Ending(closing_line[1], int(closing_line[2]), step_output, changed_paths)


def without_marks(log: str) -> str:
    """Return a job's log without the marker lines that the job printed for woodlot."""
    return re.sub(r"(?m)^\n?woodlot-[0-9a-f]{16} (checking|ended .*)$\n?", "", log)
