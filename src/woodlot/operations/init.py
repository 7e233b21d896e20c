"""`init`: get a repository ready for woodlot."""

from woodlot.agents.claude import PROJECT_SETTINGS
from woodlot.model.config_template import config_template
from woodlot.model.feature import Record
from woodlot.operations.fleet import Fleet
from woodlot.operations.install import install
from woodlot.operations.trust import require_trust
from woodlot.store.settings import CONFIG_FILE, project_file, read_settings
from woodlot.system import files
from woodlot.system.repository import Repository


class Initialized(Record, frozen=True):
    config: str
    config_written: bool
    setup_script: str
    validation_command: str
    hooks: list[str]


def initialize(fleet: Fleet, repository: Repository) -> Initialized:
    fleet.caller.permit("init")
    settings = read_settings(fleet.home, repository)
    require_trust(fleet, repository, settings)
    install(fleet, repository, settings.config)
    absent = project_file(repository, CONFIG_FILE, "HEAD") is None
    if absent:
        files.write_atomically(repository.root / CONFIG_FILE, config_template({}).encode())
    return Initialized(
        config=str(repository.root / CONFIG_FILE),
        config_written=absent,
        setup_script=settings.config.setup_script or "",
        validation_command=settings.config.validation_command or "",
        hooks=[str(repository.root / PROJECT_SETTINGS)],
    )
