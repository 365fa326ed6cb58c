"""Drives the web page in headless Chromium, as a user would."""

from __future__ import annotations

import importlib
import shutil
import time
from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

T = TypeVar("T")

ENTER, RIGHT, DOWN, SHIFT = "\ue007", "\ue014", "\ue015", "\ue008"
SELECT_ALL = "\ue009a\ue000"
PATIENCE_S = 120
FLAGS = [
    "--headless=new",
    "--no-sandbox",  # which containers and root cannot have; it loads only our own page
    "--disable-gpu",
    "--disable-dev-shm-usage",
    "--disable-background-networking",
    "--disable-component-update",
    "--no-proxy-server",
    "--allow-insecure-localhost",  # a certificate that is its own authority
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    "--window-size=1400,1000",
]


def what_is_missing() -> str | None:
    try:
        importlib.import_module("selenium")
    except ImportError:
        return "selenium"
    return next((name for name in ("chromium", "chromedriver") if not shutil.which(name)), None)


class Browser:
    def __init__(self) -> None:
        # Imported late, so that the tests can be collected and skipped without it.
        self._webdriver = importlib.import_module("selenium.webdriver")
        services = importlib.import_module("selenium.webdriver.chrome.service")
        options = self._webdriver.ChromeOptions()
        options.binary_location = shutil.which("chromium")
        options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
        for flag in FLAGS:
            options.add_argument(flag)
        service = services.Service(shutil.which("chromedriver"))
        self.driver = self._webdriver.Chrome(service=service, options=options)

    def __enter__(self) -> Browser:
        return self

    def __exit__(self, *exception: object) -> None:
        self.driver.quit()

    def visit(self, url: str) -> None:
        self.driver.get(url)

    def script(self, source: str, *arguments: Any) -> Any:
        return self.driver.execute_script(source, *arguments)

    def until(self, condition: Callable[[], T | None], what: str = "") -> T:
        deadline = time.monotonic() + PATIENCE_S
        while not (value := condition()):
            assert (
                time.monotonic() < deadline
            ), f"Waited in vain for {what}. The page says: {self.texts('body')} {self.faults()}"
            time.sleep(0.02)
        return value

    def find(self, selector: str, text: str = "") -> Any:
        """Waits for a visible element that has the text in it."""
        source = """return [...document.querySelectorAll(arguments[0])].find(
            (each) => each.checkVisibility() && each.textContent.includes(arguments[1]))"""
        return self.until(lambda: self.script(source, selector, text), f"{selector} {text}")

    def texts(self, selector: str) -> list[str]:
        source = "return [...document.querySelectorAll(arguments[0])].map((e) => e.textContent)"
        return list(self.script(source, selector))

    def click(self, selector: str, text: str = "") -> None:
        """Looks again if the page has replaced the element meanwhile."""
        stale = importlib.import_module("selenium.common").StaleElementReferenceException

        def attempt() -> bool:
            try:
                self.find(selector, text).click()
            except stale:
                return False
            return True

        self.until(attempt, selector)

    def choose(self, selector: str, text: str) -> None:
        """Picks from a drop-down list, once it offers that."""
        menus = importlib.import_module("selenium.webdriver.support.select")
        menus.Select(self.find(selector, text)).select_by_visible_text(text)

    def type(self, selector: str, text: str) -> None:
        """Replaces what the field holds, and leaves it."""
        self.find(selector).send_keys(SELECT_ALL, text)
        self.script("document.activeElement.blur()")

    def actions(self) -> Any:
        return self._webdriver.ActionChains(self.driver, duration=0)

    def press(self, keys: str) -> None:
        self.script("document.activeElement.blur()")
        self.actions().send_keys(keys).perform()

    def drag(self, selector: str, start: int, *steps: int) -> None:
        """Sideways, from `start` pixels right of the element's middle."""
        actions = self.actions().move_to_element_with_offset(self.find(selector), start, 0)
        actions.click_and_hold()
        for step in steps:
            actions.move_by_offset(step, 0)
        actions.release().perform()

    def await_picture(self, pane: str, caption: str = "") -> str:
        """Waits until the pane is up to date and has the words in its caption, and gives that."""
        return str(self.find(f"#{pane}-pane[data-state=current] .caption", caption).text)

    def greys(self, pane: str, count: int = 48) -> NDArray[np.float64]:
        """What is on the screen, on a grid over the largest square in the middle of the pane."""
        source = """
            const [canvas, count] = [document.querySelector(arguments[0]), arguments[1]];
            const side = Math.min(canvas.width, canvas.height) - 12;
            const [left, top] = [(canvas.width - side) >> 1, (canvas.height - side) >> 1];
            const {data} = canvas.getContext("2d").getImageData(left, top, side, side);
            const at = (i) => Math.floor((i + 0.5) * side / count);
            return Array.from({length: count * count},
                (_, i) => data[4 * (at(Math.floor(i / count)) * side + at(i % count))]);"""
        greys = self.script(source, f"#{pane}-pane .picture", count)
        return np.array(greys, dtype=np.float64).reshape(count, count)

    def faults(self) -> list[str]:
        """Exceptions and breaches of the security policy since the last call."""
        entries = self.driver.get_log("browser")
        return [
            e["message"] for e in entries if e["level"] == "SEVERE" and e["source"] != "network"
        ]
