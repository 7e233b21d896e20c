"""Driving the dashboard with Textual's pilot, in this process but in the test's world."""

import asyncio
import contextlib
import os
import time
from unittest import mock

from woodlot.cli.context import shell_context
from woodlot.dashboard.app import Woodlot
from woodlot.dashboard.fleet_screen import FleetScreen


class Driver:
    """Presses the dashboard's keys, and reads its screen."""

    def __init__(self, pilot):
        self.pilot = pilot
        self.app = pilot.app

    def text(self):
        """Return the text on the screen."""
        return "\n".join(strip.text for strip in self.app.screen._compositor.render_strips())

    async def until(self, condition):
        deadline = time.monotonic() + 60
        while not condition():
            assert time.monotonic() < deadline, (
                f"{self.text()}\n{[note.message for note in self.app._notifications]}"
            )
            await asyncio.sleep(0.15)

    async def settled(self):
        """Return the text on the screen, once it has stopped changing."""
        previous = None
        while (text := self.text()) != previous:
            previous = text
            await self.pilot.pause(0.3)
        return text

    async def sees(self, *texts):
        """Wait until the screen shows all of these texts."""
        await self.until(lambda: all(text in self.text() for text in texts))

    async def lacks(self, text):
        """Wait until the screen does not show this text."""
        await self.until(lambda: text not in self.text())

    async def told(self, text):
        """Wait for a notification that contains this text."""
        await self.until(lambda: any(text in note.message for note in self.app._notifications))

    def styled(self, wanted):
        """Return the pieces of text on the screen whose style satisfies `wanted`."""
        strips = self.app.screen._compositor.render_strips()
        return [piece.text for strip in strips for piece in strip if piece.style and wanted(piece.style)]

    async def press(self, *keys, then=None):
        """Press these keys, and wait until the screen shows the text `then`, if given."""
        await self.pilot.press(*keys)
        if then:
            await self.sees(then)


def pilot_dashboard(project, story, size=(80, 24), env=None, *, with_news=False):
    """Open the dashboard in a project, and run the coroutine function `story` with its `Driver`."""

    async def run():
        async with Woodlot(FleetScreen(shell_context("dashboard"))).run_test(size=size) as pilot:
            await story(Driver(pilot))
            pilot.app.workers.cancel_all()  # as a real exit does; run_test takes the widgets away first

    if not with_news:  # which would repeat the table's words
        project.woodlot("history", "--unseen")
    with (
        mock.patch.dict(os.environ, project.world.env | (env or {}), clear=True),
        contextlib.chdir(project.root),
    ):
        asyncio.run(run())
