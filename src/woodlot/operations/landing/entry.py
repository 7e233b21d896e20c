"""One feature's progress through a `merge` command."""

from collections.abc import Iterator
from contextlib import contextmanager

from woodlot.model.errors import NotFound, WoodlotError, WrongState
from woodlot.model.features.history import Actor
from woodlot.model.features.names import command, landing_command
from woodlot.operations.core.workspace import Workspace
from woodlot.operations.repository.stacks import open_parent
from woodlot.system.programs import Killed


class MergeEntry:
    """A feature that is waiting to be merged, with what is known of it so far.

    It is pending until its record says that it is merged, or it has an `error`.
    """

    def __init__(self, workspace: Workspace, target: str, actor: Actor, *, is_own: bool = True) -> None:
        self.workspace = workspace
        self.target = (
            target  # the branch to merge into; until it is locked, "" means the feature's own target
        )
        self.actor = actor  # who asked for the merge
        # If false, another `merge` command is waiting in the queue with this feature. This command may land it in a
        # train, but leaves any failure to that one.
        self.is_own = is_own
        self.approved_commit = ""
        self.was_merged_already = False  # before this command began
        self.error: WoodlotError | None = None  # why it did not land
        self.warnings: tuple[str, ...] = ()

    @property
    def is_pending(self) -> bool:
        return self.error is None and not self.workspace.feature.merged_at

    @property
    def retry_command(self) -> str:
        """The command that tries this merge again, for hints."""
        return landing_command("merge", self.workspace.feature, self.target)

    @contextmanager
    def collecting_errors(self) -> Iterator[None]:
        """Keep the block's error and warnings on this entry and raise nothing, so that other features can go on."""
        try:
            yield
        except Killed:
            raise  # the locks that it passes on its way out clean up after the killed git
        except WoodlotError as error:
            self.error = error
        finally:
            self.warnings += self.workspace.fleet.take_warnings()

    def target_tip(self) -> str:
        """Return the target's present commit. Refuse a target that is missing, or that this feature cannot land on."""
        feature = self.workspace.feature
        into_another = command("merge", feature.name, "--into BRANCH")

        parent = open_parent(self.workspace.fleet, feature)
        if parent:
            raise WrongState(
                f"{feature.name} is built on {parent.name}, which has not landed",
                hint=f"merge {parent.name} first; `woodlot merge --all` takes them in order",
            )

        for other in self.workspace.fleet.registry.read().unfinished():
            if other.git_dir == feature.git_dir and other.branch == self.target:
                hint = into_another
                if other.id != feature.id:
                    hint = f"merge {other.name} first, or use `{into_another}`"
                raise WrongState(f"{self.target} is the branch of the feature {other.name}", hint=hint)

        tip = self.workspace.repository.git.tip(self.target)
        if tip:
            return tip
        if feature.parent and self.target == feature.target:
            raise NotFound(
                f"the feature that {feature.name} is built on has been removed, so {self.target} does not exist",
                hint=f"`{command('update', feature.name)}` moves it to the usual base",
            )
        raise NotFound(f"the target branch {self.target} does not exist", hint=into_another)
