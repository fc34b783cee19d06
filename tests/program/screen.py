"""A virtual display, and a program's window on it."""

import contextlib
import os
import subprocess
import time

from pictures import pixels
from PIL import ImageGrab
from support import BUILD, PROGRAM, installed

WIDTH, HEIGHT = 1000, 640


@contextlib.contextmanager
def virtual_display(*options):
    """Yields its name."""
    command = [installed("Xvfb"), "-displayfd", "1", "-noreset", "-screen", "0", f"{WIDTH}x{HEIGHT}x24", *options]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as server:
        try:
            yield ":" + server.stdout.readline().strip()
        finally:
            server.terminate()


class Window:
    def __init__(self, display, command, cwd="/"):
        self.display, self.xdotool = display, installed("xdotool")
        self.environment = {"DISPLAY": display, "PATH": os.defpath}
        self.process = subprocess.Popen(
            map(str, command), env=self.environment, cwd=cwd, stdout=subprocess.PIPE, text=True
        )

    def __enter__(self):
        self.send("mousemove", WIDTH // 2, HEIGHT // 2)
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.communicate()

    def send(self, *words):
        subprocess.run([self.xdotool, *map(str, words)], env=self.environment, check=True)

    def shows(self, condition):
        """Waits for a picture that meets the condition and stays, and returns it."""
        last, deadline = None, time.monotonic() + 90
        while time.monotonic() < deadline:
            assert self.process.poll() is None
            picture = pixels(ImageGrab.grab(xdisplay=self.display))
            if last is not None and (picture == last).all() and condition(picture):
                return picture
            last = picture
            time.sleep(0.05)
        ImageGrab.grab(xdisplay=self.display).save(BUILD / "failed-window.png")
        raise AssertionError(f"the window never showed that, but {BUILD / 'failed-window.png'}")

    def after(self, keys, condition):
        self.send("key", *keys.split())
        return self.shows(condition)


def viewer(display, *arguments, cwd="/"):
    return Window(display, [PROGRAM, "view", *arguments, "--size", f"{WIDTH}x{HEIGHT}"], cwd)
