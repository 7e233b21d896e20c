"""Records, in the project's own Python, which lines of the changed files run.

It must work on any Python from 3.8, with nothing installed. Each line is written as soon as it first runs, so a process
that forks or is killed loses none.
"""

from __future__ import annotations

import os
import sys

TYPE_CHECKING = False  # `typing` is slow to import, and every Python process of the check loads this module
if TYPE_CHECKING:
    from collections.abc import Callable
    from importlib.machinery import ModuleSpec
    from types import CodeType, FrameType, ModuleType
    from typing import Any

_PROBE = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))
_HAS_MONITORING = sys.version_info >= (3, 12)  # which several tools can use at once
_MONITORING_TOOL = 4  # debuggers, coverage tools, profilers and optimizers have the other ids

# Tests replace these with mocks.
_open, _write, _close = os.open, os.write, os.close


def read_lines(name: str) -> list[str] | None:
    """Return the lines of one of the probe's files, or None if there is no such file."""
    try:
        with open(os.path.join(_PROBE, name), encoding="utf-8", errors="surrogateescape") as file:
            return file.read().splitlines()
    except FileNotFoundError:
        return None


def append(suffix: str, line: str) -> None:
    """Add a line to this process's report with that suffix."""
    try:
        file = _open(f"{_PROBE}/out/{os.getpid()}.{suffix}", os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o600)
        _write(file, line.encode(errors="surrogateescape") + b"\n")
        _close(file)
    except OSError:  # a test may have dropped its privileges, and must not fail for that
        return


_root = "".join(read_lines("out/root") or [])
_followed = [path for path in read_lines("files") or [] if path.endswith(".py")]
_followed_by_filename: dict[str, str] = {}
_recorded: set[tuple[str, int]] = set()


def _followed_path(filename: str) -> str:
    """Return the followed file that code with this file name comes from, or ""."""
    if filename not in _followed_by_filename:
        name = filename.rpartition("/")[2]
        candidates = [path for path in _followed if path.rpartition("/")[2] == name]
        matching = [path for path in candidates if _is_same_or_copy(filename, f"{_root}/{path}")]
        _followed_by_filename[filename] = matching[0] if matching else ""
    return _followed_by_filename[filename]


def _is_same_or_copy(filename: str, original: str) -> bool:
    """Whether a file is the original, or the copy of it that set-up has installed."""
    try:
        if os.path.samefile(filename, original):
            return True
        if "/site-packages/" not in filename:
            return False
        with open(filename, "rb") as copy, open(original, "rb") as source:
            return copy.read() == source.read()
    except OSError:
        return False


def _record(filename: str, line: int) -> None:
    if (filename, line) not in _recorded:
        _recorded.add((filename, line))
        append("python-lines", f"{line} {_followed_by_filename[filename]}")


def _on_line(code: CodeType, line: int) -> object:
    """Record a line that `sys.monitoring` reports, and ask not to hear of it again."""
    if _followed_path(code.co_filename):
        _record(code.co_filename, line)
    return sys.monitoring.DISABLE  # type: ignore[attr-defined, unused-ignore]


def _trace_call(frame: FrameType, _event: str, _argument: object) -> Callable[..., Any] | None:
    return _trace_line if _followed_path(frame.f_code.co_filename) else None


def _trace_line(frame: FrameType, event: str, _argument: object) -> Callable[..., Any]:
    if event == "line":
        _record(frame.f_code.co_filename, frame.f_lineno)
    return _trace_line


def keep_tracing() -> None:
    """Set Python's one trace function, if nothing else has it. A test of a debugger may have cleared it."""
    if _followed and not _HAS_MONITORING and sys.gettrace() is None:
        import threading

        threading.settrace(_trace_call)
        sys.settrace(_trace_call)


def _work_with_coverage(coverage: ModuleType) -> None:
    """Keep coverage.py, if the check uses it, from changing what either of them measures."""
    if not hasattr(coverage, "Coverage"):
        return  # it is a module of the project's own
    _hide_from_coverage(coverage)
    if _followed and not _HAS_MONITORING:
        _record_coverage_data(coverage)


def _hide_from_coverage(coverage: ModuleType) -> None:
    """Have coverage.py leave the probe's files out, or they would count against the project's threshold."""
    initialize = coverage.Coverage.__init__

    def initialize_without_probe(measurement: Any, *args: Any, **options: Any) -> None:
        initialize(measurement, *args, **options)
        omitted = measurement.get_option("run:omit") or []
        measurement.set_option("run:omit", [*omitted, f"{_PROBE}/*"])

    coverage.Coverage.__init__ = initialize_without_probe


def _record_coverage_data(coverage: ModuleType) -> None:
    """Have coverage.py pass on the lines that it saves, as it takes the trace function while it runs."""
    save = coverage.Coverage.save

    def save_and_record(measurement: Any) -> None:
        save(measurement)
        data = measurement.get_data()
        append("coverage-py", "")
        for filename in data.measured_files():
            if _followed_path(filename):
                for line in [0, *(data.lines(filename) or [])]:  # 0 says that it watched the file
                    _record(filename, line)

    coverage.Coverage.save = save_and_record


def _report_unittest_results(_unittest: ModuleType) -> None:
    import woodlot_unittest  # noqa: F401 (importing it patches unittest)


def _start_tracing() -> None:
    if _followed and sys.version_info >= (3, 12):
        sys.monitoring.use_tool_id(_MONITORING_TOOL, "woodlot")
        sys.monitoring.register_callback(_MONITORING_TOOL, sys.monitoring.events.LINE, _on_line)
        sys.monitoring.set_events(_MONITORING_TOOL, sys.monitoring.events.LINE)
    keep_tracing()


class _AfterImport:
    """An import hook that calls a function with a module, once the project has imported that."""

    def __init__(self, name: str, patch: Callable[[ModuleType], None]) -> None:
        self._name = name
        self._patch = patch

    def find_spec(self, name: str, _path: object, _target: object = None) -> ModuleSpec | None:
        if name != self._name:
            return None
        from importlib.machinery import PathFinder

        spec = PathFinder.find_spec(name)
        if spec and spec.loader:
            load = spec.loader.exec_module

            def load_and_patch(module: ModuleType) -> None:
                load(module)
                self._patch(module)

            spec.loader.exec_module = load_and_patch  # type: ignore[method-assign]
        return spec


_start_tracing()
sys.meta_path.insert(0, _AfterImport("unittest", _report_unittest_results))
sys.meta_path.insert(0, _AfterImport("coverage", _work_with_coverage))
