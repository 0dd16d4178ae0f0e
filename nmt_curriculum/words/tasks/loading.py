"""What a task is, and the tasks that options name."""

import functools
import importlib
import importlib.util
import inspect
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

from gensim.models import KeyedVectors

from data_prep.errors import InputError
from nmt_curriculum.words.columns import digest
from nmt_curriculum.words.options import CorpusOptions, TaskOptions


class Task(Protocol):
    def __call__(self, vectors: KeyedVectors, split: str, seed: int, tune: bool, /) -> float:
        """Train with ``vectors``, updating them only if ``tune``, and score on "dev" or "test". Higher is better."""


def identity(task: Task) -> str:
    """What a resumed search compares: a task's ``fingerprint`` attribute, or else its source code."""
    if hasattr(task, "fingerprint"):
        return str(task.fingerprint)
    function = task.func if isinstance(task, functools.partial) else task
    try:
        return digest(inspect.getsource(function if inspect.isroutine(function) else type(function)))
    except (OSError, TypeError):  # typed at a prompt, or compiled
        return getattr(function, "__qualname__", type(function).__qualname__)


@functools.cache
def _import(source: str) -> Any:
    if not source.endswith(".py"):
        return importlib.import_module(source)
    sys.path.append(str(Path(source).parent))  # as for a script, so that it can import its neighbours
    spec = importlib.util.spec_from_file_location(f"own_task_{digest(source)}", source)
    assert spec and spec.loader
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


@dataclass(frozen=True)
class OwnTask:
    """A user's function, which each worker imports for itself."""

    source: str
    name: str

    @classmethod
    def named(cls, text: str) -> "OwnTask":
        source, _, name = text.rpartition(":")
        if not source or not name.isidentifier():
            raise InputError(f"--own-task {text}: write FILE.py:FUNCTION or MODULE:FUNCTION.")
        task = cls(str(Path(source).resolve()) if source.endswith(".py") else source, name)
        try:
            inspect.signature(task.function).bind("vectors", "split", "seed", "tune")
        except Exception as error:
            raise InputError(
                f"--own-task {text}: {type(error).__name__}: {error}. "
                "It must be a function of (vectors, split, seed, tune)."
            ) from None
        return task

    @property
    def function(self) -> Callable[..., float]:
        return getattr(_import(self.source), self.name)

    @property
    def fingerprint(self) -> str:
        return digest(inspect.getsource(_import(self.source)))

    def __call__(self, vectors: KeyedVectors, split: str, seed: int, tune: bool) -> float:
        return self.function(vectors, split, seed, tune)


def load_tasks(options: TaskOptions, text: CorpusOptions | None = None) -> dict[str, Task]:
    """Reads and checks every task's files."""
    from nmt_curriculum.words.annotation import available_model
    from nmt_curriculum.words.tasks import data, sentiment, sequences

    text = text or CorpusOptions()
    read_labelled = functools.partial(data.read_labelled, model=available_model(text.spacy_model))
    network = {"options": options.network}
    built_in: dict[str, tuple[data.Reader, Any, dict[str, Any]]] = {
        "sentiment": (read_labelled, sentiment.SentimentTask, {}),
        "ner": (data.read_entities, sequences.EntityTask, network),
        "pos": (data.read_tags, sequences.PartOfSpeechTask, network),
        "parsing": (data.read_trees, sequences.ParsingTask, network),
    }
    tasks: dict[str, Task] = {}
    for name, (reader, task_class, settings) in built_in.items():
        if paths := getattr(options, name):
            tasks[name] = task_class(data.read_splits(name, paths, reader, text.encoding), **settings)
    for task in map(OwnTask.named, options.own_task):
        if task.name in tasks:
            raise InputError(f"Two tasks are called {task.name}. Rename your function.")
        tasks[task.name] = task
    return tasks
