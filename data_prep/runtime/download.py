"""Downloads that are checked against a SHA-256 sum and kept."""

import hashlib
import logging
import os
from collections.abc import Iterator
from http.client import HTTPException
from pathlib import Path
from typing import BinaryIO
from urllib.request import urlopen

from tqdm import tqdm

from data_prep.errors import InputError
from data_prep.runtime.atomic import atomic_path

logger = logging.getLogger(__name__)

MOST_BYTES = 1 << 30


def cache_directory() -> Path:
    home = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    return Path(os.environ.get("NMT_CURRICULUM_CACHE") or home / "nmt-curriculum")


def _blocks(stream: BinaryIO) -> Iterator[bytes]:
    return iter(lambda: stream.read(1 << 20), b"")


def _checksum(path: Path) -> str:
    digest = hashlib.sha256()
    with path.open("rb") as file:
        for block in _blocks(file):
            digest.update(block)
    return digest.hexdigest()


def fetch(url: str, path: Path, sha256: str) -> Path:
    """Download ``url`` to ``path``, unless a sound copy is there already."""
    if path.is_file() and _checksum(path) == sha256:
        return path
    logger.info("Downloading %s", url)
    with atomic_path(path) as scratch:
        try:
            with (
                urlopen(url, timeout=60) as response,
                scratch.open("wb") as file,
                tqdm(total=response.length, unit="B", unit_scale=True, disable=None, leave=False) as progress,
            ):
                for block in _blocks(response):
                    progress.update(file.write(block))
                    if file.tell() > MOST_BYTES:
                        break
        except (OSError, HTTPException) as error:
            raise InputError(
                f"Could not download {url}: {error}. Check the network, or save the file as {path}."
            ) from None
        if (found := _checksum(scratch)) != sha256:
            raise InputError(f"{url} has SHA-256 {found}, not {sha256}. Try again, or save a sound copy as {path}.")
    return path
