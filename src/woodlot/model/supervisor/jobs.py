"""The names of the jobs: the work that woodlot does in a process of its own."""

from enum import StrEnum


class Job(StrEnum):
    """The name of a job. `background/jobs.py` says what each one runs.

    A job that the supervisor starts has the same value as the `Action` that starts it.
    """

    # For the whole fleet.
    SUPERVISE = "supervise"
    START_QUEUED = "start"
    WATCH_HOSTS = "watch-hosts"
    SWEEP_TRASH = "sweep"
    MAKE_SPARES = "warm"
    PUSH_NOTIFICATION = "push"
    REPORT_FAILING_JOB = "announce-dying"

    # For one feature.
    RUN_AGENT = "pane"
    SET_UP = "prepare"
    REVIEW_POPUP = "review"
    DEV_SERVER = "serve"
    AGENT_REQUEST = "check"
    DELIVER = "deliver"
    CHECKPOINT = "checkpoint"
    NOTIFY = "notify"
    POLL = "poll"
    BACKGROUND_CHECK = "side-check"
    MEASURE = "measure"
    SECOND_OPINION = "opinion"
    WATCH_OUTSIDE = "notice"
    FOLLOW_PARENT = "follow-parent"
    SEND_BACK_CONFLICTS = "send-back-conflicts"
    LOOK_FOR_MERGE = "look-for-merge"
    FINISH_REVERT = "finish-revert"

    # Requested by the hook, which spells out the values because it does not import `enum`.
    WRITE_INDEX = "index"
    CLAIM = "claim"
    FOLLOW_SESSION = "follow"
    COLLECT_MESSAGES = "collect-mail"
    WAKE_SUPERVISOR = "wake"
