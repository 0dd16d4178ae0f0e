"""What a task is, and the tasks that options name."""

import functools
import inspect
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

from gensim.models import KeyedVectors

from data_prep.errors import InputError
from data_prep.runtime.plugins import load_plugin, plugin_module
from nmt_curriculum.words.hashing import digest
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
def _function(spec: str, fingerprint: str) -> Task:
    return load_plugin(spec, "--own-task")


@dataclass(frozen=True)
class OwnTask:
    """A user's function, which each worker imports for itself. Any change to its file makes it another task."""

    spec: str
    fingerprint: str

    @classmethod
    def named(cls, spec: str) -> "OwnTask":
        function = load_plugin(spec, "--own-task")
        try:
            inspect.signature(function).bind("vectors", "split", "seed", "tune")
            source = inspect.getsource(plugin_module(spec, "--own-task"))
        except (TypeError, ValueError, OSError):
            raise InputError(f"--own-task {spec} must be a Python function of (vectors, split, seed, tune).") from None
        return cls(str(Path(spec).absolute()) if ".py:" in spec else spec, digest(source))

    def __call__(self, vectors: KeyedVectors, split: str, seed: int, tune: bool) -> float:
        return _function(self.spec, self.fingerprint)(vectors, split, seed, tune)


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
    for spec in options.own_task:
        if (name := spec.rpartition(":")[2]) in tasks:
            raise InputError(f"Two tasks are called {name}. Rename your function.")
        tasks[name] = OwnTask.named(spec)
    return tasks
