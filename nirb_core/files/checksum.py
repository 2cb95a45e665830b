"""The checksum in a model file's last bytes, which NetCDF ignores.

It covers the file's bytes, and not the values, so that it can be checked before NetCDF reads any of
them. On a damaged file that library may hang or crash.
"""

import hashlib
from pathlib import Path

MARK = b"\nnirb-sha256:"
LENGTH = len(MARK) + 64


def seal(path: Path) -> None:
    """Append the checksum of all that the file holds."""
    digest = _digest(path, path.stat().st_size)
    with path.open("ab") as file:
        file.write(MARK + digest)


def verify(path: Path) -> bool:
    """Refuse a file that does not match its checksum, and say whether it has one."""
    size = max(0, path.stat().st_size - LENGTH)
    with path.open("rb") as file:
        file.seek(size)
        end = file.read()
    if end.startswith(MARK) and end != MARK + _digest(path, size):
        raise ValueError(
            f"{path} is damaged: it does not match its checksum. Copy or fit it again."
        )
    return end.startswith(MARK)


def _digest(path: Path, size: int) -> bytes:
    digest, step = hashlib.sha256(), 2**20
    with path.open("rb") as file:
        for start in range(0, size, step):
            digest.update(file.read(min(step, size - start)))
    return digest.hexdigest().encode()
