"""Pieces of work on a Dask cluster.

Dask's client is used directly. joblib's Dask backend waits for ever when Dask gives a task up, as
it does with one that runs workers out of memory, and a killed worker takes scattered data along.
"""

import pickle
from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError
from typing import Any
from weakref import WeakKeyDictionary

from featsift.data.dataset import CheckedData
from featsift.errors import FeatsiftError
from featsift.execution import threads
from featsift.process import ignoring_warnings
from featsift.selection.document import library_versions

CONNECT_SECONDS = 5
WORKER_SECONDS = 30  # an adaptive cluster starts its first worker only when it is given work


class Cluster:
    """A connection to a scheduler, and the tables that it has been sent."""

    def __init__(self, address: str) -> None:
        self._name, self._client = f"the Dask cluster at {address}", _connected(address)
        self._tables: WeakKeyDictionary[CheckedData, Any] = WeakKeyDictionary()

    def close(self) -> None:
        self._tables.clear()
        self._client.close()

    def map(self, work: Callable[..., Any], pieces: Sequence[Any], shared: Sequence[Any]) -> list:
        from distributed import KilledWorker

        version = library_versions().get("featsift")
        jobs = [_pickled((version, work, piece)) for piece in pieces]
        try:
            with ignoring_warnings():  # Dask's advice on large graphs
                sent = [[self._sent(value)] * len(jobs) for value in shared]
                return [self._result(f) for f in self._client.map(_run, jobs, *sent, pure=False)]
        except (KilledWorker, CancelledError, ImportError, OSError) as error:
            cause = f"{type(error).__name__}: {error}".splitlines()[0][:300]
            raise FeatsiftError(
                f"{self._name} could not finish the work ({cause}). Check that it is running, that "
                "its workers have enough memory, and that they can import featsift and your code."
            ) from error

    def _sent(self, value: Any) -> Any:
        """The value's future. It goes as a task, which the scheduler can rerun if it is lost."""
        is_table = isinstance(value, CheckedData)
        if is_table and value in self._tables:
            return self._tables[value]
        future = self._client.submit(pickle.loads, _pickled(value), pure=False)
        return self._tables.setdefault(value, future) if is_table else future

    def _result(self, future: Any) -> Any:
        while True:
            try:
                future.exception(timeout=WORKER_SECONDS)
            except TimeoutError:
                if not self._client.nthreads():
                    raise FeatsiftError(
                        f"{self._name} has no workers. Start some, or leave scheduler out."
                    ) from None
            else:
                return future.result()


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


def _pickled(value: Any) -> bytes:
    """As bytes, so that Dask does not search the value for tasks and keys."""
    import cloudpickle

    try:
        return cloudpickle.dumps(value)
    except (pickle.PicklingError, TypeError) as error:
        raise FeatsiftError(
            f"the work cannot be sent to the cluster ({error}). "
            "Use an estimator and a metric that can be pickled, or leave scheduler out."
        ) from error


def _run(job: bytes, *shared: Any) -> Any:
    """One piece, on a worker."""
    version, work, piece = pickle.loads(job)
    if (here := library_versions().get("featsift")) != version:
        raise FeatsiftError(f"a worker has featsift {here}, not {version}. Install the same there.")
    threads.native_pools().limit(limits=1)  # for good, as Dask itself does by default
    token = threads.in_a_piece.set(True)
    try:
        with ignoring_warnings():
            return work(piece, *shared)
    finally:
        threads.in_a_piece.reset(token)
