"""The channels that notify the person: tmux, the desktop, `notify_urls` and `notify_command`."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlencode

from woodlot.model.errors import External, WoodlotError
from woodlot.model.guard.permissions import JOB
from woodlot.model.sandbox.secrets import masked, secret_values
from woodlot.model.spawning.queue import QueuedTask
from woodlot.model.supervisor.jobs import Job
from woodlot.model.text import printable
from woodlot.operations.core.fleet import Fleet
from woodlot.operations.core.operation import operation
from woodlot.operations.core.queue import item_repository
from woodlot.operations.repository.trust import require_trust
from woodlot.store.launchers import job_command
from woodlot.store.settings import read_settings, users_config
from woodlot.system import programs, tmux
from woodlot.system.platforms import desktop

APPRISE_HINT = "install woodlot with its extra, as in `pip install '.[notify]'`"


def notify_through(fleet: Fleet, name: str, *channels: Callable[[], object]) -> None:
    """Call every channel. One that fails gives a warning, and does not silence the others."""
    for channel in channels:
        try:
            channel()
        except (WoodlotError, OSError) as error:
            fleet.warn(f"a notification for {name} failed: {error}")


def notify_in_tmux(fleet: Fleet, socket: str, message: str) -> None:
    if programs.find("tmux", fleet.env):  # a controller whose agents are all on hosts needs none
        tmux.Tmux(socket, fleet.env).announce(f"woodlot: {message}")


def notify_on_desktop(fleet: Fleet, message: str) -> None:
    args = desktop.notification_command(message)
    if programs.find(args[0], fleet.env):
        programs.run(args, cwd=Path("/"), env=fleet.env, accept=programs.ANY_EXIT, timeout=10)


def notify_by_urls(fleet: Fleet, name: str, message: str, page: str) -> None:
    """Send the message to `notify_urls`, from another process so that a service that is down delays nothing.

    If `web_url` is set, a link to that `page` of the web interface is added.
    """
    config = users_config(fleet.home)
    if config.notify_urls:
        link = ""
        if config.web_url:
            link = f"{config.web_url.rstrip('/')}/{page}?{urlencode({'name': name})}"
        variables = {"NOTIFY_FEATURE": name, "NOTIFY_MESSAGE": f"{message}\n{link}".strip()}
        programs.detach(
            job_command(fleet.home, Job.PUSH_NOTIFICATION),
            env=fleet.env | variables,
            log=fleet.home.supervisor_log,
        )


@operation(JOB)
def push(fleet: Fleet) -> None:
    """Send the notification in this process's environment to each of `notify_urls`.

    A URL may hold a secret, so none is ever logged.
    """
    try:
        import apprise  # optional, and slow
    except ImportError:
        raise External("notify_urls needs apprise", hint=APPRISE_HINT) from None
    from concurrent.futures import ThreadPoolExecutor  # slow, and other channels do not need it

    # Otherwise each message would name an icon on a public site.
    plain = apprise.AppriseAsset(image_url_mask="", image_url_logo="")

    def send(number: int, url: str) -> None:
        service = apprise.Apprise(asset=plain)
        title = f"woodlot: {fleet.env['NOTIFY_FEATURE']}"
        body = fleet.env["NOTIFY_MESSAGE"]
        if not (
            service.add(url) and service.notify(title=title, body=body, body_format=apprise.NotifyFormat.TEXT)
        ):
            fleet.warn(f"number {number} of notify_urls is not valid, or did not accept the notification")

    urls = users_config(fleet.home).notify_urls
    with ThreadPoolExecutor(len(urls) or 1) as pool:
        list(pool.map(send, range(1, len(urls) + 1), urls))


def announce_queued(fleet: Fleet, item: QueuedTask, reason: str) -> None:
    """Notify the person about a queued task through every channel, with secrets masked."""
    secrets = secret_values(fleet.env)
    with suppress(WoodlotError):
        secrets += secret_values(fleet.backlog.environment(item))

    reason = masked(reason, secrets)
    message = printable(f"{item.name}: {reason}")
    notify_through(
        fleet,
        item.name,
        lambda: notify_by_urls(fleet, item.name, printable(reason), "feature"),
        lambda: notify_on_desktop(fleet, message),
        lambda: notify_in_tmux(fleet, tmux.current_socket(fleet.env), message),
        lambda: _run_notify_command(fleet, item, message),
    )


def _run_notify_command(fleet: Fleet, item: QueuedTask, message: str) -> None:
    repository = item_repository(fleet, item)
    settings = read_settings(fleet.home, repository)
    script = settings.config.notify_command
    if script:
        require_trust(fleet, repository, settings)
        env = fleet.env | {"NOTIFY_FEATURE": item.name, "NOTIFY_MESSAGE": message, "REPO_ROOT": item.repo}
        programs.run(["/bin/sh", "-c", script], cwd=repository.root, env=env, timeout=30)
