"""CBOW training in a given order of paragraphs, and vectors in word2vec's format."""

import logging
import re
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np
from gensim.models import KeyedVectors, Word2Vec
from gensim.models.word2vec import MAX_WORDS_IN_BATCH
from numpy.typing import NDArray

from data_prep.errors import InputError
from data_prep.runtime.atomic import atomic_path
from data_prep.runtime.records import RecordFormat, require_same
from nmt_curriculum.words.corpus import Corpus
from nmt_curriculum.words.hashing import digest
from nmt_curriculum.words.options import VectorOptions

logger = logging.getLogger(__name__)

RECORD = RecordFormat(fields={"corpus": str, "order": str}, remedy="Move it, or name another --out.")


@dataclass(frozen=True)
class OrderedText:
    """The corpus's paragraphs as lists of words, in ``order``. It can be read any number of times."""

    corpus: Corpus
    order: NDArray[np.integer]

    def __iter__(self) -> Iterator[list[str]]:
        words, ids = np.array(self.corpus.words, dtype=object), self.corpus.array("word_ids")
        for start, stop in zip(self.corpus.offsets[self.order], self.corpus.offsets[self.order + 1], strict=True):
            # gensim silently drops whatever lies beyond this many words of one text.
            for part in range(start, stop, MAX_WORDS_IN_BATCH):
                yield words.take(ids[part : min(stop, part + MAX_WORDS_IN_BATCH)]).tolist()


def new_model(corpus: Corpus, options: VectorOptions, seed: int) -> Word2Vec:
    """An untrained model. Its vocabulary, and so each word's first vector, is the same for every order."""
    model = Word2Vec(
        sg=0,
        vector_size=options.dimensions,
        window=options.window,
        negative=options.negative,
        sample=options.sample,
        alpha=options.alpha,
        epochs=options.passes,
        min_count=1,
        seed=seed,
        workers=1,  # one worker takes batches from a first-in, first-out queue; several would interleave them
    )
    model.build_vocab_from_freq(dict(zip(corpus.words, corpus.word_counts, strict=True)))
    return model


def train_vectors(
    corpus: Corpus, order: NDArray[np.integer], options: VectorOptions | None = None, seed: int = 1
) -> KeyedVectors:
    """Train on the paragraphs numbered in ``order``, first to last. The same arguments give the same vectors."""
    order = np.asarray(order)
    if not len(order) or order.min() < 0 or order.max() >= len(corpus):
        raise ValueError(f"an order holds paragraph numbers from 0 to {len(corpus) - 1}")
    model = new_model(corpus, options or VectorOptions(), seed)
    # Counting words, not paragraphs, gives every order the same learning rate at the same point of the pass.
    model.train(OrderedText(corpus, order), total_words=int(np.diff(corpus.offsets)[order].sum()), epochs=model.epochs)
    if not np.isfinite(model.wv.vectors).all():
        raise InputError("The word vectors overflowed. Lower --alpha.")
    return model.wv


def save_vectors(vectors: KeyedVectors, path: Path, binary: bool = False) -> None:
    """Write word2vec's text or binary format, compressed if the name ends in ``.gz`` or ``.bz2``.

    White space ends a word there, so any inside a word is written as an underscore. A corpus's words have none.
    """
    names = [re.sub(r"\s", "_", word) for word in vectors.index_to_key]
    if len(set(names)) < len(names):
        raise InputError("Two words differ only in white space and underscores, so word2vec's format cannot hold both.")
    renamed = KeyedVectors(vectors.vector_size)
    renamed.add_vectors(names, vectors.vectors)
    renamed.expandos["count"] = -np.arange(len(names))  # gensim writes by falling count, so this keeps the order
    with atomic_path(Path(path)) as scratch:
        renamed.save_word2vec_format(str(scratch), binary=binary)


def write_vectors_once(
    path: Path, corpus: Corpus, order: NDArray[np.integer], options: VectorOptions, seed: int
) -> None:
    """Train and save vectors, unless ``path`` holds them already. ``PATH.json`` records how they were made."""
    record = path.with_name(f"{path.name}.json")
    settings = {"corpus": corpus.directory.name, "order": digest(order.tobytes()), "seed": seed, **asdict(options)}
    if path.exists():
        if not record.exists():
            raise InputError(f"{path} exists, and {record.name} does not say how it was made. {RECORD.remedy}")
        require_same(RECORD.read(record), settings, path, "Delete it, or name another --out.")
        logger.info("%s is finished; nothing was changed.", path)
        return
    if record.exists():  # it is ours only if it says how vectors were made
        try:
            RECORD.read(record)
        except InputError:
            raise InputError(f"{record} would be overwritten by the record of the vectors. {RECORD.remedy}") from None
    RECORD.write(record, settings)
    save_vectors(train_vectors(corpus, order, options, seed), path, binary=".bin" in path.suffixes)
