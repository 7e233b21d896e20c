"""The `web` command, which serves the web page and shows the codes that pair a browser with it."""

import json
import os
import sys
import threading
import time
from contextlib import suppress

import click

from woodlot.cli import terminal
from woodlot.cli.context import open_fleet
from woodlot.cli.options import command, json_of
from woodlot.model.results import Result, encoded
from woodlot.model.text import counted
from woodlot.operations.core.context import Origin
from woodlot.operations.core.fleet import Fleet
from woodlot.operations.pairing import CODE_SECONDS, Forgotten, Pairing, forget_browsers, start_pairing
from woodlot.system import clock
from woodlot.system.platforms.desktop import has_desktop

_PORT = 7420  # a browser keeps its token by address, so the port stays the same
_BROWSER_CODE_SECONDS = 60


class Serving(Result, frozen=True):
    """A server that has started. It is printed on one line, and again for each line that it reads."""

    url: str  # its address
    pairing: str  # the code for `POST /api/pair`, which works once
    link: str  # opens the page and pairs it; it begins with web_url, if that is set
    expires_at: str  # when the code stops working


@command()
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    default=_PORT,
    show_default=True,
    help="Listen on this port. 0 picks a free one.",
)
@click.option(
    "--dev-port",
    type=click.IntRange(0, 65535),
    help="Serve dev servers to paired browsers from this port upwards. By default, the one after --port.",
)
@click.option(
    "--bind",
    "--host",
    "host",
    default="127.0.0.1",
    show_default=True,
    metavar="ADDRESS",
    help="Listen on this address.",
)
@click.option(
    "--allow-host",
    "allowed",
    multiple=True,
    metavar="NAME",
    help="Also accept requests for this host name, such as a proxy's.",
)
@click.option("--forget", is_flag=True, help="Unpair every browser, and exit.")
@json_of(Serving, Forgotten)
def web(
    port: int, dev_port: int | None, host: str, allowed: tuple[str, ...], forget: bool, as_json: bool
) -> None:
    """Serve the page for reviewing and answering from a browser or a phone, until Ctrl-C.

    It shows a code that pairs one browser. Enter makes another.
    """
    fleet = open_fleet("web")
    if not forget:
        serve(fleet, host, port, allowed, as_json=as_json, dev_port=dev_port)
        return

    result = forget_browsers(fleet)
    if as_json:
        terminal.print_json(result)
    else:
        terminal.say(f"Forgot {counted(result.forgotten, 'browser')}")


def serve(
    fleet: Fleet,
    host: str,
    port: int,
    allowed: tuple[str, ...],
    *,
    as_json: bool,
    dev_port: int | None = None,
) -> None:
    """Run the web server until Ctrl-C. Show a pairing code at the start, and another at each Enter."""
    pairing = start_pairing(fleet)
    from woodlot.web.server import Server  # imported here because the web server is slow to load

    server = Server(fleet.context._replace(origin=Origin.PERSON), pairing, host, port, allowed, dev_port)
    if not server.is_loopback:
        fleet.warn(
            f"{host} is not loopback, and nothing here is encrypted: whoever can listen in can approve code"
        )

    def show_code_on_each_enter() -> None:
        # A line that has no end, as from /dev/zero, is not someone pressing Enter.
        while sys.stdin and sys.stdin.readline(1000).endswith("\n"):
            _show_pairing_code(pairing, server.url, as_json)

    _show_pairing_code(pairing, server.url, as_json)
    threading.Thread(target=show_code_on_each_enter, daemon=True).start()
    if not as_json:
        threading.Thread(target=_open_browser, args=(pairing, server.url), daemon=True).start()
    with suppress(KeyboardInterrupt):
        server.serve_until_stopped()


def _show_pairing_code(pairing: Pairing, url: str, as_json: bool) -> None:
    """Make a new pairing code, and print its link: as JSON, or as text with a QR code."""
    code = pairing.new_code()
    link = f"{pairing.public_url or url}/#pair={code}"  # a fragment is sent to no server and kept in no log
    if as_json:
        expires_at = clock.iso(time.time() + CODE_SECONDS)
        click.echo(json.dumps(encoded(Serving(url, code, link, expires_at))))
        return

    import segno  # imported here because it is slow to load

    segno.make(link, error="l", micro=False).terminal(compact=True, border=2)
    click.echo(
        f"woodlot is at {url}. To pair a browser, scan that, or open\n  {terminal.styled(link, bold=True)}"
    )
    terminal.say("It works once, for ten minutes. Enter makes another, and Ctrl-C stops the server.")


def _open_browser(pairing: Pairing, url: str) -> None:
    """Open the page, already paired, in this machine's browser if there is a desktop."""
    import webbrowser  # imported here because it is slow to load

    # Without a desktop, as over ssh, a text browser would take the terminal.
    if has_desktop(os.environ) or "BROWSER" in os.environ:
        # Other processes can read a browser's arguments, so it gets a separate code, which is used at once.
        code = pairing.new_code("browser", _BROWSER_CODE_SECONDS)
        webbrowser.open(f"{url}/#pair={code}")
