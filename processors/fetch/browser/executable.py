"""Finds the browser's program."""

import shutil
import sys
from pathlib import Path

_NAMES = ("chromium", "chromium-browser", "google-chrome-stable", "google-chrome", "chrome", "chromium-headless-shell")
_MAC_PROGRAMS = tuple(f"/Applications/{name}.app/Contents/MacOS/{name}" for name in ("Chromium", "Google Chrome"))
_INSTALLERS = {
    "apt-get": "sudo apt-get install chromium",
    "dnf": "sudo dnf install chromium",
    "zypper": "sudo zypper install chromium",
    "pacman": "sudo pacman -S chromium",
    "apk": "sudo apk add chromium",
}


class NoBrowser(Exception):
    """The message says what to do."""


def find_executable(given: str | None, job_folder: Path) -> str:
    """The program that `browser.executable` names, or else Chromium or Chrome from PATH. Raises NoBrowser."""
    if given:
        found = shutil.which(job_folder / Path(given).expanduser() if "/" in given else given)
        if found is None:
            raise NoBrowser(f"{given} is no program that can be run; correct it, or leave it out to search PATH")
        return str(Path(found).absolute())
    for name in (*_NAMES, *_MAC_PROGRAMS):
        if found := shutil.which(name):
            return found
    advice = f"install it with `{_install_command()}`, or name it in browser.executable"
    raise NoBrowser(f"neither Chromium nor Chrome is on PATH; {advice}")


def _install_command() -> str:
    if sys.platform == "darwin":
        return "brew install --cask google-chrome"
    return next((command for tool, command in _INSTALLERS.items() if shutil.which(tool)), _INSTALLERS["apt-get"])
