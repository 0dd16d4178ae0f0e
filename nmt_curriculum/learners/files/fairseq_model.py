"""A model as fairseq stores it. Reading one runs no pickled code, and nothing here imports fairseq."""

import argparse
import dataclasses
import pickle
import zipfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch

from data_prep.errors import InputError
from data_prep.vocabulary.codec import Codec
from data_prep.vocabulary.dictionary import Dictionary
from nmt_curriculum.learners.architectures import ARCHITECTURES, TransformerConfig
from nmt_curriculum.learners.files.fairseq_weights import TABLES, Weights, to_fairseq, to_native, upgraded
from nmt_curriculum.options import ModelOptions
from nmt_curriculum.runs.storage import check_archive

FINGERPRINTS = "dictionary_fingerprints"  # a key of our own, which fairseq passes over
# Variants of the transformer that only the fairseq backend has.
SWITCHES = (
    "encoder_learned_pos",
    "decoder_learned_pos",
    "no_token_positional_embeddings",
    "layernorm_embedding",
    "no_scale_embedding",
    "no_cross_attention",
    "cross_self_attention",
    "no_decoder_final_norm",
)
# Beside the model, fairseq pickles its statistics: as meters in early releases, and as arrays under --eval-bleu.
_STATISTICS = (
    *(f"fairseq.meters.{name}Meter" for name in ("Average", "Time", "Stopwatch")),
    *(f"numpy.{core}.multiarray.{name}" for core in ("core", "_core") for name in ("scalar", "_reconstruct")),
    "numpy.ndarray",
    "numpy.dtype",
)


class _Skipped:
    """Stands in for an object that is of no use to us."""

    def __init__(self, *_: Any) -> None: ...

    def __setstate__(self, _: Any) -> None: ...


def read_either(path: Path) -> dict[str, Any]:
    """A checkpoint of fairseq's, or of ours."""
    allowed: list[Any] = [argparse.Namespace, *((_Skipped, name) for name in _STATISTICS)]
    path.open("rb").close()  # a missing file is not a damaged one
    check_archive(path)
    try:
        with torch.serialization.safe_globals(allowed):
            state = torch.load(path, map_location="cpu", weights_only=True, mmap=zipfile.is_zipfile(path))
    except (pickle.UnpicklingError, RuntimeError, EOFError, OSError, KeyError, IndexError, ValueError) as error:
        raise InputError(
            f"{path} is damaged, is no checkpoint, or holds pickled objects that could run code. If you trust it, "
            "let a current fairseq-train load and save it again."
        ) from error
    if not isinstance(state, dict) or not ("format" in state or isinstance(state.get("model"), dict)):
        raise InputError(f"{path} is neither an nmt-curriculum checkpoint nor one of fairseq's.")
    return state


def _flat(settings: Any) -> dict[str, Any]:
    """A Namespace's values, or those of a Hydra section, which nests the encoder's and the decoder's."""
    values = vars(settings) if isinstance(settings, argparse.Namespace) else dict(settings or {})
    sides = {side: values[side] for side in ("encoder", "decoder") if isinstance(values.get(side), dict)}
    nested = {f"{side}_{name}": value for side, section in sides.items() for name, value in section.items()}
    return {name: value for name, value in {**values, **nested}.items() if value is not None}


@dataclass(frozen=True)
class FairseqModel:
    arguments: dict[str, Any]
    weights: Weights

    @classmethod
    def stored(cls, state: dict[str, Any]) -> "FairseqModel":
        sections = state.get("cfg") or {}
        model = _flat(state.get("args") or sections.get("model"))
        return cls({"arch": model.get("_name"), **model, **_flat(sections.get("task"))}, upgraded(state["model"]))

    @classmethod
    def of_native(cls, config: TransformerConfig, weights: Weights) -> "FairseqModel":
        return cls({"arch": "transformer", **dataclasses.asdict(config)}, to_fairseq(weights, config))

    def flags(self) -> dict[str, Any]:
        """Options of ``train`` that build this model, or none unless it is one of fairseq's own transformers."""
        if self.arguments["arch"] not in ARCHITECTURES:
            return {}
        names = [field.name for field in dataclasses.fields(ModelOptions)]
        switches = [f"--{name.replace('_', '-')}" for name in SWITCHES if self.arguments.get(name)]
        return {**{name: self.arguments[name] for name in names if name in self.arguments}, "fairseq_flags": switches}

    def native_weights(self, path: Path) -> Weights:
        flags = self.flags()
        lacking = flags.pop("fairseq_flags") if flags else [f"--arch {self.arguments['arch']}"]
        if not lacking:
            config = TransformerConfig.of(ModelOptions(**flags))
            try:
                weights = to_native(self.weights, config)
                unused = self.weights.keys() - to_fairseq(weights, config).keys()
                lacking = sorted(name for name in unused if not name.endswith("._float_tensor"))[:3]
            except KeyError as error:
                lacking = [f"no {error.args[0]}"]
        if lacking:
            raise InputError(
                f"The native learner cannot take {path}, with {', '.join(lacking)}. Add --backend fairseq."
            )
        return weights

    def has_dictionaries(self, codec: Codec, path: Path) -> bool:
        """fairseq's checkpoints hold no dictionaries, so these are read from beside it or from its training data."""
        sides = {"source": codec.source, "target": codec.target}
        tables = {side: self.weights[TABLES[side]] for side in sides if TABLES[side] in self.weights}
        if any(len(table) != len(sides[side]) for side, table in tables.items()):
            return False
        folders = self.arguments.get("data") or ""
        data = str(folders[0] if isinstance(folders, list) else folders).split(":")[0]
        for folder in (path.parent, *([Path(data), path.resolve().parent.parent / data] if data else [])):
            known = {}
            for side in sides:
                name = f"dict.{self.arguments.get(f'{side}_lang', '*')}.txt"
                files = [file for file in folder.glob("dict.*.txt") if file.match(name) and file.is_file()]
                known[side] = {Dictionary.load(file).fingerprint for file in files}
            if all(known.values()):
                return all(dictionary.fingerprint in known[side] for side, dictionary in sides.items())
        raise InputError(
            f"{path} does not hold its dictionaries, and they are not in {data!r}, where it was trained. "
            "Copy the model's dict.LANG.txt files beside it, so that they can be compared with the data's."
        )
