"""A directory of resumable work: a comparison, a sweep or a search."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from data_prep.errors import InputError
from data_prep.runtime.atomic import exclusive
from data_prep.runtime.outputs import check_directory
from data_prep.runtime.records import RecordFormat

SETTINGS = "settings.json"
RECORD = RecordFormat(remedy="Restore it, or name another directory.")


@contextmanager
def resumable(
    directory: Path,
    settings: Mapping[str, Any],
    writes: Iterable[str] = (),
    form: RecordFormat = RECORD,
    started: bool = True,
) -> Iterator[None]:
    """Lock ``directory``, and store the ``settings`` of new work or check those of the work in it.

    New work is refused if the patterns in ``writes`` match a file there; without them, if any file is there.
    Work that has not ``started`` has nothing to lose, so its settings may change.
    """
    path = directory / SETTINGS
    if path.exists():
        form.read(path)  # someone else's directory is refused before a lock file is left in it
    elif writes:
        check_directory(directory, writes)
    elif any(directory.glob("[!.]*")):
        raise InputError(f"{directory} holds other files. Name a new or empty directory.")
    with exclusive(directory):
        (form.pin if started else form.write)(path, settings)
        yield
