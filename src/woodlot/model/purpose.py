"""Why a feature's lock is held."""

from enum import StrEnum


class Purpose(StrEnum):
    """The values are left in lock files, where other releases read them, and `list` shows them."""

    ADOPTING = "adopting"
    APPROVING = "approving"
    CHECKING = "checking"
    CREATING = "creating"
    MENDING = "mending"
    MERGING = "merging"
    PUSHING = "pushing"
    QUEUED = "queued"
    REMOVING = "removing"
    REOPENING = "reopening"
    RESTORING = "restoring"
    SETTING_UP = "setting up"
    STARTING = "starting"
    UPDATING = "updating"
