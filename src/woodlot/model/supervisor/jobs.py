"""The names of the jobs: the work that woodlot does in a process of its own."""

from enum import StrEnum


class Job(StrEnum):
    """`background/jobs.py` has what each one runs. Those that the supervisor starts are named as its `Action`."""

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
    SECOND_OPINION = "opinion"
    WATCH_OUTSIDE = "notice"
    FOLLOW_PARENT = "follow-parent"

    # What the hook asks for. It uses the values, as it imports no enum.
    WRITE_INDEX = "index"
    CLAIM = "claim"
    FOLLOW_SESSION = "follow"
    COLLECT_MESSAGES = "collect-mail"
    WAKE_SUPERVISOR = "wake"
