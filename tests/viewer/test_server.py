"""The server, spoken to as a page would, and as it should not be."""

import contextlib
import gc
import http.client
import io
import json
import os
import re
import socket
import stat
import threading
import weakref
import webbrowser
from pathlib import Path
from types import SimpleNamespace
from urllib.parse import urlsplit

import pytest
from PIL import Image
from websockets.datastructures import Headers
from websockets.exceptions import ConnectionClosed, InvalidStatus
from websockets.http11 import Request
from websockets.sync.client import connect

from shapes import CUBE
from veduta import modeling
from veduta.viewer import access, bundling, launching, server
from veduta.viewer.showing import show
from veduta.viewer.viewer import Viewer

PATIENCE = 60  # the first picture may have to compile kernels
SIZE = {"type": "size", "width": 64, "height": 48, "backdrop": "#ffffff"}


@pytest.fixture
def viewer():
    with show(CUBE, block=False, browser=False, port=0) as viewer:
        yield viewer


def get(url, path="/", *, query=None, **headers):
    parts = urlsplit(url)
    with contextlib.closing(http.client.HTTPConnection(parts.netloc, timeout=10)) as connection:
        connection.request("GET", f"{path}?{parts.query if query is None else query}", headers=headers)
        response = connection.getresponse()
        return SimpleNamespace(
            status=response.status, headers=response.headers, text=response.read().decode()
        )


def open_socket(url, *, query=None, **options):
    parts = urlsplit(url)
    address = f"ws://{parts.netloc}/socket?{parts.query if query is None else query}"
    return connect(address, proxy=None, max_size=None, close_timeout=0.2, **options)


def receive(page, kind):
    """The next message of a kind, with its payload."""
    while True:
        packet, payload = page.recv(PATIENCE), None
        if isinstance(packet, bytes):
            end = 4 + int.from_bytes(packet[:4])
            packet, payload = packet[4:end], packet[end:]
        if (message := json.loads(packet))["type"] == kind:
            return message, payload


def draws(page):
    page.send(json.dumps(SIZE))
    message, payload = receive(page, "picture")
    return Image.open(io.BytesIO(payload)).size == (message["width"], message["height"])


def close_code(page):
    with pytest.raises(ConnectionClosed) as closed:
        receive(page, "no such kind")
    return closed.value.rcvd and closed.value.rcvd.code


def test_it_listens_on_loopback_and_prints_its_address(capsys):
    with show(CUBE, block=False, browser=False, port=0) as viewer, open_socket(viewer.url) as page:
        assert re.fullmatch(r"http://127\.0\.0\.1:\d+/\?token=[\w-]{32}", viewer.url)
        assert viewer.url in capsys.readouterr().out
        assert "Sec-WebSocket-Extensions" not in page.response.headers
        assert draws(page)


def test_everything_needs_the_token(viewer):
    token = urlsplit(viewer.url).query
    for query in ("", "token=", token[:-1], token + "a", "token=%C3%A9%ff"):
        for path in ("/", "/socket.js", "/style.css", "/elsewhere"):
            response = get(viewer.url, path, query=query)
            assert response.status == 403
            assert token[6:] not in response.text
        with pytest.raises(InvalidStatus, match="403"):
            open_socket(viewer.url, query=query)


def test_the_page_keeps_its_token_and_loads_nothing_else(viewer):
    headers = get(viewer.url).headers
    assert headers["Referrer-Policy"] == "no-referrer"
    assert headers["Cache-Control"] == "no-store"
    assert headers["Content-Security-Policy"].startswith("default-src 'none'")
    assert "unsafe" not in headers["Content-Security-Policy"]


@pytest.mark.parametrize("path", ["/../server.py", "/%2e%2e/server.py", "/page/main.js", "/pyproject.toml"])
def test_it_serves_only_its_own_page(viewer, path):
    assert get(viewer.url, path).status == 404


def test_host_and_origin_are_checked_but_a_tunnel_passes(viewer):
    assert get(viewer.url, Host="localhost:9", Origin="http://localhost:9").status == 200
    for host in ("elsewhere.example", "localhost.elsewhere.example", "192.0.2.1", "[", ""):
        assert get(viewer.url, Host=host).status == 403
    for origin in ("http://elsewhere.example", "http://127.0.0.1:9", "null"):
        with pytest.raises(InvalidStatus, match="403"):
            open_socket(viewer.url, origin=origin)


def test_on_all_addresses_it_answers_to_this_machines_names(monkeypatch):
    monkeypatch.setattr(socket, "gethostname", lambda: "Lab")
    monkeypatch.setattr(socket, "getfqdn", lambda: "lab.school.example")
    gate = access.Gate("0.0.0.0", "0.0.0.0", 80)

    def admits(host, token=gate.token):
        return gate.refusal(Request(f"/?token={token}", Headers(Host=host))) is None

    assert gate.url.startswith("http://Lab:80/?token=")
    assert all(map(admits, ["lab:80", "lab.school.example", "192.0.2.1:80", "[2001:db8::1]", "localhost:1"]))
    assert not admits("elsewhere.example")
    assert not admits("lab:80", token="")


def test_malformed_messages_are_refused_without_harm(viewer):
    malformed = ["", "{", "[" * 10_000, "null", '{"type": "nonsense"}', b"\xff\x00\xfe"]
    malformed += [json.dumps({**SIZE, "width": width}) for width in (0, 10**6, "64", float("nan"))]
    with open_socket(viewer.url) as page:
        for message in malformed:
            page.send(message)
            assert receive(page, "notice")[0]["is_error"]
        assert draws(page)


def test_an_oversized_message_ends_only_its_own_connection(viewer):
    with open_socket(viewer.url) as good, open_socket(viewer.url) as bad:
        bad.send(" " * (server.MAX_MESSAGE + 1))
        assert close_code(bad) == 1009
        assert draws(good)


def test_the_number_of_pages_is_limited(viewer, monkeypatch):
    monkeypatch.setattr(server, "MAX_PAGES", 2)
    with open_socket(viewer.url) as first, open_socket(viewer.url):
        with pytest.raises(InvalidStatus, match="503"):
            open_socket(viewer.url)
        assert draws(first)


def test_silent_connections_keep_nobody_out(viewer, monkeypatch):
    monkeypatch.setattr(server, "MAX_STRANGERS", 3)
    address = "127.0.0.1", urlsplit(viewer.url).port
    with contextlib.ExitStack() as stack:
        page = stack.enter_context(open_socket(viewer.url))
        silent = [stack.enter_context(socket.create_connection(address, timeout=5)) for _ in range(6)]
        assert silent[0].recv(1) == b""
        assert get(viewer.url).status == 200
        assert draws(page)


def test_a_stalled_page_blocks_nobody_and_is_dropped(viewer, monkeypatch):
    senders, join = [], viewer.connect
    monkeypatch.setattr(viewer, "connect", lambda send: senders.append(send) or join(send))
    monkeypatch.setattr(server, "MAX_BACKLOG", 1 << 22)
    with open_socket(viewer.url, max_queue=1) as stalled, open_socket(viewer.url) as good:
        receive(stalled, "state")
        receive(good, "state")
        for _ in range(64):
            for send in senders:
                send({"type": "saved"}, bytes(1 << 20))
            receive(good, "saved")
        assert draws(good)
        assert close_code(stalled) is None


def test_a_busy_port_is_no_obstacle(viewer):
    port = urlsplit(viewer.url).port
    with show(CUBE, block=False, browser=False, port=port) as second:
        assert urlsplit(second.url).port != port
        assert get(second.url).status == 200
        assert get(second.url, query=urlsplit(viewer.url).query).status == 403


def test_an_ended_viewer_says_so_and_frees_its_port(viewer):
    with open_socket(viewer.url) as page:
        receive(page, "state")
        viewer.close()
        assert close_code(page) == server.ENDED
    socket.create_server(("127.0.0.1", urlsplit(viewer.url).port)).close()


def test_a_closed_viewer_frees_its_scene_without_the_collector():
    mesh = modeling.box()
    gc.disable()
    try:
        viewer, alive = show(mesh, block=False, browser=False, port=0), weakref.ref(mesh)
        viewer.on_key(viewer.notify)
        viewer.add_toggle("A cycle", viewer.notify)
        address = viewer.url.replace("http", "ws", 1).replace("/?", "/socket?")
        with connect(address, proxy=None) as page:
            page.send('{"type": "size", "width": 32, "height": 32, "backdrop": "#ffffff"}')
            while not isinstance(page.recv(300), bytes):
                pass
            viewer.close()
        del mesh, viewer
        for thread in threading.enumerate():
            if thread.name.startswith(("veduta-viewer", "veduta-server")):
                thread.join(5)
        assert alive() is None
    finally:
        gc.enable()


def test_show_blocks_until_the_viewer_closes():
    viewer = Viewer(CUBE)
    threading.Timer(0.2, viewer.close).start()
    assert show(viewer, browser=False, port=0) is viewer
    assert not viewer.is_open


@pytest.mark.parametrize(
    ("options", "words"), [({"port": 70_000}, "port"), ({"host": ""}, "host"), ({"block": "no"}, "block")]
)
def test_bad_arguments_are_named(options, words):
    with pytest.raises((TypeError, ValueError), match=words):
        show(CUBE, **{"block": False, "browser": False, "port": 0, **options})


@pytest.mark.parametrize("entry", ["socket.js", "notebook.js"])
def test_joined_modules_import_nothing_and_share_no_name(entry):
    source = bundling.bundle(entry)
    names = re.findall(r"^(?:async )?(?:function|class|const|let) (\w+)", source, re.MULTILINE)
    assert "mount" in names
    assert len(names) == len(set(names))
    assert not re.search(r"^(import|export (?!default))", source, re.MULTILINE)


def test_a_dropped_connection_comes_back_and_an_end_shows(page):
    with Viewer(CUBE) as viewer:
        served = server.Server(viewer, port=0)
        sockets = []
        page.on("websocket", lambda each: sockets.append(each.url))
        page.goto(served.url)
        page.wait_for_selector("canvas[data-final=true]")
        for connection in tuple(served._connections):
            served._loop.call_soon_threadsafe(connection.transport.abort)
        viewer.caption = "Said meanwhile"
        page.get_by_text("Said meanwhile").wait_for()
        while len(sockets) < 2:
            page.wait_for_event("websocket")
        page.wait_for_selector(".viewer[data-status=open]")
    page.wait_for_selector(".viewer[data-status=ended]")


class TestOpeningATab:
    URL = "http://127.0.0.1:1/?token=secret"

    @pytest.fixture
    def opened(self, monkeypatch, tmp_path):
        """What a stand-in for the browser was given: its argument, and that file's mode and text."""
        calls = []

        def note(address, new):
            path = Path(urlsplit(address).path)
            calls.append((address, stat.S_IMODE(path.stat().st_mode), path.read_text()))

        monkeypatch.setattr(launching, "_PATIENCE", 0)
        monkeypatch.setenv("HOME", str(tmp_path))
        monkeypatch.setattr(webbrowser, "get", lambda: SimpleNamespace(name=os.environ["BROWSER"], open=note))
        return calls

    def test_the_token_stays_off_the_command_line(self, opened, monkeypatch):
        monkeypatch.setenv("BROWSER", "firefox")
        launching._launch(self.URL)
        [(address, mode, text)] = opened
        assert "secret" not in address and mode == 0o600 and self.URL in text
        assert not os.path.exists(urlsplit(address).path)

    def test_no_text_browser_takes_the_terminal(self, opened, monkeypatch):
        monkeypatch.setenv("BROWSER", "/usr/bin/lynx")
        launching._launch(self.URL)
        assert not opened

    def test_a_server_has_no_screen(self, monkeypatch):
        monkeypatch.delenv("DISPLAY", raising=False)
        monkeypatch.delenv("WAYLAND_DISPLAY", raising=False)
        monkeypatch.setenv("SSH_CONNECTION", "yes")
        assert not launching._has_screen()
