"""What an agent shows for its work: the commands that it ran, and the files that it attached."""

from woodlot.model.features.record import Record


class AgentCommand(Record, frozen=True):
    """A shell command that the feature's agent ran."""

    at: float  # when it ended, in seconds since 1970
    command: str  # its text, with what looks like a secret hidden
    exit_code: int | None = None  # null if the agent's client did not say, or it ran in the background

    @property
    def status(self) -> str:
        """The exit code for a person to read."""
        return "exit ?" if self.exit_code is None else f"exit {self.exit_code}"


class Attachment(Record, frozen=True):
    """A file that the agent attached to its request. woodlot has not checked what it shows."""

    name: str  # its file name
    size: int  # its size in bytes
    path: str  # where woodlot keeps it
