"""Downloads that are checked against a SHA-256 sum and kept."""

import os
import sys
from pathlib import Path

from data_prep.errors import InputError


def cache_directory() -> Path:
    home = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    return Path(os.environ.get("NMT_CURRICULUM_CACHE") or home / "nmt-curriculum")


def fetch(url: str, path: Path, sha256: str) -> Path:
    """Download ``url`` to ``path``, unless a sound copy is there already."""
    import pooch

    download = pooch.HTTPDownloader(progressbar=sys.stderr.isatty(), chunk_size=1 << 20, timeout=60)
    try:
        pooch.retrieve(url, f"sha256:{sha256}", path.name, path.parent, downloader=download)
    except OSError as error:
        raise InputError(f"Could not download {url}: {error}. Check the network, or save the file as {path}.") from None
    except ValueError:
        raise InputError(f"{url} has SHA-256 other than {sha256}. Try again, or save a sound copy as {path}.") from None
    return path
