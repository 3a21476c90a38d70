"""Coarse pieces of work on a Dask cluster.

Dask's client is used directly. joblib's Dask backend waits for ever when Dask gives a task up, as
it does with one that runs workers out of memory, and a killed worker takes scattered data along.
"""

import contextlib
import itertools
import pickle
import time
import uuid
import weakref
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from dataclasses import dataclass
from typing import Any

from featsift.errors import FeatsiftError
from featsift.execution import remote, sending
from featsift.process import ignoring_warnings

CONNECT_SECONDS = 5
WORKER_SECONDS = 30  # an adaptive cluster starts its first worker only when it is given work
_POLL_SECONDS = 0.1  # Polars' signal handler restarts a wait, so Ctrl-C would not end a long one

Pieces = list[Any]  # Dask's future of each


@dataclass(frozen=True)
class _Job:
    work: Callable[..., Any]
    shared: Sequence[Any]


class Cluster:
    """A connection to a scheduler, and the tables that it has been sent."""

    def __init__(self, address: str) -> None:
        self._name, self._client = f"the Dask cluster at {address}", _connected(address)
        self._run, self._numbers, self._turns = uuid.uuid4().hex, itertools.count(), 0
        self._tables: dict[int, tuple[weakref.ref, Any]] = {}  # by identity, with their futures
        self._uncollected: set[tuple[str, int]] = set()
        self._watched: Pieces = []
        self._on_done: Callable[[], None] = lambda: None

    def close(self) -> None:
        """After an error or Ctrl-C, the pieces that are under way are told to stop."""
        self._tables.clear()
        try:
            if self._uncollected:
                with contextlib.suppress(Exception):  # the cluster may be what has failed
                    self._client.run(remote.stop, self._run, callback_timeout=CONNECT_SECONDS)
        finally:
            self._client.close()

    def count_threads(self) -> int:
        """How many pieces can run at once."""
        with self._explaining():
            return max(1, sum(self._client.nthreads().values()))

    def start(self, work: Callable[..., Any], items: Sequence[Any], *shared: Any) -> Pieces:
        """Start `work(item, *shared)` for each item, behind whatever was started before.

        Dask would put them all on the worker that has their table, and move a few each second. So
        they are dealt out in turn, and it moves only those that turn out to wait.
        """
        with self._explaining(), ignoring_warnings():  # Dask's advice on large graphs
            job, threads = self._send(_Job(work, shared)), self._client.nthreads()
            most = max(threads.values(), default=0)
            places = [each for n in range(most) for each in sorted(threads) if n < threads[each]]
            pieces = []
            for item in items:
                self._turns += 1
                key = self._make_key(getattr(work, "__name__", "work"))
                self._uncollected.add(key)  # first, as Ctrl-C may come at any point
                place = {"workers": places[self._turns % len(places)]} if places else {}
                pieces.append(
                    self._client.submit(
                        remote.run_piece,
                        *(self._run, job, *self._pack([item])),
                        key=key,
                        priority=-self._turns,
                        allow_other_workers=bool(place),
                        **place,
                    )
                )
        return pieces

    def watch(self, pieces: Pieces, on_done: Callable[[], None]) -> None:
        """Call `on_done` as each of these ends, in the thread that collects any results."""
        self._watched, self._on_done = list(pieces), on_done

    def collect(self, pieces: Pieces) -> list[Any]:
        """The results, in order. The first error among them is raised here."""
        results = []
        for piece in pieces:
            with self._explaining():
                self._wait(piece)
                results.append(pickle.loads(piece.result()))
            self._uncollected.discard(piece.key)
        return results

    def _wait(self, piece: Any) -> None:
        checked = time.monotonic()
        while True:
            with contextlib.suppress(TimeoutError):
                piece.exception(timeout=_POLL_SECONDS)
            has_ended = piece.done()
            for each in [each for each in self._watched if each.done()]:
                self._watched.remove(each)
                self._on_done()
            if has_ended:
                return
            if time.monotonic() - checked > WORKER_SECONDS:
                checked = time.monotonic()
                if not self._client.nthreads():
                    raise FeatsiftError(
                        f"{self._name} has no workers. Start some, or leave scheduler out."
                    )

    def _pack(self, value: Any) -> tuple[Any, ...]:
        """The arguments of `remote.load`. Dask does not search bytes for tasks and keys."""
        pickled, tables = sending.pack(value)
        return dict(remote.list_versions()), pickled, *map(self._send_once, tables)

    def _send(self, value: Any) -> Any:
        """The value's future. It goes as a task, which the scheduler can rerun if it is lost."""
        return self._client.submit(remote.load, *self._pack(value), key=self._make_key("load"))

    def _send_once(self, table: Any) -> Any:
        """The cluster keeps a table for as long as this process does."""
        if (key := id(table)) not in self._tables:
            alive = weakref.ref(table, lambda _: self._tables.pop(key, None))
            self._tables[key] = alive, self._send(table)
        return self._tables[key][1]

    def _make_key(self, name: str) -> tuple[str, int]:
        """Dask expects tasks of one name to take equally long."""
        return f"featsift{name.title().replace('_', '')}-{self._run}", next(self._numbers)

    @contextlib.contextmanager
    def _explaining(self) -> Iterator[None]:
        from distributed import KilledWorker

        try:
            yield
        except (KilledWorker, CancelledError, ImportError, OSError) as error:
            cause = f"{type(error).__name__}: {error}".splitlines()[0][:300]
            raise FeatsiftError(
                f"{self._name} could not finish the work ({cause}). Check that it is running, that "
                "its workers have enough memory, and that they can import featsift and your code."
            ) from error


def _connected(address: str) -> Any:
    try:
        from distributed import Client
    except ImportError:
        raise FeatsiftError(
            'scheduler needs Dask. In featsift\'s folder, run: pip install ".[dask]"'
        ) from None
    try:
        with ignoring_warnings():
            return Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError, TypeError, RuntimeError) as error:
        raise FeatsiftError(
            f"cannot reach a Dask scheduler at {address!r} ({str(error).splitlines()[0]}). "
            "Give its address, such as tcp://127.0.0.1:8786, or leave scheduler out."
        ) from error
