"""Writing files so that a failure leaves the earlier ones whole."""

import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from featsift.errors import FeatsiftError


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[Path]:
    """A scratch path beside `path`, which takes its place if the block ends without an error."""
    final = Path(path).expanduser()
    scratch = final.parent / f".{uuid.uuid4().hex}{final.suffix}"
    try:
        if final.is_dir():
            raise FeatsiftError(f"cannot write {final}: it is a folder. Name a file instead.")
        if final.exists() and not final.is_file():
            raise FeatsiftError(f"cannot write {final}: it is a device or a pipe. Name a file.")
        final.parent.mkdir(parents=True, exist_ok=True)
        yield scratch
        scratch.replace(final)
    except OSError as error:
        cause = str(error.strerror or error).replace(scratch.name, final.name)
        raise FeatsiftError(f"cannot write {final}: {cause}. Choose another path.") from error
    except FeatsiftError as error:  # a writer inside knows the file only by its scratch name
        error.args = (str(error).replace(scratch.name, final.name),)
        raise
    finally:
        with suppress(OSError):
            scratch.unlink()
