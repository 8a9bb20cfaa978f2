"""A virtual screen, and the windows on it."""

import os
import subprocess
import time
from pathlib import Path

from PIL import ImageGrab
from recipe.target import CACHE

SCREENSHOTS = CACHE / "screenshots"


class Screen:
    def __init__(self):
        command = ["Xvfb", "-displayfd", "1", "-noreset", "-nolisten", "unix", "-screen", "0", "1440x900x24"]
        self.server = subprocess.Popen(command, stdout=subprocess.PIPE, text=True)
        self.display = ":" + self.server.stdout.readline().strip()

    def windows(self, title):
        return self._xdotool("search", "--onlyvisible", "--name", title).split()

    def wait_for(self, program, title):
        """Until `program` shows a window and has nothing left to do."""
        quiet, deadline = 0, time.monotonic() + 600
        while quiet < 20:
            assert program.poll() is None, "The program ended."
            assert time.monotonic() < deadline, "No window came to rest."
            time.sleep(0.1)
            quiet = 0 if _busy() or not self.windows(title) else quiet + 1

    def photograph(self, name):
        SCREENSHOTS.mkdir(exist_ok=True)
        picture = ImageGrab.grab(xdisplay=self.display)
        picture.save(SCREENSHOTS / f"{name}.png")
        return picture

    def press(self, title, keys):
        self._xdotool("windowfocus", "--sync", self.windows(title)[-1], "sleep", "1", "key", keys)

    def _xdotool(self, *words):
        environment = os.environ | {"DISPLAY": self.display}
        return subprocess.run(["xdotool", *words], env=environment, capture_output=True, text=True).stdout


def _busy():
    """Whether a thread of another process is running. /proc shows only what the checks started."""
    for task in Path("/proc").glob("[0-9]*/task/*/stat"):
        try:
            if int(task.parts[2]) != os.getpid() and task.read_text().rpartition(") ")[2][0] in "RD":
                return True
        except OSError:
            return True  # it has just ended
    return False
