"""Files are written whole or not at all, and NetCDF is used by one thread at a time."""

import os
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

#: The NetCDF library crashes if two threads are in it, and xarray does not guard every call.
NETCDF_LOCK = threading.RLock()


@contextmanager
def written_whole(path: str | os.PathLike[str]) -> Iterator[Path]:
    """A scratch path that takes the place of ``path`` only if the block ends without an error."""
    path = Path(path)
    if not path.parent.is_dir():
        raise FileNotFoundError(f"Cannot write {path}: there is no folder {path.parent}.")
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".partial-") as folder:
        yield Path(folder, path.name)
        with Path(folder, path.name).open("rb+") as file:
            os.fsync(file.fileno())
        os.replace(Path(folder, path.name), path)
