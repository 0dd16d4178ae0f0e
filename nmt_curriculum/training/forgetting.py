"""How much a fine-tuned model has lost on general text, against the model that it started from."""

import logging
from typing import Any

from data_prep.errors import InputError
from data_prep.formats.files import locate
from data_prep.formats.pairs import Block, read_whole
from data_prep.options.reading import ReadOptions
from nmt_curriculum.batches import Batch, Sentences
from nmt_curriculum.environment.env import CurriculumEnv
from nmt_curriculum.evaluation import score
from nmt_curriculum.options import SearchOptions
from nmt_curriculum.translation import translate_ids

logger = logging.getLogger(__name__)

MEASURES = ("nll", "bleu", "chrf")


def read_general_text(env: CurriculumEnv) -> Block | None:
    """The pairs of ``--general-validpref``. Call this before training too, which finds a bad file at once."""
    if not (path := env.setup.pretrained.general_validpref):
        return None
    if not env.setup.finetune_from_model:
        raise InputError(
            "--general-validpref needs --finetune-from-model. For a new model, prepare a second --validpref."
        )
    return read_whole([locate(path, env.corpus.languages)], env.corpus.languages, ReadOptions())


def _measure(env: CurriculumEnv, text: Block) -> dict[str, float]:
    codec, limits = env.corpus.codec, env.setup.batches
    sources, targets = codec.encode(text.source, "source"), codec.encode(text.target, "target")
    found = translate_ids(env.learner, sources, SearchOptions(beam=1), limits.max_source_positions)
    lines = [codec.decode(best.tokens, "target", env.setup.remove_bpe) for best, *_ in found]
    pairs = Batch(
        Sentences.of([ids[-limits.max_source_positions :] for ids in sources]),
        Sentences.of([ids[-limits.max_target_positions :] for ids in targets]),
    )
    nll = -float(env.learner.log_likelihoods(pairs).sum()) / len(pairs.target.tokens)
    return {"nll": nll, **score(lines, text.target, env.corpus.target_lang)}


def forgetting(env: CurriculumEnv) -> dict[str, Any]:
    """The general text's scores now and at the start, for a run's summary. The learner is left at the start."""
    if not (text := read_general_text(env)):
        return {}
    after = _measure(env, text)
    env.learner.reset(0)
    before = _measure(env, text)
    logger.info(
        "On the general text, greedy chrF went from %.2f to %.2f, BLEU from %.2f to %.2f, and nll from %.3f to %.3f.",
        *(measured[name] for name in reversed(MEASURES) for measured in (before, after)),
    )
    return {
        **{f"start_general_{name}": before[name] for name in MEASURES},
        **{f"general_{name}": after[name] for name in MEASURES},
    }
