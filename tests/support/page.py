"""Opens scans in the web page, and reads what it shows."""

import json
import re
from typing import Any
from urllib.parse import quote

import numpy as np
from numpy.typing import NDArray

from tests.support.browser import Browser
from tests.support.daemon import Daemon


def open_scan(page: Browser, daemon: Daemon, source: Any, **state: Any) -> None:
    page.visit(f"{daemon.url}/#{quote(json.dumps({'source': source, 'row': 6, **state}))}")


def likeness(greys: NDArray[Any], image: NDArray[Any]) -> float:
    """The correlation of the screen with the image, as it would look with the default window."""
    rows, columns = (((np.arange(len(greys)) + 0.5) * n / len(greys)) for n in image.shape)
    sampled = image[np.ix_(rows.astype(int), columns.astype(int))]
    windowed = np.clip(sampled, *np.percentile(image, [0.5, 99.5]))
    return float(np.corrcoef(greys.ravel(), windowed.ravel())[0, 1])


def shows(page: Browser, pane: str, image: NDArray[Any]) -> bool:
    return likeness(page.greys(pane, len(image)), image) > 0.9995


def hover(page: Browser, pane: str) -> tuple[int, int, list[float]]:
    """Gives the column, the row and the values that the page reads out off the middle."""
    page.actions().move_to_element_with_offset(
        page.find(f"#{pane}-pane .picture"), 23, -17
    ).perform()
    text = page.find(f"#{pane}-pane .readout", "y").text
    x, y, *values = re.findall(r"-?\d[\d.e+-]*", text)
    return int(x), int(y), [float(value) for value in values]


def number(page: Browser, param: str) -> float:
    """What the box beside a slider holds."""
    return float(page.find(f"[data-param={param}] .number").get_property("value"))
