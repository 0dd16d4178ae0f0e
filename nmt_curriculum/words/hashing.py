"""The keys of the cache and of stored trials."""

import hashlib
import json
from typing import Any


def digest(*values: Any) -> str:
    """A short name for bytes and JSON values."""
    hashed = hashlib.sha256()
    for value in values:
        hashed.update(value if isinstance(value, bytes) else json.dumps(value, sort_keys=True).encode())
    return hashed.hexdigest()[:16]
