"""Driving the workspace as a person at the keyboard would."""

import asyncio

from textual import events
from textual.keys import _character_to_key

from thoughtdag.tui.canvas.page import CanvasPage
from thoughtdag.tui.flows.waits import Waiting


def key_event(key):
    character = " " if key == "space" else key if len(key) == 1 else None
    return events.Key(_character_to_key(character) if character else key, character)


class User:
    def __init__(self, pilot):
        self.pilot = pilot
        self.app = pilot.app

    @property
    def state(self):
        return self.app.page.state

    @property
    def canvas(self):
        return self.state.canvas

    @property
    def message(self):
        return self.app.page.footer.message

    @property
    def screen(self):
        return "\n".join(strip.text for strip in self.app.screen._compositor.render_strips())

    def row(self, text):
        return next(line for line in self.screen.splitlines() if text in line)

    @property
    def graph(self):
        """The text of the graph's pane alone."""
        region = self.app.page.graph_pane.region
        return "\n".join(
            line[region.x : region.right] for line in self.screen.splitlines()[region.y : region.bottom]
        )

    def lane(self, text):
        return next(line for line in self.graph.splitlines() if text in line)

    async def leave_composer(self):
        if isinstance(self.app.page, CanvasPage) and self.state.composing:
            await self.press("escape")

    async def press(self, keys):
        """All at once, as they come over a slow link."""
        await self._send(map(key_event, keys.split()))

    async def type(self, text):
        await self._send(map(key_event, text))

    async def paste(self, text):
        await self._send([events.Paste(text)])

    async def run(self, title):
        """A command from the palette."""
        await self._send(map(key_event, ["ctrl+p", *title, "enter"]))

    async def ask(self, question, key="a"):
        """One question, after which the composer is left."""
        await self._send(map(key_event, [key, *question, "enter"]))
        await self.answers()
        if self.state.composing and not self.state.draft.question and not self.app.page.dialog:
            said = self.app.page.footer.message, self.app.page.footer.tone
            await self.press("escape")
            if said[0] and not self.message:
                self.app.page.say(*said)

    async def answers(self):
        await self.state.jobs.idle()
        await self.settle()

    async def until(self, condition):
        async with asyncio.timeout(20):
            while not (condition in self.screen if isinstance(condition, str) else condition()):  # noqa: ASYNC110
                await asyncio.sleep(0.01)

    async def still(self):
        """Until what follows a pause in typing has come too."""
        before = None
        while before != (before := self.screen):
            await asyncio.sleep(0.2)
            await self.settle()

    async def _send(self, inputs):
        for event in inputs:
            await self.app.on_event(event)
        await self.settle()

    async def settle(self):
        async with asyncio.timeout(30):
            await self.app.keyboard.settled()
            while isinstance(self.app.page.dialog, Waiting):
                await asyncio.sleep(0.01)
                await self.app.keyboard.settled()
            await self.pilot.pause(0)
            await self.app.page.caught_up()
            await self.pilot.pause(0)
