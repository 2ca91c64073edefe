"""`Server`: a viewer's page and its WebSocket, on one port and a thread of their own."""

import asyncio
import atexit
import contextlib
import json
import logging
import threading
from http import HTTPStatus
from typing import TYPE_CHECKING, Any

from websockets.asyncio.server import ServerConnection, serve
from websockets.datastructures import Headers
from websockets.exceptions import ConnectionClosed
from websockets.frames import CloseCode
from websockets.http11 import Request, Response
from websockets.protocol import State

from veduta.viewer.access import Gate, listen
from veduta.viewer.bundling import bundle, page_file

if TYPE_CHECKING:
    from veduta.viewer.viewer import Viewer

MAX_PAGES = 32
"""The most pages that may show one viewer."""

MAX_MESSAGE = 1 << 14
"""The most bytes in a message from a page."""

MAX_STRANGERS = 64
"""The most connections that have yet to show the token. A new one takes the place of the oldest."""

MAX_BACKLOG = 1 << 27
"""The most bytes that may wait for a page behind the message that is on its way."""

ENDED = 4000
"""The close code that tells the page not to connect again."""

_KEEPALIVE = 60  # seconds between the pings that keep a tunnel open and find pages that are gone
_FAREWELL = 0.5  # seconds for which a page may hold up the end
_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; connect-src 'self'; "
    "img-src blob: data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-store",
    "X-Content-Type-Options": "nosniff",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Connection": "close",
}

_log = logging.getLogger(__name__)
# The library reports each stray connection with a traceback, and at its finest level logs the token.
_silence = logging.Logger("websockets", logging.CRITICAL)


class Server:
    """Serves `viewer` at `url` until either is closed."""

    def __init__(self, viewer: "Viewer", host: str = "127.0.0.1", port: int | None = None) -> None:
        self._viewer = viewer
        self._listener = listen(host, port)
        self._gate = Gate(host, *self._listener.getsockname()[:2])
        self.url = self._gate.url
        self._connections: list[ServerConnection] = []
        self._loop = asyncio.new_event_loop()
        self._is_ending = asyncio.Event()
        self._thread = threading.Thread(target=self._run, name="veduta-server", daemon=True)
        self._thread.start()
        atexit.register(self.close)
        viewer.on_close(self.close)

    def close(self) -> None:
        """Tell the pages that the viewer has ended, and free the port."""
        atexit.unregister(self.close)
        with contextlib.suppress(RuntimeError):  # closed already
            self._loop.call_soon_threadsafe(self._is_ending.set)
        if threading.current_thread() is not self._thread:
            self._thread.join(4 * _FAREWELL)

    def _run(self) -> None:
        with asyncio.Runner(loop_factory=lambda: self._loop) as runner:
            runner.run(self._serve())
        del self._viewer  # The library's cycles keep this object, and should not keep a scene.

    async def _serve(self) -> None:
        connections = self._connections

        class Counted(ServerConnection):
            def connection_made(self, transport: asyncio.BaseTransport) -> None:
                super().connection_made(transport)
                strangers = [each for each in connections if each.response is None]
                for oldest in strangers[: 1 - MAX_STRANGERS]:
                    oldest.transport.abort()
                connections.append(self)

            def connection_lost(self, exc: Exception | None) -> None:
                connections.remove(self)
                super().connection_lost(exc)

        server = await serve(
            self._attend,
            sock=self._listener,
            process_request=self._answer,
            create_connection=Counted,
            compression=None,  # the pictures are compressed already
            max_size=MAX_MESSAGE,
            ping_interval=_KEEPALIVE,
            ping_timeout=_KEEPALIVE,
            close_timeout=_FAREWELL,
            server_header=None,
            logger=_silence,
        )
        await self._is_ending.wait()
        farewells = [asyncio.create_task(page.close(ENDED)) for page in server.connections]
        server.close(close_connections=False)
        if farewells:
            await asyncio.wait(farewells, timeout=_FAREWELL)
        for connection in tuple(connections):
            connection.transport.abort()
        await server.wait_closed()

    def _answer(self, connection: ServerConnection, request: Request) -> Response | None:
        """None lets the request become a WebSocket."""
        if (refusal := self._gate.refusal(request)) is not None:
            return _response(HTTPStatus.FORBIDDEN, refusal)
        match request.path.partition("?")[0]:
            case "/":
                page = page_file("index.html").replace("TOKEN", self._gate.token)
                return _response(HTTPStatus.OK, page, "text/html")
            case "/socket.js":
                return _response(HTTPStatus.OK, bundle("socket.js"), "text/javascript")
            case "/style.css":
                return _response(HTTPStatus.OK, page_file("style.css"), "text/css")
            case "/socket":
                if sum(each.state is State.OPEN for each in self._connections) < MAX_PAGES:
                    return None
                return _response(HTTPStatus.SERVICE_UNAVAILABLE, f"{MAX_PAGES} pages are open already.")
        return _response(HTTPStatus.NOT_FOUND, "There is only the viewer here.")

    async def _attend(self, page: ServerConnection) -> None:
        if not self._viewer.is_open:
            return await page.close(ENDED)
        outbox = _Outbox(page)
        sending = asyncio.create_task(outbox.deliver())
        try:
            with contextlib.closing(self._viewer.connect(outbox.post)) as connection:
                async for text in page:
                    try:
                        connection.receive(json.loads(text))
                    except (ValueError, RecursionError) as error:
                        outbox.post({"type": "notice", "text": f"Refused: {error}", "is_error": True}, None)
        except ConnectionClosed:
            pass
        except Exception:
            _log.exception("a page's connection failed")
            await page.close(CloseCode.INTERNAL_ERROR)
        finally:
            sending.cancel()


class _Outbox:
    """What waits for one page, so that the viewer never does."""

    _OVERHEAD = 1 << 12  # what a message counts as at least, so that their number has a limit too

    def __init__(self, page: ServerConnection) -> None:
        self._page = page
        self._loop = asyncio.get_running_loop()
        self._queue: asyncio.Queue[str | bytes] = asyncio.Queue()
        self._backlog = 0

    def post(self, message: dict[str, Any], payload: bytes | None) -> None:
        """From any thread. Text is JSON; binary is the length of the JSON, the JSON and the payload."""
        text = json.dumps(message, separators=(",", ":"))
        packet = text if payload is None else b"".join((len(text).to_bytes(4), text.encode(), payload))
        with contextlib.suppress(RuntimeError):  # the server has ended
            self._loop.call_soon_threadsafe(self._add, packet)

    async def deliver(self) -> None:
        with contextlib.suppress(ConnectionClosed):
            while True:
                packet = await self._queue.get()
                self._backlog -= len(packet) + self._OVERHEAD
                await self._page.send(packet)

    def _add(self, packet: str | bytes) -> None:
        if self._backlog > MAX_BACKLOG:
            # If the page is still there, it connects again and is told the whole state.
            self._page.transport.abort()
        else:
            self._backlog += len(packet) + self._OVERHEAD
            self._queue.put_nowait(packet)


def _response(status: HTTPStatus, text: str, kind: str = "text/plain") -> Response:
    body = text.encode()
    headers = {**_HEADERS, "Content-Type": f"{kind}; charset=utf-8", "Content-Length": str(len(body))}
    return Response(status, status.phrase, Headers(headers), body)
