"""Keeps every reply that this machine paid for, and holds the day's spending to its budget."""

import sqlite3
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date
from pathlib import Path
from uuid import uuid4

from heldout.judges.errors import JudgingStoppedError
from heldout.judges.messages import Reply

_SETUP = """
PRAGMA journal_mode = WAL;
PRAGMA synchronous = NORMAL;
CREATE TABLE IF NOT EXISTS replies (
    key TEXT PRIMARY KEY, text TEXT, problem TEXT, input_tokens INTEGER, output_tokens INTEGER, day TEXT, cost_usd REAL
);
CREATE INDEX IF NOT EXISTS spending ON replies (day, cost_usd) WHERE cost_usd > 0;
"""


class Journal:
    """A reply is written as it arrives, so a killed run loses only the requests that were in flight."""

    def __init__(self, path: Path, day: date | None, budget_usd: float | None) -> None:
        """With no `day`, the budget covers only what this object adds."""
        path.parent.mkdir(parents=True, exist_ok=True)
        self._database = sqlite3.connect(path, timeout=60, isolation_level=None, check_same_thread=False)
        self._database.executescript(_SETUP)
        self._day, self._budget_usd = day and day.isoformat(), budget_usd
        self._lock = threading.Lock()
        self._settled = threading.Condition()
        self._held: list[float] = []
        spending = "SELECT total(cost_usd) FROM replies WHERE day = ? AND cost_usd > 0"
        self.spent_before_usd: float = self._database.execute(spending, [self._day]).fetchone()[0]
        self.spent_usd = 0.0
        self.calls = 0

    def find(self, key: str) -> Reply | None:
        query = "SELECT text, problem, input_tokens, output_tokens FROM replies WHERE key = ?"
        with self._lock:
            row = self._database.execute(query, [key]).fetchone()
        return Reply(*row) if row else None

    def add(self, key: str, reply: Reply, cost_usd: float | None) -> None:
        row = [key, *vars(reply).values(), self._day, cost_usd]
        with self._lock:
            self._database.execute("INSERT OR REPLACE INTO replies VALUES (?, ?, ?, ?, ?, ?, ?)", row)
            self.spent_usd += cost_usd or 0
            self.calls += 1

    def charge(self, cost_usd: float) -> None:
        """Counts what another process spent."""
        self.add(uuid4().hex, Reply(""), cost_usd)

    @contextmanager
    def holding(self, most_usd: float) -> Iterator[None]:
        """Sets aside the most that a request can cost, so that those in flight cannot overrun the budget."""
        if self._budget_usd is None or not most_usd:
            yield
            return
        with self._settled:
            while self.spent_before_usd + self.spent_usd + sum(self._held) + most_usd > self._budget_usd:
                if not self._held:
                    raise JudgingStoppedError(
                        f"The next request could pass today's budget of ${self._budget_usd:g}. "
                        "Raise daily_budget_usd in heldout.yaml, or go on tomorrow."
                    )
                self._settled.wait()
            self._held.append(most_usd)
        try:
            yield
        finally:
            with self._settled:
                self._held.remove(most_usd)
                self._settled.notify_all()

    def close(self) -> None:
        with self._lock:
            self._database.close()
