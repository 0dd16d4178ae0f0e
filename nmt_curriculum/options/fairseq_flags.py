"""What becomes of fairseq's flags that are no options of ours. None is ignored silently."""

import logging
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from data_prep.errors import InputError

logger = logging.getLogger(__name__)

# fairseq passes some values to eval. A value without brackets calls nothing, and neither does one without names.
INERT = re.compile(r"[\w.,+-]*|((?!\*\*)[\d\s.,()\[\]*+-]|(?<=\d)e|True|False)*", re.ASCII)
_NAMES_A_FILE = re.compile(r".*[-_](dir|path|file|checkpoint|model|from)")


def by_flag(words: Sequence[str]) -> dict[str, list[str]]:
    """``--a 1 --b=2 --c`` gives the words of ``--a``, ``--b`` and ``--c``. As in a parser, the last mention holds."""
    groups: dict[str, list[str]] = {}
    flag = ""
    for word in words:
        if re.match("--?[A-Za-z]", word):
            flag = word.partition("=")[0]
            groups[flag] = []
        groups.setdefault(flag, []).append(word)
    return groups


def spelt_out(words: Sequence[str]) -> list[str]:
    """One flag's words, with ``--a=1`` as two."""
    return [*words[0].split("=", 1), *words[1:]]


def check_stored(words: Sequence[str], holder: str) -> None:
    """Refuse a stored flag that could make fairseq run code or open files."""
    flag, *values = spelt_out(words)
    if _NAMES_A_FILE.fullmatch(flag) or not all(map(INERT.fullmatch, [flag, *values])):
        raise InputError(
            f"{holder} was trained with {' '.join(words)!r}, which could make fairseq run code or open "
            f"files. If you trust it, add {flag} and its value to this command."
        )


def _entries(rows: Mapping[str, str]) -> dict[str, tuple[list[str], str]]:
    """Each flag's listed values, and its reason."""
    entries = [(*entry.partition("=")[::2], reason) for flags, reason in rows.items() for entry in flags.split()]
    return {flag: (values.split(",") if values else [], reason) for flag, values, reason in entries}


@dataclass(frozen=True)
class FlagTable:
    """Each row maps flags, with spaces between them, to a reason.

    ``harmless`` flags cannot change a result here. ``refused`` ones would, but ``--flag=A,B`` lets the values ``A``
    and ``B`` pass, since they ask for what is done anyway.
    """

    harmless: Mapping[str, str] = field(default_factory=dict)
    refused: Mapping[str, str] = field(default_factory=dict)

    def __add__(self, other: "FlagTable") -> "FlagTable":
        return FlagTable({**self.harmless, **other.harmless}, {**self.refused, **other.refused})

    @property
    def flags(self) -> set[str]:
        return {*_entries(self.harmless), *_entries(self.refused)}

    def screen(self, words: Sequence[str]) -> tuple[str, ...]:
        """The words that the table does not know. It names the harmless flags in the log, and refuses the others."""
        groups, refused, known = by_flag(words), _entries(self.refused), self.flags
        for flag in filter(refused.__contains__, groups):
            passing, reason = refused[flag]
            if " ".join(spelt_out(groups[flag])[1:]) not in passing:
                raise InputError(f"{' '.join(groups[flag])} is not supported: {reason}.")
        if idle := [" ".join(own) for flag, own in groups.items() if flag in known]:
            logger.warning("These flags of fairseq have no effect here: %s", " ".join(idle))
        return tuple(word for flag, own in groups.items() if flag not in known for word in own)

    def markdown(self) -> str:
        def shown(entry: str) -> str:
            flag, _, values = entry.partition("=")
            return f"`{flag}`" + (f" (unless {' or '.join(values.split(','))})" if values else "")

        rows = [
            f"| {', '.join(map(shown, flags.split()))} | {verdict}: {reason}. |"
            for verdict, part in (("No effect", self.harmless), ("Refused", self.refused))
            for flags, reason in part.items()
        ]
        return "\n".join(["| Flags | What happens |", "|---|---|", *rows])


# Those of every command of fairseq's.
COMMON = FlagTable(
    harmless={
        "--num-workers --data-buffer-size --required-batch-size-multiple --use-plasma-view --plasma-path": (
            "they tune the speed of fairseq's data loader"
        ),
        "--empty-cache-freq --profile --suppress-crashes --fp16-no-flatten-grads --on-cpu-convert-precision": (
            "they tune fairseq's use of memory, or debug it"
        ),
        "--log-file --reset-logging --aim-repo --aim-run-hash --azureml-logging": (
            "messages go to the terminal, and curves to TensorBoard or Weights & Biases"
        ),
    },
    refused={
        "--dataset-impl=mmap": "only fairseq's default format of data is read",
        "--tpu --model-parallel-size=1 --pipeline-model-parallel": "each CPU or GPU holds one whole model",
    },
)

TRAIN_ONLY = FlagTable(
    harmless={
        "--distributed-backend --distributed-init-method --distributed-port --distributed-rank --distributed-no-spawn "
        "--distributed-num-procs --nprocs-per-node --device-id --local-rank --local_rank --heartbeat-timeout": (
            "`train` or torchrun starts the ranks"
        ),
        "--bucket-cap-mb --find-unused-parameters --gradient-as-bucket-view --fast-stat-sync --fix-batches-to-gpus "
        "--broadcast-buffers --all-gather-list-size": "the ranks add up their gradients once an update",
        "--max-tokens-valid --batch-size-valid --max-sentences-valid --fixed-validation-seed "
        "--ignore-unused-valid-subsets": "validation gives the same result in batches of any size",
        "--no-save --no-last-checkpoints --no-save-optimizer-state --save-async --write-checkpoints-asynchronously "
        "--load-checkpoint-on-all-dp-ranks": "a run always keeps its last and its best checkpoint, whole",
        "--tokenizer --bpe --scoring --gen-subset": "fairseq-train does not use them either",
    },
    refused={
        "--ddp-backend=legacy_ddp,no_c10d,c10d,pytorch_ddp --ddp-comm-hook=none --zero-sharding=none --use-bmuf "
        "--cpu-offload --use-sharded-state --checkpoint-shard-count=1": "every rank holds the whole optimiser",
        "--store-ema": "keep checkpoints with --save-interval-updates, and use `average`",
        "--curriculum=0 --grouped-shuffling --update-epoch-batch-itr --update-ordered-indices-seed "
        "--skip-remainder-batch --num-batch-buckets=0 --num-shards=1 --shard-id=0": "--policy orders the data",
        "--train-subset=train --upsample-primary=-1,1": (
            "a run trains on the split `train`. To weight its parts, make them bins and use --policy fixed"
        ),
        "--load-alignments --truncate-source": "batches hold the prepared pairs as they are",
        "--disable-validation --max-valid-steps --nval --combine-valid-subsets --combine-val": (
            "validation gives the reward and the best model. See --valid-subset and --valid-weights"
        ),
        "--stop-time-hours=0": "use --max-minutes, which also fits the schedules to the time",
        "--optimizer-overrides={}": "give the optimiser's flags themselves",
        "--checkpoint-suffix --keep-interval-updates-pattern=-1": "checkpoints are named and kept by one rule",
    },
)
TRAIN = COMMON + TRAIN_ONLY
