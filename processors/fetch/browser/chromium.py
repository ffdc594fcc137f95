"""Starts Chromium with no network, and sees that it ends with the crawl."""

import asyncio
import logging
import os
import socket
import subprocess
import tempfile
from pathlib import Path
from typing import Self

from toecrawl.engine.api import CrawlError
from toecrawl.engine.util.text import printable
from toecrawl.processors.fetch.browser.devtools import DevTools, DevToolsError

START_SECONDS = 60
_DISABLED_FEATURES = (
    # A page and all its frames are one process, which one DevTools session sees whole.
    "IsolateOrigins,site-per-process,IsolateSandboxedIframes",
    # A tab keeps that process from page to page.
    "BackForwardCache,ProactivelySwapBrowsingInstance,RenderDocument,SpareRendererForSitePerProcess",
    # These would ask for other URLs than the page's, or use the local network.
    "HttpsUpgrades,HttpsFirstBalancedModeAutoEnable,Prerender2,WebRtcHideLocalIpsWithMdns,MediaRouter",
    "DialMediaRouteProvider,LocalNetworkAccessChecks",
    # Nobody sees the window.
    "Translate,OptimizationHints,PaintHolding,AutofillServerCommunication,GlobalMediaControls,LensOverlay",
    "WebUIOmniboxPopup,WebUIOmniboxAimPopup,WebUIOmniboxFullPopup,InitialWebUI,WebUIReloadButton,PreloadTopChromeWebUI",
)
_HEADLESS = ("--headless", "--block-new-web-contents", "--disable-gpu", "--hide-scrollbars", "--mute-audio")
_FLAGS = (
    "--remote-debugging-pipe",
    "--no-startup-window",
    # No name resolves, and that goes for IP addresses too. Only WebRTC's UDP does not ask the resolver.
    "--host-resolver-rules=MAP * ~NOTFOUND",
    "--webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--force-webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--no-proxy-server",
    "--deny-permission-prompts",
    "--disable-site-isolation-trials",
    "--renderer-process-limit=1",  # for each tab, since no two share a profile
    f"--disable-features={','.join(_DISABLED_FEATURES)}",
    # Every tab draws and runs as if it were in front.
    "--disable-background-timer-throttling",
    "--disable-backgrounding-occluded-windows",
    "--disable-renderer-backgrounding",
    "--disable-ipc-flooding-protection",
    "--js-flags=--max-old-space-size=1024",
    "--disable-background-networking",
    "--disable-breakpad",
    "--disable-component-extensions-with-background-pages",
    "--disable-component-update",
    "--disable-default-apps",
    "--disable-extensions",
    "--disable-field-trial-config",
    "--disable-hang-monitor",
    "--disable-sync",
    "--no-default-browser-check",
    "--no-first-run",
    "--password-store=basic",
    "--use-mock-keychain",
)
_INHERITED = ("PATH", "HOME", "LANG", "LC_", "TZ", "LD_LIBRARY_PATH", "FONTCONFIG_", "CHROME_DEVEL_SANDBOX")
"""The browser gets no other environment variables, since the job's secrets are among them."""
_OF_THE_DESKTOP = ("DISPLAY", "XAUTHORITY", "WAYLAND_DISPLAY", "XDG_RUNTIME_DIR", "XDG_SESSION_TYPE")
_ON_THE_PIPE = 'exec "$@" 3<&0 4>&0 </dev/null'
_UNTIL_THE_CRAWL_ENDS = 'read -r _; kill -s KILL -- "-$1"; rm -rf "$2" || { sleep 1; rm -rf "$2"; }'
log = logging.getLogger(__name__)


class Chromium:
    """One browser. A shell waits beside it on a pipe from this process, and kills it when that pipe closes."""

    def __init__(self, executable: str, is_shown: bool) -> None:
        self.devtools = DevTools()
        self._folder = Path(tempfile.mkdtemp(prefix="toecrawl-"))  # short, since the browser puts a socket in it
        inherited = _INHERITED + _OF_THE_DESKTOP if is_shown else _INHERITED
        environment = {name: value for name, value in os.environ.items() if name.startswith(inherited)}
        environment |= dict.fromkeys(("TMPDIR", "XDG_CONFIG_HOME", "XDG_CACHE_HOME"), str(self._folder))
        command = [executable, *(() if is_shown else _HEADLESS), *_FLAGS, f"--user-data-dir={self._folder / 'profile'}"]
        if os.geteuid() == 0:
            command.append("--no-sandbox")
        self._socket, its_end = socket.socketpair()
        with its_end, (self._folder / "output").open("wb") as output:
            self._process = subprocess.Popen(
                ["/bin/sh", "-c", _ON_THE_PIPE, "sh", *command],
                stdin=its_end.fileno(),
                stdout=output,
                stderr=output,
                env=environment,
                start_new_session=True,
            )
        self._guard = subprocess.Popen(
            ["/bin/sh", "-c", _UNTIL_THE_CRAWL_ENDS, "sh", str(self._process.pid), str(self._folder)],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
        self._is_connected = False

    @classmethod
    async def start(cls, executable: str, *, is_shown: bool = False) -> Self:
        """Raises CrawlError, with the browser's last words, if it does not answer."""
        browser = cls(executable, is_shown)
        try:
            await asyncio.get_running_loop().create_unix_connection(lambda: browser.devtools, sock=browser._socket)
            browser._is_connected = True
            async with asyncio.timeout(START_SECONDS):
                version = await browser.devtools.ask("Browser.getVersion")
        except (DevToolsError, TimeoutError):
            said = browser._last_words()
            await browser.close()
            advice = "name another in browser.executable"
            raise CrawlError(printable(f"the browser {executable} did not start: {said}; {advice}")) from None
        except BaseException:
            await browser.close()
            raise
        log.debug("started %s as process %d", version["product"], browser._process.pid)
        return browser

    def _last_words(self) -> str:
        lines = (self._folder / "output").read_text(errors="replace").strip().splitlines()
        fatal = [line for line in lines if "FATAL" in line or "sandbox" in line]
        return (fatal or lines or ["it said nothing"])[-1][-600:]

    def kill(self) -> None:
        assert self._guard.stdin
        self._guard.stdin.close()
        if self._is_connected:
            self.devtools.close()
        else:
            self._socket.close()

    async def close(self) -> None:
        self.kill()
        # The browser is reaped last, so that its number is no other process's when the guard uses it.
        await asyncio.to_thread(lambda: (self._guard.wait(), self._process.wait()))
