"""Readers of the tasks' files: TSV of labelled sentences, CoNLL columns and CoNLL-U."""

import logging
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, groupby
from pathlib import Path

import numpy as np

from data_prep.checks.overlap import loose_form
from data_prep.errors import InputError
from data_prep.formats.lines import read_lines
from data_prep.formats.pipes import rereadable
from data_prep.formats.tables.small import column_name, read_table
from nmt_curriculum.words.annotation import tokenise
from nmt_curriculum.words.hashing import digest

logger = logging.getLogger(__name__)

SPLITS = ("train", "dev", "test")
MAX_SENTENCE_LENGTH = 2000  # tokens; the parser scores every pair
_ENTITY_TAG = re.compile(r"O|[BIESLU]-.+")
_CONLLU_ID = re.compile(r"[0-9]+([-.][0-9]+)?")
_TEXT_COLUMNS = ("text", "sentence", "review")
_NO_LABEL = ("", "nan", "n/a", "#n/a")
_LABEL_COLUMNS = ("label", "sentiment", "class")


@dataclass(frozen=True)
class Sentence:
    words: tuple[str, ...]
    labels: tuple[str, ...]  # one for the sentence, or a tag or a head's position for each word
    document: int = 0


Row = tuple[str, list[str]]  # a place for messages, and the fields found there
Reader = Callable[[Path, str], list[Sentence]]


def _names_label_and_text(names: list[str]) -> bool:
    return all(set(names) & set(known) for known in (_TEXT_COLUMNS, _LABEL_COLUMNS))


def read_labelled(path: Path, encoding: str = "utf-8", model: str = "en") -> list[Sentence]:
    """Rows of label, tab, text; a header may name the two columns among others, in any order.

    The text is tokenised by the spaCy ``model``, so that its words meet those of the corpus.
    """
    rows, _ = read_table(path, encoding, _names_label_and_text, "\t")
    header = list(map(column_name, rows[0][1])) if rows else []
    texts, labels = (
        [header.index(name) for name in names if name in header] for names in (_TEXT_COLUMNS, _LABEL_COLUMNS)
    )
    named = bool(texts and labels)
    text, label, width = (texts[0], labels[0], len(header)) if named else (1, 0, 2)
    sentences = []
    for number, fields in rows[named:]:
        if max(text, label) >= len(fields) or any(fields[width:]):
            raise InputError(
                f"{path}, line {number}: expected {width} fields, found {len(fields)}. "
                "Give the label, a tab and the text, or a header that names 'label' and 'text'."
            )
        if not fields[text].strip() or fields[label].strip().lower() in _NO_LABEL:
            raise InputError(f"{path}, line {number}: the label or the text is empty. Fill it in, or remove the row.")
        words = tokenise(" ".join(fields[text].split()), model)
        sentences.append(Sentence(tuple(words), (fields[label].strip(),)))
    return sentences


def _blocks(path: Path, encoding: str) -> Iterator[tuple[int, list[Row]]]:
    """Each sentence's document number and rows. Fields are separated by tabs, or by spaces in a line without tabs."""
    document = 0
    for filled, lines in groupby(enumerate(read_lines(path, encoding), 1), lambda entry: bool(entry[1].strip())):
        block = [(number, line.strip(" \t")) for number, line in lines] if filled else []
        # "#" is also a token, so comments are looked for only above rows that are numbered as CoNLL-U's are.
        first = next((line for _, line in block if not line.startswith("#")), None)
        numbered = first is not None and bool(_CONLLU_ID.match(first)) and len(first.split()) >= 8
        rows: list[Row] = []
        for number, line in block:
            if line.startswith(("-DOCSTART-", "# newdoc")):
                document += 1
            elif not (line.startswith("#") and (numbered or re.match(r"# \S+ = ", line))):
                fields = [field.strip(" ") for field in line.split("\t")] if "\t" in line else re.split(" +", line)
                rows.append((f"{path}, line {number}", fields))
        if len(rows) > MAX_SENTENCE_LENGTH:
            raise InputError(
                f"{rows[0][0]}: a sentence of {len(rows):,} tokens is over the limit of {MAX_SENTENCE_LENGTH:,}. "
                "Put an empty line after each sentence."
            )
        if rows:
            yield document, rows


def _tables(path: Path, encoding: str) -> Iterator[tuple[int, list[Row], bool]]:
    """Checked sentences, and whether the file is CoNLL-U, whose multiword tokens and empty nodes are dropped."""
    width, conllu = 0, False
    for document, rows in _blocks(path, encoding):
        if not width:
            fields = rows[0][1]
            conllu = ".conllu" in path.suffixes or (len(fields) == 10 and bool(_CONLLU_ID.fullmatch(fields[0])))
            width = 10 if conllu else max(2, len(fields))
        words: list[Row] = []
        for place, fields in rows:
            if len(fields) != width or not all(fields):
                found = sum(map(bool, fields))
                raise InputError(f"{place}: expected {width} filled columns, found {found}. Mend or remove the line.")
            if not conllu or fields[0] == str(len(words) + 1):
                words.append((place, fields))
            elif fields[0].isdigit() or not _CONLLU_ID.fullmatch(fields[0]):
                raise InputError(
                    f"{place}: expected word number {len(words) + 1}, found {fields[0]!r}. "
                    "Number each sentence's words from 1, and put an empty line after it."
                )
        if words:
            yield document, words, conllu


def _read_column(
    path: Path, encoding: str, columns: tuple[int, int], fault: Callable[[str, int, int], str | None]
) -> list[Sentence]:
    """``columns`` holds the label's place in plain CoNLL and in CoNLL-U; ``fault`` sees (label, position, length)."""
    sentences = []
    for document, rows, conllu in _tables(path, encoding):
        labels = tuple(fields[columns[conllu]] for _, fields in rows)
        for position, ((place, _), label) in enumerate(zip(rows, labels, strict=True), 1):
            if problem := fault(label, position, len(rows)):
                raise InputError(f"{place}: {problem}")
        sentences.append(Sentence(tuple(fields[conllu] for _, fields in rows), labels, document))
    return sentences


def read_entities(path: Path, encoding: str = "utf-8") -> list[Sentence]:
    """Entity tags from the last column, in the IO, IOB1, BIO, BIOES or BILOU scheme."""

    def fault(tag: str, _position: int, _length: int) -> str | None:
        known = _ENTITY_TAG.fullmatch(tag)
        return None if known else f"{tag!r} is not an entity tag. The last column takes O, B-TYPE, I-TYPE and the like."

    return _read_column(path, encoding, (-1, -1), fault)


def read_tags(path: Path, encoding: str = "utf-8") -> list[Sentence]:
    """Parts of speech: UPOS from CoNLL-U, or the second column of plain CoNLL."""
    return _read_column(
        path,
        encoding,
        (1, 3),
        lambda tag, *_: "the part of speech is missing ('_'). Fill it in." if tag == "_" else None,
    )


def read_trees(path: Path, encoding: str = "utf-8") -> list[Sentence]:
    """Each word's head from CoNLL-U or CoNLL-X; 0 is the root."""
    for _, rows, conllu in _tables(path, encoding):
        if conllu:
            break
        raise InputError(f"{rows[0][0]}: parsing needs the 10 columns of CoNLL-U or CoNLL-X, found {len(rows[0][1])}.")

    def fault(head: str, position: int, length: int) -> str | None:
        if re.fullmatch("[0-9]{1,6}", head) and position != int(head) <= length:
            return None
        return f"the head {head!r} must be 0 for the root, or the number of another of the sentence's {length} words."

    return _read_column(path, encoding, (6, 6), fault)


def _split_by_document(sentences: list[Sentence]) -> list[list[Sentence]]:
    """A fixed 70 / 15 / 15 split of the documents, or of the sentences if fewer than ten documents are marked."""
    units = [list(group) for _, group in groupby(sentences, lambda sentence: sentence.document)]
    if len(units) < 10:
        units = [[sentence] for sentence in sentences]
    parts = np.split(np.random.default_rng(0).permutation(len(units)), [len(units) * 70 // 100, len(units) * 85 // 100])
    return [list(chain.from_iterable(units[index] for index in sorted(part))) for part in parts]


class Splits(dict[str, list[Sentence]]):
    """``identity`` is what a stored search knows these by: the sentences before any but exact repeats were removed."""

    identity: dict[str, list[Sentence]]


def _form(sentence: Sentence) -> str:
    return loose_form(" ".join(sentence.words))


def read_splits(name: str, paths: Sequence[Path], reader: Reader, encoding: str = "utf-8") -> Splits:
    """Train, dev and test sentences from three files, or from one.

    Dev and test sentences are taken out of train, even if they differ there in case or punctuation.
    """
    if len(paths) not in (1, 3):
        raise InputError(f"--{name} takes three files (TRAIN DEV TEST) or one to split, not {len(paths)}.")
    if len({Path(path).resolve() for path in paths}) < len(paths):
        raise InputError(f"--{name} names one file twice. Name it once, and it is split into train, dev and test.")
    files = [reader(rereadable(Path(path)), encoding) for path in paths]
    train, dev, test = files if len(files) == 3 else _split_by_document(files[0])
    if dev and set(map(_form, dev)) == set(map(_form, test)):
        raise InputError(f"--{name} has the same sentences in dev and in test. Give each sentences of its own.")
    exact, held_out = {sentence.words for sentence in dev + test}, set(map(_form, dev + test))
    kept = [sentence for sentence in train if _form(sentence) not in held_out]
    if len(kept) < len(train):
        logger.info("%s: removed %d training sentences that are also in dev or test.", name, len(train) - len(kept))
    splits = Splits(zip(SPLITS, (kept, dev, test), strict=True))
    splits.identity = {**splits, "train": [sentence for sentence in train if sentence.words not in exact]}
    for index, (split, sentences) in enumerate(splits.items()):
        if not sentences:
            raise InputError(f"{paths[index % len(paths)]} gives --{name} no {split} sentences of its own. Add some.")
    return splits


def describe(splits: dict[str, list[Sentence]]) -> str:
    """The splits' sizes and a hash of their content, which is the same however the files were saved."""
    splits = splits.identity if isinstance(splits, Splits) else splits
    content = digest([[(sentence.words, sentence.labels) for sentence in split] for split in splits.values()])
    return f"{' / '.join(str(len(split)) for split in splits.values())} sentences ({content})"
