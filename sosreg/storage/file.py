"""The file's envelope: a line `sosreg-model VERSION SHA256`, then the body that the digest covers."""

import hashlib
import os
import secrets
from pathlib import Path

MAGIC = b"sosreg-model"
VERSION = 2
LONGEST_HEADER = 200  # bytes; the first line of a file that is no model is not read to its end

FilePath = str | os.PathLike[str]


def _digest(body: bytes) -> bytes:
    return hashlib.sha256(body).hexdigest().encode()


def write(path: FilePath, body: bytes) -> None:
    """Write beside the path and then rename, so that a failure leaves the old file whole."""
    header = b"%s %d %s\n" % (MAGIC, VERSION, _digest(body))
    target = Path(path).resolve()
    draft = target.with_name(f".sosreg-{secrets.token_hex(8)}.tmp")
    try:
        with draft.open("xb") as file:
            file.write(header + body)
            file.flush()
            os.fsync(file.fileno())
        if target.is_file():
            draft.chmod(target.stat().st_mode)
        os.replace(draft, target)
    except FileNotFoundError:
        raise FileNotFoundError(f"Cannot save to {path}: the folder {target.parent} does not exist.") from None
    finally:
        draft.unlink(missing_ok=True)


def read(path: FilePath) -> tuple[int, bytes]:
    """The format's version, and the body."""
    with Path(path).open("rb") as file:
        header = file.readline(LONGEST_HEADER).removesuffix(b"\n").split(b" ")
        if len(header) != 3 or header[0] != MAGIC or not header[1].isdigit() or int(header[1]) == 0:
            raise ValueError(f"{path} is not a sosreg model, or its first line is damaged.")
        version = int(header[1])
        if version > VERSION:
            raise ValueError(
                f"{path} has format version {version}, newer than the {VERSION} that this sosreg reads; upgrade sosreg."
            )
        body = file.read()
    if _digest(body) != header[2]:
        raise ValueError(f"{path} is damaged: it was truncated or altered after saving. Restore it, or fit again.")
    return version, body
