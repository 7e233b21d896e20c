"""Making a copy of the probe for one run, and reading the reports that it collects."""

import base64
import binascii
import io
import re
import shlex
import shutil
import tarfile
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from woodlot.model.checks.runner_job import stops_at_failure

_PROBE = Path(__file__).with_name("probe")
_LARGEST_REPORT = 200_000_000  # bytes
_ARCHIVE_MARK = "woodlot-reports:"


@contextmanager
def probe_folder(
    validation: str, reports: Sequence[str], files: Sequence[str], only: Sequence[str]
) -> Iterator[Path]:
    """Yield a temporary folder with the probe and its settings. `probe/run.sh` describes them."""
    with tempfile.TemporaryDirectory(prefix="woodlot-probe-", ignore_cleanup_errors=True) as temporary:
        folder = Path(temporary, "probe")
        shutil.copytree(_PROBE, folder, ignore=shutil.ignore_patterns("__pycache__"))
        flags = "-ec" if stops_at_failure(validation) else "-c"
        check = f'eval "${{WOODLOT_EXPORT_LOADER:-}}"; {validation}'  # see platforms/loader_variables.py
        settings = {
            "check.sh": f"exec sh {flags} {shlex.quote(check)}\n",
            "files": _as_lines(files),
            "reports.sh": f"set -- {_as_shell_patterns(reports)}\n",
        }
        if only:
            settings["only"] = _as_lines(only)
            settings["only-pattern"] = "|".join(
                re.sub(r"[\\^$.*+?()[\]{}|]", r"\\\g<0>", name) for name in only
            )
        for name, text in settings.items():
            (folder / name).write_text(text, errors="surrogateescape")
        yield folder


def _as_lines(items: Sequence[str]) -> str:
    return "".join(f"{item}\n" for item in items)


def _as_shell_patterns(patterns: Sequence[str]) -> str:
    """Return patterns as words for the shell, in which only * and ? keep their meaning."""
    return " ".join(re.sub(r"[^*?]+", lambda part: shlex.quote(part[0]), pattern) for pattern in patterns)


def probe_command(folder: str) -> str:
    """Return the shell command that runs the check under the probe in `folder`."""
    return shlex.join(["sh", f"{folder}/run.sh"])


def read_reports(folder: Path) -> dict[str, str]:
    """Return the text of each report that a run on this machine left, by its name."""
    reports = {}
    for file in (folder / "out").rglob("*"):
        if file.is_file() and not file.is_symlink() and file.stat().st_size <= _LARGEST_REPORT:
            reports[str(file.relative_to(folder / "out"))] = file.read_text(errors="replace")
    return reports


def probe_command_that_prints(folder: str) -> str:
    """Like `probe_command`, but it then prints the reports, for a machine that shares no files with this one."""
    command = probe_command(folder)
    # Without the variable, macOS's tar adds a file `._NAME` for each one that has extended attributes.
    archive = f"COPYFILE_DISABLE=1 tar czf - -C {folder}/out . | base64 | tr -d '\\n'"
    return f"{command}; code=$?; printf '\\n{_ARCHIVE_MARK}'; {archive}; echo; exit $code"


def split_reports(output: str) -> tuple[str, dict[str, str]]:
    """Return the check's own output, and the reports that `probe_command_that_prints` added to it."""
    own_output, mark, rest = output.rpartition(f"\n{_ARCHIVE_MARK}")
    if not mark:
        return output, {}

    reports = {}
    try:
        with tarfile.open(fileobj=io.BytesIO(base64.b64decode(rest))) as archive:
            for member in archive:
                content = archive.extractfile(member) if member.isfile() else None
                if content and member.size <= _LARGEST_REPORT:
                    reports[member.name.removeprefix("./")] = content.read().decode(errors="replace")
    except (binascii.Error, tarfile.TarError, EOFError):
        return own_output, {}
    return own_output, reports
