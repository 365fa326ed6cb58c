"""Where the daemon is and how to be let in, from arguments and the environment."""

from __future__ import annotations

import os
import re
import ssl
from dataclasses import dataclass, field
from pathlib import Path
from typing import Union
from urllib.parse import urlsplit

DEFAULT_URL = "http://127.0.0.1:8470"

LocalPath = Union[str, "os.PathLike[str]"]


@dataclass(frozen=True)
class Settings:
    url: str
    host: str
    port: int
    prefix: str  # of every route, behind a reverse proxy
    tls: ssl.SSLContext | None
    token: str | None = field(repr=False)


def read_settings(
    url: str | None, token: str | None, token_file: LocalPath | None, ca_file: LocalPath | None
) -> Settings:
    url = url or os.environ.get("TOMOD_URL") or DEFAULT_URL
    url = (url if "://" in url else f"http://{url}").rstrip("/")
    parts = urlsplit(url)
    if parts.username is not None:
        raise ValueError("The URL cannot hold a user or a password. Pass token= instead.")
    if parts.scheme not in ("http", "https") or not parts.hostname:
        raise ValueError(f"{url!r} is not a daemon's URL, such as {DEFAULT_URL!r}.")
    is_secure = parts.scheme == "https"
    return Settings(
        url=url,
        host=parts.hostname,
        port=parts.port or (443 if is_secure else 80),
        prefix=parts.path,
        tls=_trust(ca_file or os.environ.get("TOMOD_CA_FILE") or None) if is_secure else None,
        token=_choose_token(token, token_file),
    )


def _trust(ca_file: LocalPath | None) -> ssl.SSLContext:
    try:
        return ssl.create_default_context(cafile=ca_file and os.path.expanduser(ca_file))
    except OSError as error:  # whose message lacks the file's name
        raise ValueError(f"Cannot read certificates from {ca_file}: {error}") from None


def _choose_token(token: str | None, token_file: LocalPath | None) -> str | None:
    if token is not None and token_file is not None:
        raise ValueError("Pass token or token_file, not both.")
    if token is None and token_file is None:
        token = os.environ.get("TOMOD_TOKEN") or None
        token_file = None if token else os.environ.get("TOMOD_TOKEN_FILE") or None
    if token_file is not None:
        token = Path(token_file).expanduser().read_text("ascii", errors="replace")
    if token is None:
        return None
    # Checked here because http.client would quote a bad token in its exception.
    if not re.fullmatch(r"[!-~]+", token.strip()):
        origin = f" in {token_file}" if token_file else ""
        advice = " Save it without UTF-16 or a byte order mark." if token_file else ""
        raise ValueError(f"The token{origin} must be one word of ASCII characters.{advice}")
    return token.strip()
