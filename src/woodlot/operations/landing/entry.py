"""One feature's place in a merge."""

from collections.abc import Iterator
from contextlib import contextmanager

from woodlot.model.errors import NotFound, WoodlotError, WrongState
from woodlot.model.features.history import Actor
from woodlot.model.features.names import command, landing_command
from woodlot.operations.core.workspace import Workspace
from woodlot.operations.repository.stacks import open_parent
from woodlot.system.programs import Killed


class MergeEntry:
    def __init__(self, workspace: Workspace, target: str, actor: Actor, *, ours: bool = True) -> None:
        self.workspace = workspace
        self.target = target
        self.actor = actor  # who asked for the merge
        self.ours = ours  # if not, another command is waiting with it, and deals with whatever goes wrong
        self.approved = ""  # its commit
        self.was_merged = False  # before this command
        self.problem: WoodlotError | None = None
        self.warnings: tuple[str, ...] = ()

    @property
    def is_pending(self) -> bool:
        return self.problem is None and not self.workspace.feature.merged_at

    @property
    def retry_command(self) -> str:
        return landing_command("merge", self.workspace.feature, self.target)

    @contextmanager
    def catching_problems(self) -> Iterator[None]:
        """Keep any problem or warning as this feature's own, so that the others can go on."""
        try:
            yield
        except Killed:
            raise  # the locks that it passes on its way out clear up after it
        except WoodlotError as problem:
            self.problem = problem
        finally:
            self.warnings += self.workspace.fleet.take_warnings()

    def target_tip(self) -> str:
        feature, target = self.workspace.feature, self.target
        elsewhere = command("merge", feature.name, "--into BRANCH")
        if parent := open_parent(self.workspace.fleet, feature):
            raise WrongState(
                f"{feature.name} is built on {parent.name}, which has not landed",
                hint=f"merge {parent.name} first; `woodlot merge --all` takes them in order",
            )
        for other in self.workspace.fleet.registry.read().unfinished():
            if (other.git_dir, other.branch) == (feature.git_dir, target):
                hint = (
                    f"merge {other.name} first, or use `{elsewhere}`" if other.id != feature.id else elsewhere
                )
                raise WrongState(f"{target} is the branch of the feature {other.name}", hint=hint)
        if tip := self.workspace.repository.git.tip(target):
            return tip
        if feature.parent and target == feature.target:
            raise NotFound(
                f"the feature that {feature.name} is built on was abandoned, so {target} does not exist",
                hint=f"`{command('update', feature.name)}` moves it to the usual base",
            )
        raise NotFound(f"the target branch {target} does not exist", hint=elsewhere)
