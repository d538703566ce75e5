"""Sends requests to one endpoint through its maker's SDK, within its limits and despite its faults."""

import importlib
import os
import queue
import random
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from email.utils import parsedate_to_datetime
from typing import Any, Protocol

import httpx2
import msgspec

from heldout.endpoint_settings import Endpoint
from heldout.judges.apis import APIS
from heldout.judges.errors import JudgeFailedError, JudgingStoppedError
from heldout.judges.messages import Reply, Request

MAX_WAIT_S = 300
"""An endpoint that asks for a longer pause is left alone until the next run."""
FIRST_BACKOFF_S = 0.5
_LONGEST_BACKOFF_S = 30
_JSON = {"headers": {"Content-Type": "application/json"}}
_TRANSIENT = {408, 409, 425, 429}
_MISCONFIGURED = {401, 402, 404}


class Connection(Protocol):
    def send(self, request: Request) -> Reply: ...

    def hang_up(self) -> None:
        """Lets the requests in flight finish, and starts no more."""

    def close(self) -> None: ...


class _FaultError(Exception):
    def __init__(self, message: str, status: int | None = None, retry_after: float | None = None) -> None:
        super().__init__(message)
        self.status, self.retry_after = status, retry_after

    @property
    def is_transient(self) -> bool:
        return self.status is None or self.status in _TRANSIENT or self.status >= 500


class Pacer:
    """Spaces requests evenly, and holds every thread back while the endpoint asks for a pause."""

    def __init__(self, endpoint: Endpoint, closed: threading.Event) -> None:
        self._endpoint, self._closed = endpoint, closed
        self._lock = threading.Lock()
        self._next_start = self._paused_until = 0.0

    def pause(self, seconds: float) -> None:
        with self._lock:
            self._paused_until = max(self._paused_until, time.monotonic() + seconds)

    def wait(self, request: Request) -> None:
        requests, tokens = self._endpoint.requests_per_minute, self._endpoint.tokens_per_minute
        by_tokens = (request.input_tokens + request.max_output_tokens) / tokens if tokens else 0
        gap = 60 * max(1 / requests if requests else 0, by_tokens)
        while not self._closed.is_set():
            with self._lock:
                now = time.monotonic()
                delay = max(self._next_start, self._paused_until) - now
                if delay <= 0:
                    self._next_start = now + gap
                    return
            self._closed.wait(delay)


class HttpConnection:
    def __init__(self, name: str, endpoint: Endpoint) -> None:
        self._name, self._endpoint, self._api = name, endpoint, APIS[endpoint.api]
        base_url = (endpoint.base_url or self._api.base_url).rstrip("/")
        self._is_makers = base_url == self._api.base_url
        # The maker's key goes to no other server unless the settings say so.
        variable = endpoint.api_key_env or (self._api.key_variable if self._is_makers else None)
        self._key = os.environ.get(variable or "", "").strip() or None
        if variable and not (self._key and self._key.isascii() and self._key.isprintable()):
            raise JudgingStoppedError(f"Endpoint {name} needs a key in the environment variable {variable}.")
        self._base_url, self._tls = base_url, httpx2.create_ssl_context()
        # Each takes a second to import, and a project seldom needs both.
        self._sdk = importlib.import_module(endpoint.api)
        self._clients: list[Any] = []
        self._idle: queue.SimpleQueue[Any] = queue.SimpleQueue()
        for _ in range(endpoint.concurrency):
            self._idle.put(None)
        self._closed = threading.Event()
        self._pacer = Pacer(endpoint, self._closed)
        self._outage = "Judging was interrupted."

    def send(self, request: Request) -> Reply:
        """Raises `JudgeFailedError` if the endpoint cannot take this request, and stops if it can take none."""
        try:
            return self._send_with_retries(request)
        except _FaultError as fault:
            if fault.status in _MISCONFIGURED or not self._answers_a_probe(request):
                raise self._stop(str(fault)) from fault
            raise JudgeFailedError(f"the endpoint failed on this rollout: {fault}") from fault

    def hang_up(self) -> None:
        self._closed.set()

    def close(self) -> None:
        for client in self._clients:
            client.close()

    def _stop(self, cause: str) -> JudgingStoppedError:
        if not self._closed.is_set():
            self._outage = f"Endpoint {self._name} is not answering ({cause}). Check it, and heldout.yaml."
            self._closed.set()
        return JudgingStoppedError(self._outage)

    def _answers_a_probe(self, failed: Request) -> bool:
        """An outage or a refused setting must not contest a whole run, so the request goes again with no rollout."""
        limit = min(failed.max_output_tokens, 16)
        probe = replace(failed, instructions="Reply in JSON.", parts=("Are you ready?",), max_output_tokens=limit)
        try:
            self._send_with_retries(probe, min(self._endpoint.retries, 3))
        except _FaultError:
            return False
        return True

    def _send_with_retries(self, request: Request, retries: int | None = None) -> Reply:
        retries = self._endpoint.retries if retries is None else retries
        body = msgspec.json.encode(self._api.body(request, self._is_makers))
        attempt = 0
        while True:
            try:
                return self._send_once(request, body)
            except _FaultError as fault:
                if (fault.retry_after or 0) > MAX_WAIT_S:
                    raise self._stop(f"it asks for a pause of {fault.retry_after:,.0f} s") from fault
                if fault.retry_after is not None:
                    self._pacer.pause(fault.retry_after)
                if attempt == retries or not fault.is_transient:
                    raise
                if fault.retry_after is None:
                    self._closed.wait(min(FIRST_BACKOFF_S * 2**attempt, _LONGEST_BACKOFF_S) * random.uniform(0.5, 1))
            attempt += 1

    def _send_once(self, request: Request, body: bytes) -> Reply:
        with self._client() as client:
            self._pacer.wait(request)
            if self._closed.is_set():
                raise JudgingStoppedError(self._outage)
            try:
                # The SDK takes a sixth less CPU when it need not join the address itself.
                response = client.post(
                    self._base_url + self._api.path, cast_to=httpx2.Response, content=body, options=_JSON
                )
            except self._sdk.APIStatusError as error:
                message = f"HTTP {error.status_code}: {self._excerpt(error.response)}"
                raise _FaultError(message, error.status_code, _retry_after(error.response)) from error
            except self._sdk.APITimeoutError as error:
                raise _FaultError(f"no reply within {self._endpoint.timeout_s:g} s") from error
            except self._sdk.APIError as error:
                raise _FaultError(f"no connection to {self._base_url}: {error.__cause__ or error}") from error
        try:
            return self._api.parse(response.content)
        except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
            raise _FaultError(f"its body is not a reply: {self._excerpt(response)}") from error

    @contextmanager
    def _client(self) -> Iterator[Any]:
        """One for each request in flight: a shared client scans all of its connections at every request."""
        client = self._idle.get()
        try:
            if client is None:
                is_local = httpx2.URL(self._base_url).host in ("127.0.0.1", "localhost", "::1")
                client = getattr(self._sdk, self._api.client)(
                    base_url=self._base_url,
                    api_key=self._key or "none",
                    timeout=self._endpoint.timeout_s,
                    max_retries=0,
                    http_client=httpx2.Client(verify=self._tls, trust_env=not is_local),
                )
                self._clients.append(client)
            yield client
        finally:
            self._idle.put(client)

    def _excerpt(self, response: httpx2.Response) -> str:
        text = response.text.replace(self._key, "[key]") if self._key else response.text
        return " ".join(text[:1000].split())[:300]


def connect(name: str, endpoint: Endpoint) -> Connection:
    if endpoint.api == "simulated":
        from heldout.demo.judge import SimulatedJudge

        return SimulatedJudge()
    return HttpConnection(name, endpoint)


def _retry_after(response: httpx2.Response) -> float | None:
    """In seconds, whether the header gives a number or a date."""
    value = response.headers.get("Retry-After", "")
    with suppress(ValueError):
        return max(0.0, float(value))
    with suppress(ValueError):
        return max(0.0, parsedate_to_datetime(value).timestamp() - time.time())
    return None
