"""A real browser that can reach this machine and nothing else.

with open_browser() as browser:
    visit = browser.visit("http://127.0.0.1:8501", width=360, dark=True)
    visit.page.get_by_role("button", name="Re-roll").click()
    visit.assert_clean()
"""

import os
import re
import shutil
import socket
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from playwright import sync_api

NAMES = ("chromium", "chromium-browser", "google-chrome", "google-chrome-stable", "chrome")
FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    # Each visitor's address bar and spare process would take a second. This replaces Playwright's
    # list, so it repeats the features that call home or that change how pages load.
    "--disable-features=WebUIOmniboxPopup,WebUIOmniboxAimPopup,WebUIOmniboxFullPopup,AimEnabled,"
    "OptimizationHints,NetworkTimeServiceQuerying,PreconnectToSearch,MediaRouter,LensOverlay,"
    "HttpsUpgrades,HttpsFirstBalancedModeAutoEnable,PaintHolding,DestroyProfileOnBrowserClose,"
    "AvoidUnnecessaryBeforeUnloadCheckSync,ThirdPartyStoragePartitioning,"
    "SpareRendererForSitePerProcess,Translate,AutofillServerCommunication",
]
# A pattern, since a function would bring every local request through Python too.
OUTSIDE = re.compile(r"^(https?|wss?)://(?!(127\.0\.0\.1|localhost|\[::1\])(:\d+)?/)")
AXE = Path(__file__).parents[1] / "node_modules" / "axe-core" / "axe.min.js"  # From `npm ci`.
# Code, and the texts that the models read, are English in every edition.
ENGLISH = r"""(top) => {
  const found = new Set(), isEnglish = (text) => /([A-Za-z]+,? ){3}[a-z]+/.test(text)
    && !/\p{Script=Han}/u.test(text);
  const walk = (node) => {
    if (node.matches("pre, code, style, script, textarea, bdi, .math, [lang=en]")) return;
    if (!node.checkVisibility() && getComputedStyle(node).display !== "contents") return;
    const shown = [...(node.shadowRoot ?? node).childNodes];
    const isText = shown.some((child) => child instanceof Text && child.data.trim());
    const labels = ["aria-label", "title", "placeholder"].map((name) => node.getAttribute(name));
    for (const text of [isText && node.textContent, ...labels])
      if (text && isEnglish(text)) found.add(text.trim().slice(0, 90));
    if (isText && /\p{Script=Han}/u.test(node.textContent)) return;
    [...node.children, ...(node.shadowRoot?.children ?? [])].forEach(walk);
  };
  walk(top);
  return [...found];
}"""
PATIENCE_MS = 90_000  # Generous, because a busy machine is no reason to fail.


@dataclass
class Visit:
    page: sync_api.Page
    blocked: list[str] = field(default_factory=list)  # Requests that would have left the machine.
    errors: list[str] = field(default_factory=list)  # Uncaught errors in the page's scripts.

    def assert_clean(self) -> None:
        assert self.blocked == [], f"The page asked for {self.blocked}"
        assert self.errors == [], f"The page's scripts failed with {self.errors}"


@dataclass
class Browser:
    chromium: sync_api.Browser

    def visit(
        self,
        url: str = "about:blank",
        *,
        width: int = 1280,
        height: int = 900,
        dark: bool = False,
        touch: bool = False,
        still: bool = False,
    ) -> Visit:
        """Open a page as a new visitor, who shares nothing with the others."""
        context = self.chromium.new_context(
            viewport={"width": width, "height": height},
            color_scheme="dark" if dark else "light",
            has_touch=touch,
            reduced_motion="reduce" if still else "no-preference",
            service_workers="block",  # Their requests would not pass through the routes below.
        )
        context.set_default_timeout(PATIENCE_MS)
        visit = Visit(context.new_page())

        def block(route: sync_api.Route) -> None:
            visit.blocked.append(route.request.url)
            route.abort()

        context.route(OUTSIDE, block)
        # A routed socket is connected to no server unless the handler asks for that.
        context.route_web_socket(OUTSIDE, lambda routed: visit.blocked.append(routed.url))
        visit.page.on("pageerror", lambda error: visit.errors.append(str(error)))
        visit.page.goto(url)
        return visit


def serious_faults(page: sync_api.Page, within: str = "body") -> list[str]:
    """What axe-core, an automated check of accessibility, rates as serious or critical."""
    if not page.evaluate("'axe' in window"):
        page.evaluate(AXE.read_text(encoding="utf-8") + ";0")
    found = page.evaluate("within => axe.run(within, {resultTypes: ['violations']})", within)
    return [
        f"{rule['id']}: {node['html'][:120]} {node['failureSummary'][:260]}"
        for rule in found["violations"]
        for node in rule["nodes"][:3]
        if node["impact"] in ("serious", "critical")
    ]


def english_in(page: sync_api.Page, within: str = "body") -> list[str]:
    """Each visible text or label that has four English words in a row, and no Chinese."""
    return list(page.locator(within).first.evaluate(ENGLISH))


def chromium_path() -> str | None:
    """With none, Playwright takes its own, or says how to install it."""
    return os.environ.get("LMCORE_CHROMIUM") or next(filter(None, map(shutil.which, NAMES)), None)


@contextmanager
def open_browser() -> Iterator[Browser]:
    sync_api.expect.set_options(timeout=PATIENCE_MS)
    with sync_api.sync_playwright() as playwright:
        chromium = playwright.chromium.launch(executable_path=chromium_path(), args=FLAGS)
        try:
            yield Browser(chromium)
        finally:
            chromium.close()


@contextmanager
def running_explorer(
    *flags: str, python: str = sys.executable, **options: Any
) -> Iterator[tuple[str, int]]:
    """`lmcore explore` on a free port. Gives its address and its process id."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    command = [python, "-m", "lmcore", "explore", "--no-browser", "--port", str(port)]
    with subprocess.Popen(
        [*command, *flags], stdout=subprocess.PIPE, encoding="utf-8", **options
    ) as process:
        try:
            url = f"http://127.0.0.1:{port}"
            assert process.stdout is not None and url in process.stdout.readline()
            yield url, process.pid
        finally:
            process.kill()
