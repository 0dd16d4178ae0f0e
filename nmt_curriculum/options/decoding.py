"""What ``generate`` and ``translate`` have in common, and what becomes of fairseq's other flags for decoding."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Literal

from data_prep.runtime.checks import Checked
from nmt_curriculum.options import HardwareOptions
from nmt_curriculum.options.fairseq_flags import COMMON, FlagTable
from nmt_curriculum.options.search import SearchOptions


@dataclass(frozen=True, kw_only=True)
class DecodingOptions(Checked):
    path: Annotated[Path, "a checkpoint, or a run for its best one; A:B is an ensemble"]
    source_lang: Annotated[str | None, "checked against the model", "-s"] = None
    target_lang: Annotated[str | None, "checked against the model", "-t"] = None
    remove_bpe: Annotated[
        str | None,
        "join subwords that other tools made, and those of H lines: sentencepiece, or bare for subword-nmt",
        "--post-process",
        "?subword_nmt",
    ] = None
    task: Annotated[Literal["translation"], "fairseq's task"] = "translation"
    search: SearchOptions = field(default_factory=SearchOptions)
    hardware: HardwareOptions = field(default_factory=HardwareOptions)
    fairseq_flags: tuple[str, ...] = ()  # those of DECODING, or such as --user-dir for a model of the fairseq backend


DECODING_ONLY = FlagTable(
    harmless={
        "--skip-invalid-size-inputs-valid-test": "a long sentence is translated in parts, never skipped",
        "--no-progress-bar --log-format --log-interval --tensorboard-logdir --wandb-project": (
            "decoding logs no progress"
        ),
        "--no-beamable-mm --no-early-stop --required-seq-len-multiple --left-pad-source --left-pad-target": (
            "the search finds the same hypotheses"
        ),
    },
    refused={
        "--bpe --bpe-codes --sentencepiece-model --tokenizer": (
            "a checkpoint carries its SentencePiece model. Apply other tools to the text before and after"
        ),
        "--diverse-beam-groups=-1 --diverse-beam-strength --diversity-rate=-1 --match-source-len --constraints "
        "--retain-dropout --retain-dropout-modules --eos-token": "the search is a plain beam, or sampling",
        "--lm-path --lm-weight=0": "no language model takes part",
        "--print-alignment --replace-unk": "attention is not kept",
        "--iter-decode-eos-penalty --iter-decode-max-iter --iter-decode-force-max-iter --iter-decode-with-beam "
        "--iter-decode-with-external-reranker --retain-iter-history --print-step --decoding-format": (
            "they are for models that do not decode from left to right"
        ),
        "--model-overrides={} --max-source-positions --max-target-positions": "a model keeps its stored settings",
        "--num-shards=1 --shard-id=0": "cut the text into files, and translate each",
    },
)
DECODING = COMMON + DECODING_ONLY
