"""Posts one request to an endpoint, and names what went wrong if no reply comes of it."""

import os
import time
import urllib.request
from contextlib import suppress
from email.utils import parsedate_to_datetime
from typing import Any
from urllib.parse import unquote

import msgspec
import urllib3

from heldout.endpoint_settings import Endpoint
from heldout.judges.apis import APIS
from heldout.judges.errors import JudgingStoppedError
from heldout.judges.messages import Reply, Request

MAX_REPLY_BYTES = 16 << 20
_TRANSIENT = {408, 409, 425, 429}
_MISCONFIGURED = {401, 402, 404}
_LOOPBACK = ("127.0.0.1", "localhost", "[::1]")


class FaultError(Exception):
    def __init__(self, message: str, status: int | None = None, retry_after: float | None = None) -> None:
        super().__init__(message)
        self.status, self.retry_after = status, retry_after

    @property
    def is_transient(self) -> bool:
        return self.status is None or self.status in _TRANSIENT or self.status >= 500

    @property
    def is_misconfigured(self) -> bool:
        return self.status in _MISCONFIGURED


class Transport:
    def __init__(self, name: str, endpoint: Endpoint) -> None:
        self._api, self._timeout_s = APIS[endpoint.api], endpoint.timeout_s
        base_url = (endpoint.base_url or self._api.base_url).rstrip("/")
        self._url, self._is_makers = base_url + self._api.path, base_url == self._api.base_url
        # The maker's key goes to no other server unless the settings say so.
        variable = endpoint.api_key_env or (self._api.key_variable if self._is_makers else None)
        self._key = os.environ.get(variable or "", "").strip() or None
        if variable and not (self._key and self._key.isascii() and self._key.isprintable()):
            raise JudgingStoppedError(f"Endpoint {name} needs a key in the environment variable {variable}.")
        login = {"Authorization": f"Bearer {self._key}"} if self._key else {}
        self._headers = {"Content-Type": "application/json", **login, **self._api.headers}
        try:
            self._pool, self._target = _pool_for(self._url, endpoint)
        except urllib3.exceptions.LocationValueError as error:
            raise JudgingStoppedError(f"Endpoint {name} has a base_url or a proxy that is no HTTP address.") from error

    def post(self, request: Request) -> Reply:
        response, content = self._exchange(msgspec.json.encode(self._api.body(request, self._is_makers)))
        if response.status != 200:
            message = f"HTTP {response.status}: {self._excerpt(content)}"
            raise FaultError(message, response.status, _retry_after(response))
        try:
            return self._api.parse(content)
        except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
            raise FaultError(f"its body is not a reply: {self._excerpt(content)}") from error

    def close(self) -> None:
        self._pool.close()

    def _exchange(self, body: bytes) -> tuple[urllib3.BaseHTTPResponse, bytes]:
        try:
            # A redirect is not followed, since it would take the key and the rollout elsewhere.
            response = self._pool.urlopen(
                "POST", self._target, body, self._headers, redirect=False, assert_same_host=False, preload_content=False
            )
            content = response.read(MAX_REPLY_BYTES + 1)
        except urllib3.exceptions.HTTPError as error:
            if isinstance(error, urllib3.exceptions.ReadTimeoutError):
                raise FaultError(f"no reply within {self._timeout_s:g} s") from error
            raise FaultError(f"no connection to {self._url}: {error.__cause__ or error}") from error
        if len(content) > MAX_REPLY_BYTES:
            response.close()
            raise FaultError(f"its reply is over the limit of {MAX_REPLY_BYTES >> 20} MiB", response.status)
        response.release_conn()
        return response, content

    def _excerpt(self, content: bytes) -> str:
        text = content.decode(errors="replace")
        return " ".join((text.replace(self._key, "[key]") if self._key else text)[:1000].split())[:300]


def _pool_for(url: str, endpoint: Endpoint) -> tuple[urllib3.HTTPConnectionPool, str]:
    """The connections, and what to ask them for. urllib3 leaves `HTTPS_PROXY` and `NO_PROXY` to its caller."""
    address = urllib3.util.parse_url(url)
    proxy = urllib.request.getproxies().get(address.scheme or "")
    settings: dict[str, Any] = {"maxsize": endpoint.concurrency, "timeout": endpoint.timeout_s, "retries": False}
    if not proxy or address.host in _LOOPBACK or urllib.request.proxy_bypass(address.netloc or ""):
        return urllib3.connection_from_url(url, **settings), address.request_uri
    login = urllib3.make_headers(proxy_basic_auth=unquote(urllib3.util.parse_url(proxy).auth or ""))
    pool = urllib3.ProxyManager(proxy, proxy_headers=login, **settings).connection_from_url(url)
    # HTTPS goes through a tunnel. Plain HTTP asks the proxy itself, for the whole address.
    return pool, address.request_uri if address.scheme == "https" else url


def _retry_after(response: urllib3.BaseHTTPResponse) -> float | None:
    """In seconds, whether the header gives a number or a date. urllib3's own reading refuses fractions."""
    value = response.headers.get("Retry-After", "")
    with suppress(ValueError):
        return max(0.0, float(value))
    with suppress(ValueError):
        return max(0.0, parsedate_to_datetime(value).timestamp() - time.time())
    return None
