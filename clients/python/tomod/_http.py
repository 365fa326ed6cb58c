"""Requests to the daemon, over connections that are kept and shared between threads."""

from __future__ import annotations

import json
import os
import selectors
import socket
import ssl
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from http.client import HTTPConnection, HTTPException, HTTPResponse, HTTPSConnection
from typing import Any, Protocol, TypeVar
from urllib.parse import quote

from ._errors import TomodError, UnreachableError
from ._settings import Settings

CONNECT_SECONDS = 10.0
REPLY_SECONDS = 60.0
MOST_IDLE_CONNECTIONS = 8  # the daemon has a thread for each, and a limit
SURELY_KEPT_SECONDS = 0.5  # no daemon closes a connection for being idle so briefly

Json = dict[str, Any]
T = TypeVar("T")


class Body(Protocol):
    @property
    def length(self) -> int: ...

    def pieces(self) -> Iterator[bytes | memoryview]: ...


# Python and the daemon have different stand-ins for the bytes of a file name that are not UTF-8.
STRAY_BYTES = {0xDC00 + byte: 0xEF00 + byte for byte in range(0x80, 0x100)}


class JsonBody:
    def __init__(self, value: Json) -> None:
        self._bytes = json.dumps(value, ensure_ascii=False).translate(STRAY_BYTES).encode()
        self.length = len(self._bytes)

    def pieces(self) -> Iterator[bytes]:
        yield self._bytes


def route(collection: str, name: str) -> str:
    return f"/v1/{collection}/{quote(name, safe='')}"


def error_from(described: Json) -> TomodError:
    return TomodError(described["message"], described["code"], described.get("field"))


def was_hung_up(connection: HTTPConnection) -> bool:
    with selectors.DefaultSelector() as selector:
        selector.register(connection.sock, selectors.EVENT_READ)
        return bool(selector.select(0))


class Http:
    def __init__(self, settings: Settings) -> None:
        self.url = settings.url
        self._settings = settings
        # No lock: pop and append are atomic, and a connection in use is in no list.
        self._idle: list[tuple[HTTPConnection, float]] = []  # each with the time of its last use
        self._process = os.getpid()

    def call(self, method: str, path: str, body: Body | None = None) -> Json:
        """For the routes that never wait for the device, so that silence means a fault."""
        return self._exchange(method, path, body, self.read_json, REPLY_SECONDS)

    def transfer(
        self, method: str, path: str, read: Callable[[HTTPResponse], T], body: Body | None = None
    ) -> T:
        """For arrays, which may have to wait for the device for any time."""
        return self._exchange(method, path, body, read, None)

    def read_json(self, response: HTTPResponse) -> Json:
        text = response.read()
        with suppress(ValueError):
            if isinstance(value := json.loads(text), dict):
                return value
        raise self._foreign_reply(response)

    def disconnect(self) -> None:
        while connection := self._take_idle():
            connection.close()

    def _exchange(
        self,
        method: str,
        path: str,
        body: Body | None,
        read: Callable[[HTTPResponse], T],
        timeout: float | None,
    ) -> T:
        # A POST starts a job, so it is never sent again.
        is_job = method == "POST"
        connection = self._take_idle(must_be_open=is_job)
        try:
            response = None
            if connection:
                # The daemon closes idle connections, which shows only on their next use.
                try:
                    response = self._send(connection, method, path, body, timeout)
                except (ConnectionError, ssl.SSLError):
                    if is_job:
                        raise
                    connection.close()
            if not connection or not response:
                connection = self._connect()
                response = self._send(connection, method, path, body, timeout)
            with response:
                value: T | TomodError
                value = read(response) if response.status < 300 else self._refusal(response)
                response.read()
        except BaseException as error:
            if connection:
                connection.close()
            if isinstance(error, (OSError, HTTPException)) and not isinstance(error, TomodError):
                raise self._unreachable(error, connection is not None, is_job) from None
            raise
        if connection.sock and len(self._idle) < MOST_IDLE_CONNECTIONS:
            self._idle.append((connection, time.monotonic()))
        else:
            connection.close()
        if isinstance(value, TomodError):
            try:
                raise value
            finally:
                del value  # a cycle through the traceback would delay freeing the caller's arrays
        return value

    def _take_idle(self, must_be_open: bool = False) -> HTTPConnection | None:
        if self._process != os.getpid():  # after a fork, the sockets are the parent's
            self._idle, self._process = [], os.getpid()
        try:
            connection, used = self._idle.pop()
        except IndexError:
            return None
        if must_be_open and (
            time.monotonic() - used > SURELY_KEPT_SECONDS or was_hung_up(connection)
        ):
            connection.close()
            return None
        return connection

    def _connect(self) -> HTTPConnection:
        host, port, tls = self._settings.host, self._settings.port, self._settings.tls
        connection = (
            HTTPSConnection(host, port, timeout=CONNECT_SECONDS, context=tls)
            if tls
            else HTTPConnection(host, port, timeout=CONNECT_SECONDS)
        )
        try:
            connection.connect()
        except OSError as error:
            connection.close()
            raise self._unreachable(error, was_connected=False) from None
        connection.sock.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
        return connection

    def _send(
        self,
        connection: HTTPConnection,
        method: str,
        path: str,
        body: Body | None,
        timeout: float | None,
    ) -> HTTPResponse:
        connection.sock.settimeout(timeout)
        connection.putrequest(method, self._settings.prefix + path)
        if self._settings.token:
            connection.putheader("Authorization", f"Bearer {self._settings.token}")
        if body:
            connection.putheader("Content-Length", str(body.length))
        connection.endheaders()
        # The daemon hangs up on a large body that it refuses, after it has said why.
        with suppress(ConnectionError, ssl.SSLError):
            for piece in body.pieces() if body else ():
                connection.sock.sendall(piece)
        return connection.getresponse()

    def _refusal(self, response: HTTPResponse) -> TomodError:
        described = self.read_json(response).get("error")
        if not isinstance(described, dict) or not {"code", "message"} <= described.keys():
            return self._foreign_reply(response)
        if described["code"] == "unauthorized":
            described["message"] += (
                " The client takes it from token=, token_file=, TOMOD_TOKEN or TOMOD_TOKEN_FILE."
            )
        return error_from(described)

    def _foreign_reply(self, response: HTTPResponse) -> UnreachableError:
        return UnreachableError(
            f"What answers at {self.url} is not tomod: it said {response.status} "
            f"{response.reason}. Check the URL, or the proxy before the daemon.",
            "unreachable",
        )

    def _unreachable(
        self, error: Exception, was_connected: bool, is_job: bool = False
    ) -> UnreachableError:
        cause = str(error) or type(error).__name__
        if isinstance(error, ssl.SSLCertVerificationError):
            message = (
                f"The certificate of {self.url} is not trusted: {error.verify_message}. Name the "
                "file of its authority in ca_file= or TOMOD_CA_FILE."
            )
        elif was_connected and is_job:
            message = (
                f"The connection to {self.url} broke: {cause}. The job may have been accepted. "
                "Look at client.jobs() before you send it again."
            )
        elif was_connected or isinstance(error, ssl.SSLError):
            message = (
                f"The connection to {self.url} broke: {cause}. Check that tomod runs there, and "
                "whether it speaks http or https."
            )
        else:
            message = (
                f"No daemon answers at {self.url}: {cause}. Start tomod, or give its URL to "
                "Client() or in TOMOD_URL."
            )
        return UnreachableError(message, "unreachable")
