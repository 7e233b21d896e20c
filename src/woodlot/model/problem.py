"""The one kind of error that users see."""


class Problem(Exception):
    """A failure the user can act on. Any other exception is a bug in woodlot."""

    def __init__(self, message: str, *, hint: str = "", output: str = "") -> None:
        super().__init__(message)
        self.message = message
        self.hint = hint
        self.output = output  # what a script or program printed

    def report(self) -> str:
        """The cause with its evidence, for a log or an agent."""
        return f"{self.message}\n\n{self.output}".strip()


def as_problem(error: Problem | OSError) -> Problem:
    if isinstance(error, Problem):
        return error
    if isinstance(error, FileNotFoundError) and error.filename is None:
        return Problem("the current folder no longer exists", hint="cd to another one")
    cause = f"{error.filename}: {error.strerror}" if error.filename else str(error.strerror or error)
    return Problem(cause, hint="put that right, then run the same command again")
