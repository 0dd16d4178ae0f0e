"""Learning joint BPE subwords that give the text back as it was written, or reusing a model's."""

import io
import logging
import unicodedata
from pathlib import Path

import numpy as np
from sentencepiece import SentencePieceNormalizer, SentencePieceProcessor, SentencePieceTrainer, set_min_log_level

from data_prep.errors import InputError
from data_prep.options import SubwordOptions
from data_prep.vocabulary.codec import Codec
from data_prep.vocabulary.dictionary import Dictionary
from data_prep.vocabulary.normalisation import REWRITTEN, rules
from data_prep.vocabulary.segmenter import Segmenter

logger = logging.getLogger(__name__)

_SIZE_UP_TO_PAIRS = {200_000: 2000, 500_000: 4000, 2_000_000: 8000, 5_000_000: 16000}
_LARGEST_SIZE = 32000
_ROOM_FOR_BYTES = 512  # symbols beyond the alphabet; every default size has more
# The bytes of characters beyond ASCII, and NUL, which the model's table cannot rewrite.
_SPELLING_BYTES = (0, *range(0x80, 0xC0), *range(0xC2, 0xF5))
_VISIBLE_ASCII = frozenset(map(chr, range(0x21, 0x7F)))
_COVERAGE = 0.9995
_LEARNED_CHARACTERS = 1000  # of each sentence


def default_size(pairs: int) -> int:
    return next((size for limit, size in _SIZE_UP_TO_PAIRS.items() if pairs <= limit), _LARGEST_SIZE)


def sample_size(vocabulary_size: int) -> int:
    """How many pairs are enough to learn from."""
    return min(max(20_000, 5 * vocabulary_size), 500_000)


def _characters(text: str) -> tuple[list[str], np.ndarray]:
    """The distinct characters and their counts, commonest first."""
    counts = np.bincount(np.frombuffer(text.encode("utf-32-le"), "<u4"))
    codes = np.flatnonzero(counts)
    codes = codes[np.argsort(-counts[codes], kind="stable")]
    return list(map(chr, codes)), counts[codes]


def _alphabet(characters: list[str], counts: np.ndarray, trusted: list[str]) -> set[str]:
    """The characters that get a symbol: the common ones, and any that are ASCII or occur in trusted text."""
    common = np.searchsorted(np.cumsum(counts), _COVERAGE * counts.sum()) + 1
    wanted = {*characters[:common], *_VISIBLE_ASCII, *"".join(trusted)}
    return (wanted & set(characters)) - {" ", *REWRITTEN}


def _learned_part(sentences: list[str]) -> list[str]:
    return [unicodedata.normalize("NFC", line[:_LEARNED_CHARACTERS].replace("\0", "")) for line in sentences]


def learn_model(sample: list[str], trusted: list[str], size: int | None, pairs: int) -> bytes:
    """A SentencePiece model from sentences of both languages. ``size`` None follows the corpus's ``pairs``.

    ``size`` counts the dictionary's symbols. The model has more pieces: bytes that no text can come to.
    """
    # Trusted text is repeated up to a third of the whole, so that a dirty corpus does not spend the symbols on junk.
    repeats = min(max(len(sample) // (2 * len(trusted)), 1), 5) if trusted else 0
    trusted = _learned_part(trusted)
    text = _learned_part(sample) + trusted * repeats
    joined = "".join(text)
    characters, counts = _characters(joined)
    alphabet = _alphabet(characters, counts, trusted)
    wanted = size or max(default_size(pairs), -(-2 * len(alphabet) // 1000) * 1000)
    spelt = wanted >= len(alphabet) + _ROOM_FOR_BYTES
    idle_bytes = 256 - len(_SPELLING_BYTES) - len(_VISIBLE_ASCII - alphabet) if spelt else 0
    model = io.BytesIO()
    set_min_log_level(2)
    normaliser = SentencePieceNormalizer(
        norm_map=rules(joined, characters),
        add_dummy_prefix=True,
        escape_whitespaces=True,
        remove_extra_whitespaces=True,
    )
    try:
        SentencePieceTrainer.train(
            sentence_iterator=iter(text),
            model_writer=model,
            model_type="bpe",
            vocab_size=wanted + idle_bytes,
            hard_vocab_limit=False,
            character_coverage=_COVERAGE,
            required_chars="".join(sorted(alphabet)),
            byte_fallback=spelt,
            split_digits=True,  # so that a model can copy numbers that it has never seen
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
    learned = len(SentencePieceProcessor(model_proto=model.getvalue())) - idle_bytes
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
    """A joint dictionary of all the pieces that the model can give, with their counts in ``sample``."""
    segmenter = Segmenter(model)
    counts = np.bincount(segmenter(sample)[0], minlength=len(segmenter.pieces)).tolist()
    processor = segmenter.processor
    spelling = {f"<0x{byte:02X}>" for byte in _SPELLING_BYTES}
    spelling.update(piece for code in range(0x80) for piece in processor.encode(chr(code), out_type=str))
    dictionary = Dictionary.from_counts(
        {
            piece: counts[index]
            for index, piece in enumerate(segmenter.pieces)
            if not (processor.is_control(index) or processor.is_unknown(index) or {"\r", "\n"} & set(piece))
            and (piece in spelling or not processor.is_byte(index))
        }
    )
    return Codec(dictionary, dictionary, model)


def given_codec(options: SubwordOptions) -> Codec | None:
    """The codec of an existing model, if the options name its dictionaries."""
    if not options.srcdict or not options.tgtdict:
        return None
    model = load_model(options.spm_model) if options.spm_model else None
    return Codec(Dictionary.load(options.srcdict), Dictionary.load(options.tgtdict), model, options.remove_bpe)
