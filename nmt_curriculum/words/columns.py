"""What a corpus and its annotation share: the names of the syntax counts, and the cache's keys."""

import hashlib
import json
from typing import Any

SYNTAX = ("sentence_length", "verb_ratio", "noun_ratio", "tree_depth", "noun_phrases", "verb_phrases", "prep_phrases")


def digest(*values: Any) -> str:
    """A short name for bytes and JSON values."""
    hashed = hashlib.sha256()
    for value in values:
        hashed.update(value if isinstance(value, bytes) else json.dumps(value, sort_keys=True).encode())
    return hashed.hexdigest()[:16]
