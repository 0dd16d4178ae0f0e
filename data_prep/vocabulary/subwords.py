"""Learning joint BPE subwords that give the text back as it was written, or reusing a model's."""

import io
import logging
import string
from pathlib import Path

import numpy as np
from sentencepiece import SentencePieceNormalizer, SentencePieceProcessor, SentencePieceTrainer, set_min_log_level

from data_prep.errors import InputError
from data_prep.options import SubwordOptions
from data_prep.vocabulary.codec import Codec
from data_prep.vocabulary.dictionary import Dictionary
from data_prep.vocabulary.segmenter import Segmenter

logger = logging.getLogger(__name__)

_SIZE_UP_TO_PAIRS = {200_000: 2000, 500_000: 4000, 2_000_000: 8000, 5_000_000: 16000}
_LARGEST_SIZE = 32000
_BYTES_FROM_SIZE = 4000  # below this, 256 byte symbols would cost more than the rare characters that they spell
_COVERAGE = 0.9995
_LEARNED_CHARACTERS = 1000  # of each sentence
# Control characters and spaces only. The usual NFKC would also rewrite …, ½ and ，, which BLEU then misses.
_REWRITTEN = {
    **dict.fromkeys(map(chr, (*range(1, 0x20), *range(0x7F, 0xA0), 0xFEFF)), ""),
    **dict.fromkeys("▁\t\n\v\f\r\x1c\x1d\x1e\x1f\x85\xa0\u1680\u2028\u2029\u202f\u205f\u3000", " "),
    **dict.fromkeys(map(chr, range(0x2000, 0x200B)), " "),
}


def default_size(pairs: int) -> int:
    return next((size for limit, size in _SIZE_UP_TO_PAIRS.items() if pairs <= limit), _LARGEST_SIZE)


def sample_size(vocabulary_size: int) -> int:
    """How many pairs are enough to learn from."""
    return min(max(20_000, 5 * vocabulary_size), 500_000)


def _alphabet(text: list[str], trusted: list[str]) -> set[str]:
    """The characters that get a symbol: the common ones, and any that are ASCII or occur in trusted text."""
    counts = np.bincount(np.frombuffer("".join(text).encode("utf-32-le"), "<u4"))
    codes = np.flatnonzero(counts)
    codes = codes[np.argsort(-counts[codes], kind="stable")]
    common = np.searchsorted(np.cumsum(counts[codes]), _COVERAGE * counts.sum()) + 1
    wanted = {*map(chr, codes[:common]), *string.printable, *"".join(trusted)}
    return (wanted & set(map(chr, codes))) - {" ", *_REWRITTEN}


def learn_model(sample: list[str], trusted: list[str], size: int | None, pairs: int) -> bytes:
    """A SentencePiece model from sentences of both languages. ``size`` None follows the corpus's ``pairs``."""
    # Trusted text is repeated up to a third of the whole, so that a dirty corpus does not spend the symbols on junk.
    repeats = min(max(len(sample) // (2 * len(trusted)), 1), 5) if trusted else 0
    text = [sentence[:_LEARNED_CHARACTERS].replace("\0", "") for sentence in sample + trusted * repeats]
    alphabet = _alphabet(text, trusted)
    wanted = size or max(default_size(pairs), -(-2 * len(alphabet) // 1000) * 1000)
    model = io.BytesIO()
    set_min_log_level(2)
    normaliser = SentencePieceNormalizer(
        norm_map=list(_REWRITTEN.items()), add_dummy_prefix=True, escape_whitespaces=True, remove_extra_whitespaces=True
    )
    try:
        SentencePieceTrainer.train(
            sentence_iterator=iter(text),
            model_writer=model,
            model_type="bpe",
            vocab_size=wanted,
            hard_vocab_limit=False,
            character_coverage=_COVERAGE,
            required_chars="".join(sorted(alphabet)),
            byte_fallback=wanted >= _BYTES_FROM_SIZE and wanted >= len(alphabet) + 512,
            normalizer=normaliser,
            bos_id=0,
            pad_id=1,
            eos_id=2,
            unk_id=3,
            num_threads=1,
            minloglevel=2,
        )
    except (RuntimeError, ValueError) as error:
        if wanted < len(alphabet) + 20:
            raise InputError(
                f"--vocab-size {wanted} leaves no room for the text's {len(alphabet)} characters. "
                f"Give at least {len(alphabet) + 20}, or leave it unset."
            ) from None
        raise InputError(f"No subwords can be learned from this text: {error}") from None
    learned = len(SentencePieceProcessor(model_proto=model.getvalue()))
    if learned < wanted:
        logger.info(f"Subwords: the text fills only {learned:,} of {wanted:,} joint BPE symbols, so that is the size")
    else:
        logger.info(f"Subwords: {learned:,} joint BPE symbols" + ("" if size else f", chosen for {pairs:,} pairs"))
    return model.getvalue()


def load_model(path: Path) -> bytes:
    model = path.read_bytes()
    try:
        SentencePieceProcessor().load_from_serialized_proto(model)
    except (RuntimeError, ValueError, OSError):
        raise InputError(f"--spm-model: {path} is not a SentencePiece model. Give the .model file.") from None
    return model


def counted_codec(model: bytes, sample: list[str]) -> Codec:
    """A joint dictionary of all the model's pieces, with their counts in ``sample``."""
    segmenter = Segmenter(model)
    counts = np.bincount(segmenter(sample)[0], minlength=len(segmenter.pieces)).tolist()
    processor = segmenter.processor
    dictionary = Dictionary.from_counts(
        {
            piece: counts[index]
            for index, piece in enumerate(segmenter.pieces)
            if not (processor.is_control(index) or processor.is_unknown(index) or {"\r", "\n"} & set(piece))
        }
    )
    return Codec(dictionary, dictionary, model)


def given_codec(options: SubwordOptions) -> Codec | None:
    """The codec of an existing model, if the options name its dictionaries."""
    if not options.srcdict or not options.tgtdict:
        return None
    model = load_model(options.spm_model) if options.spm_model else None
    return Codec(Dictionary.load(options.srcdict), Dictionary.load(options.tgtdict), model, options.remove_bpe)
