"""The one place where a check's work is spread over processes."""

import multiprocessing
import os
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, Executor, ProcessPoolExecutor, as_completed
from contextlib import contextmanager
from typing import TypeVar

from heldout.engine import cluster_executor
from heldout.errors import HeldoutError

Piece = TypeVar("Piece")
Result = TypeVar("Result")


def run_pieces(
    work: Callable[[Piece], Result],
    pieces: Sequence[Piece],
    executor: Executor | None,
    on_done: Callable[[Piece], None] = lambda _: None,
) -> list[Result]:
    """Results in the order of `pieces`. `work` must pickle; with no executor it runs in this process."""
    if executor is None or (len(pieces) < 2 and isinstance(executor, ProcessPoolExecutor)):
        results = []
        for piece in pieces:
            results.append(work(piece))
            on_done(piece)
        return results
    futures = {executor.submit(work, piece): piece for piece in pieces}
    try:
        for future in as_completed(futures):
            future.result()
            on_done(futures[future])
        return [future.result() for future in futures]
    except BrokenExecutor as error:
        raise HeldoutError("A worker was stopped, perhaps for memory. Run the command again to resume.") from error
    finally:
        for future in futures:
            future.cancel()


@contextmanager
def executor_for(engine: str | None, workers: int | None = None) -> Iterator[Executor | None]:
    """The project's cluster if it names one, and this machine's cores otherwise."""
    if engine is None:
        with local_executor(workers) as executor:
            yield executor
    else:
        with cluster_executor(engine) as (on_cluster, _):
            yield on_cluster


@contextmanager
def local_executor(workers: int | None = None) -> Iterator[Executor | None]:
    """A process for each core, started only when work arrives. None for one worker."""
    workers = workers or (len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1)
    if workers == 1:
        yield None
        return
    # A forked child hangs in the threads that Delta and Polars have started.
    with ProcessPoolExecutor(workers, multiprocessing.get_context("spawn"), _exit_with_parent) as executor:
        yield executor


def _exit_with_parent() -> None:
    """A worker whose command was killed would otherwise wait for work for ever."""

    def watch() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
