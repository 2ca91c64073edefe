"""Where the server listens, and whom it answers."""

import errno
import functools
import ipaddress
import secrets
import socket
from urllib.parse import parse_qs, urlsplit

from websockets.http11 import Request

from veduta import checks

DEFAULT_PORT = 8642
"""The same from run to run, so that one SSH tunnel serves them all."""

_PORTS_TO_TRY = 20


def listen(host: str, port: int | None) -> socket.socket:
    """A socket on `port` if that is free, else on one of the next few, else on any."""
    if not checks.instance("host", host, str):
        raise ValueError("host is empty: give 127.0.0.1 for this machine alone, or 0.0.0.0 for all")
    port = DEFAULT_PORT if port is None else checks.integer("port", port)
    if not 0 <= port < 1 << 16:
        raise ValueError(f"port must be from 0 to 65535, got {port}")
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        for candidate in range(port, min(port + _PORTS_TO_TRY, 1 << 16)):
            try:
                return socket.create_server((host, candidate), family=family)
            except OSError as error:
                if error.errno != errno.EADDRINUSE:
                    raise
        return socket.create_server((host, 0), family=family)
    except OSError as error:
        raise ValueError(f"cannot listen on {host}, port {port}: {error.strerror or error}") from error


class Gate:
    """Admits requests that hold the token, that name this machine, and that no other site has made.

    `host` is what the user asked to listen on, and `address` and `port` are where the socket is.
    """

    def __init__(self, host: str, address: str, port: int) -> None:
        self.token = secrets.token_urlsafe(24)
        self._address = ipaddress.ip_address(address)
        name = socket.gethostname() if self._address.is_unspecified else host
        self._name = name.lower()
        self.url = f"http://{f'[{name}]' if ':' in name else name}:{port}/?token={self.token}"

    def refusal(self, request: Request) -> str | None:
        """Why the request is not answered, or None if it is."""
        tokens = parse_qs(request.path.partition("?")[2]).get("token", [""])
        if not secrets.compare_digest(tokens[0].encode(errors="replace"), self.token.encode()):
            return "The token is missing or out of date. Open the whole address that veduta printed."
        hosts = request.headers.get_all("Host")
        if len(hosts) != 1 or not self._is_this_machine(hosts[0]):
            return "The viewer does not answer to this name. Use the address that veduta printed."
        # Browsers say which page opens a socket. A tunnel changes the port in both headers alike.
        own = (f"http://{hosts[0]}".lower(), f"https://{hosts[0]}".lower())
        if any(origin.lower() not in own for origin in request.headers.get_all("Origin")):
            return "The viewer answers only its own page."
        return None

    def _is_this_machine(self, host: str) -> bool:
        """Any other name may be a stranger's, pointed at this address to pass as the page's origin."""
        try:
            name = urlsplit(f"//{host}").hostname or ""
        except ValueError:
            return False
        if name in ("localhost", self._name):
            return True
        try:
            return ipaddress.ip_address(name).is_loopback or not self._address.is_loopback
        except ValueError:
            return not self._address.is_loopback and name in self._public_names

    @functools.cached_property
    def _public_names(self) -> tuple[str, ...]:
        name = socket.gethostname().lower()
        return name, f"{name}.local", socket.getfqdn().lower()
