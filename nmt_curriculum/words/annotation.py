"""The spaCy pass over one chunk of paragraphs: tokens and, with a parser, syntactic measures."""

import functools
import logging
from pathlib import Path

import numpy as np
import spacy
from spacy.language import Language
from spacy.tokens import Doc

from data_prep.errors import InputError
from data_prep.languages import language_code, parse_language
from data_prep.runtime.atomic import atomic_path
from nmt_curriculum.words.hashing import digest
from nmt_curriculum.words.options import DEFAULT_SPACY_MODEL, SYNTAX

logger = logging.getLogger(__name__)


@functools.cache
def available_model(name: str) -> str:
    """``name``, a language's code however it is spelt, or English where the default model is not installed."""
    if parse_language(name) and not (spacy.util.is_package(name) or Path(name, "meta.json").exists()):
        return language_code(name)
    if name == DEFAULT_SPACY_MODEL and not spacy.util.is_package(name):
        logger.warning("spaCy's %s is not installed, so the text is tokenised but not parsed.", name)
        return "en"
    return name


@functools.cache
def load_pipeline(name: str) -> Language:
    try:
        if name.isalpha() and len(name) <= 3:
            pipeline = spacy.blank(name)
            pipeline.add_pipe("sentencizer")
            return pipeline
        # English is read from its Penn tags: mapping them to universal ones would be a third of the whole pass.
        unused = ["ner", "lemmatizer", "senter"] + (["attribute_ruler"] if name.startswith("en_core_") else [])
        return spacy.load(name, exclude=unused)
    except (OSError, ImportError, ValueError) as error:
        raise InputError(
            f"--spacy-model {name} is neither an installed pipeline nor a language that spaCy can tokenise here "
            f"({error}). Install it with: python -m spacy download {name}"
        ) from None


def model_version(name: str) -> str:
    """What, beside the text, decides a chunk's annotation."""
    meta = load_pipeline(name).meta
    if spacy.util.is_package(name) and "_" in name:
        return f"{meta['lang']}_{meta['name']}-{meta['version']}"
    return digest(name, spacy.about.__version__, str(meta))  # a blank or a user's own pipeline has no release


def tokenise(text: str, model: str) -> list[str]:
    """Other text, split as the corpus's is."""
    return [token.text for token in load_pipeline(model).tokenizer(text)]


def measure_syntax(doc: Doc) -> list[float]:
    """The values named in ``SYNTAX``; all but the first are NaN without a parse.

    The paper reads constituency trees. Here a phrase is counted at its head in the dependency tree, and the depth
    is that of each sentence's dependency tree, averaged over the paragraph.
    """
    sentences = list(doc.sents)
    if not doc.has_annotation("DEP"):
        return [len(doc) / len(sentences)] + [np.nan] * (len(SYNTAX) - 1)
    verbs = nouns = noun_phrases = verb_phrases = prep_phrases = 0
    for token in doc:
        tag, relation = token.pos_ or token.tag_, token.dep_
        verb = tag.startswith("VB") or tag in ("MD", "VERB", "AUX")
        noun = tag.startswith("NN") or tag in ("NOUN", "PROPN")
        verbs += verb
        nouns += noun
        noun_phrases += (noun or tag in ("PRP", "PRON")) and not relation.startswith(("compound", "flat"))
        verb_phrases += verb and not relation.startswith(("aux", "amod"))
        prep_phrases += tag in ("IN", "ADP") and relation != "mark"
    heads = np.array([token.head.i for token in doc])
    depths, ancestors = np.ones(len(doc)), np.arange(len(doc))
    while (climbing := heads[ancestors] != ancestors).any():
        depths += climbing
        ancestors = heads[ancestors]
    depth = np.mean([depths[sentence.start : sentence.end].max() for sentence in sentences])
    size = len(doc)
    return [size / len(sentences), verbs / size, nouns / size, float(depth), noun_phrases, verb_phrases, prep_phrases]


def annotate(paragraphs: list[str], model: str, path: Path) -> None:
    """Write the chunk's text, its distinct tokens, each token's index among them, and the syntactic measures."""
    types: dict[str, int] = {}
    tokens, lengths, syntax = [], [], []
    for doc in load_pipeline(model).pipe(paragraphs, batch_size=16):
        tokens += [types.setdefault(token.text, len(types)) for token in doc]
        lengths.append(len(doc))
        syntax.append(measure_syntax(doc))
    with atomic_path(path) as scratch:
        np.savez(
            scratch,
            text=np.frombuffer("".join(f"{paragraph}\n" for paragraph in paragraphs).encode(), np.uint8),
            types=np.frombuffer("\n".join(types).encode(), np.uint8),
            tokens=np.array(tokens, np.int32),
            lengths=np.array(lengths, np.int64),
            syntax=np.array(syntax),
        )
