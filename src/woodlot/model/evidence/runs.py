"""The result of one run of the check, with what its test runners reported."""

from typing import Literal

from msgspec import Struct, field

Outcome = Literal["passed", "failed", "skipped", "unloadable"]
Language = Literal["python", "javascript", "go", "rust", "other"]


class Test(Struct, frozen=True, omit_defaults=True):
    """One test's result. A file or a package that could not be loaded is one with the outcome "unloadable"."""

    file: str  # from the top of the checkout; for Go, the package's folder
    name: str  # its function, or its title
    outcome: Outcome
    suites: tuple[str, ...] = ()  # the classes, modules or groups that it lies in
    case: str = ""  # which of the function's cases it is, such as "[1-2]" or "/empty"
    message: str = ""  # the assertion or the error, if it failed
    language: Language = "other"

    @property
    def function(self) -> tuple[str, ...]:
        """What identifies the test together with its other cases."""
        return (self.file, *self.suites, self.name)

    @property
    def id(self) -> tuple[str, ...]:
        return (*self.function, self.case)

    @property
    def label(self) -> str:
        """The test's name for a person."""
        return " > ".join(filter(None, [*self.suites, self.name + self.case])) or self.file

    @property
    def ran(self) -> bool:
        return self.outcome in ("passed", "failed")


class Lines(Struct):
    """The lines of one file that a report knows of."""

    ran: set[int] = field(default_factory=set)
    missed: set[int] = field(
        default_factory=set
    )  # some report saw these not run; another may have seen them run


class Run(Struct, frozen=True):
    """One run of the check on one tree."""

    passed: bool | None  # None if it could not run, or did not end
    problem: str = ""  # why it could not run
    output: str = ""  # the end of its output, if it did not pass
    tests: list[Test] = field(default_factory=list)
    lines: dict[str, Lines] = field(default_factory=dict)  # by path
    # The languages whose lines were followed, so that a file which `lines` lacks was never loaded.
    followed: set[Language] = field(default_factory=set)

    def with_outcome(self, *outcomes: Outcome) -> list[Test]:
        return [test for test in self.tests if test.outcome in outcomes]

    @property
    def failures(self) -> list[Test]:
        """The tests that failed, and the files that could not be loaded."""
        return self.with_outcome("failed", "unloadable")
