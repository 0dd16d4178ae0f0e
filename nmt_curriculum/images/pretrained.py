"""Published models from timm or transformers, with the size and the normalisation that each was trained with."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from torch import Tensor, nn

from data_prep.errors import InputError
from data_prep.runtime.extras import require_extra
from data_prep.runtime.records import read_object
from nmt_curriculum.images.models import STEM_STRIDES

Channels = tuple[float, ...]


@dataclass(frozen=True)
class Intake:
    """A model takes ``(x - mean) / std`` of pixels from 0 to 1, in squares of ``size`` unless told otherwise."""

    size: int
    mean: Channels
    std: Channels


def timm_name(name: str) -> str | None:
    """What ``timm.create_model`` calls the model, or ``None`` if it is one of transformers."""
    if Path(name, "config.json").is_file():
        return f"local-dir:{name}" if "architecture" in read_object(Path(name, "config.json")) else None
    if name.startswith("timm/"):
        return f"hf-hub:{name}"
    return name if "/" not in name or name.startswith(("hf-hub:", "local-dir:")) else None


@contextmanager
def _fetching(name: str) -> Iterator[None]:
    if name in STEM_STRIDES:
        raise InputError(f"The model {name} has no published weights. Leave out --pretrained or --model.")
    library = "timm" if timm_name(name) else "transformers"
    require_extra(library, f"--pretrained {name}", library)
    try:
        yield
    except InputError:
        raise
    except Exception as error:  # each library and each file format has error classes of its own
        cause = str(error).strip().partition("\n")[0][:200]
        raise InputError(
            f"Cannot load the pretrained model {name} ({cause}). Check the name and the network, or give its folder."
        ) from error


class Transformers(nn.Module):
    """A transformers classifier with the methods of timm's that are used here."""

    def __init__(self, name: str, classes: int, weights: bool) -> None:
        from transformers import AutoConfig, AutoModelForImageClassification
        from transformers.utils import logging

        super().__init__()
        config = AutoConfig.from_pretrained(name, num_labels=classes or 1, trust_remote_code=False)
        if weights:
            verbosity = logging.get_verbosity()
            logging.set_verbosity_error()  # it would warn that the head is new
            self.inner = AutoModelForImageClassification.from_pretrained(
                name, config=config, use_safetensors=True, ignore_mismatched_sizes=True, trust_remote_code=False
            ).float()
            logging.set_verbosity(verbosity)
        else:
            self.inner = AutoModelForImageClassification.from_config(config).float()
        if not classes:
            self.inner.classifier = nn.Flatten()

    def get_classifier(self) -> nn.Module:
        return self.inner.classifier

    def forward(self, images: Tensor) -> Tensor:
        return self.inner(pixel_values=images).logits


def image_processor(name: str) -> dict[str, Any]:
    from transformers import ImageProcessingMixin

    return ImageProcessingMixin.get_image_processor_dict(name)[0]


def _timm_config(name: str) -> dict[str, Any]:
    import timm
    import torch

    with torch.device("meta"):
        config = timm.create_model(name).pretrained_cfg
    if not any(config.get(source) for source in ("url", "file", "hf_hub_id")):
        raise InputError(f"timm has no weights for {name}. Leave out --pretrained, or choose another --model.")
    return config


def own_intake(name: str) -> Intake:
    with _fetching(name):
        if known := timm_name(name):
            config = _timm_config(known)
            return Intake(config["input_size"][-1], tuple(config["mean"]), tuple(config["std"]))
        config = image_processor(name)
        size = config["crop_size"] if config.get("do_center_crop") else config["size"]
        side = min(size.values()) if isinstance(size, dict) else size
        return Intake(side, tuple(config["image_mean"]), tuple(config["image_std"]))


def size_arguments(config: dict[str, Any], size: int) -> dict[str, int]:
    """What timm must be told to take another ``size``: a transformer's table of positions depends on it."""
    return {"img_size": size} if config.get("fixed_input_size") else {}


def load_pretrained(name: str, classes: int, size: int, weights: bool = True) -> nn.Module:
    """The model with a new head of zeros. With no ``classes`` it gives its features."""
    model: Any
    with _fetching(name):
        if known := timm_name(name):
            import timm

            model = timm.create_model(known, weights, num_classes=classes, **size_arguments(_timm_config(known), size))
        else:
            model = Transformers(name, classes, weights)
    for parameter in model.get_classifier().parameters():
        nn.init.zeros_(parameter)
    return model


def rate_groups(model: Any) -> list[dict[str, Any]]:
    """The optimiser's groups, each with its ``share`` of the rate. Vision transformers forget at far lower rates."""
    head = set(model.get_classifier().parameters())
    share = 0.2 if any(isinstance(module, nn.BatchNorm2d) for module in model.modules()) else 0.01
    return [
        {"params": [weight for weight in model.parameters() if weight in head]},
        {"params": [weight for weight in model.parameters() if weight not in head], "share": share},
    ]
