"""``images export``: a folder that timm loads, or transformers if the model came from there."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from data_prep.runtime.atomic import write_json, write_text
from data_prep.runtime.extras import require_extra
from nmt_curriculum.exchange.folders import output_folder
from nmt_curriculum.images.models import SMALL_IMAGE, STEM_STRIDES
from nmt_curriculum.images.pretrained import image_processor, size_arguments, timm_name
from nmt_curriculum.images.use.trained import Trained, open_trained

_TIMM = """\
import timm

model = timm.create_model({place!r}, pretrained=True).eval()
transform = timm.data.create_transform(**timm.data.resolve_model_data_config(model))
classes = model.pretrained_cfg["label_names"]
"""
_TRANSFORMERS = """\
import transformers

classify = transformers.pipeline("image-classification", {place!r})
"""


def _for_timm(trained: Trained, folder: Path, out: Path) -> str:
    require_extra("timm", "This export", "safetensors")
    from safetensors.torch import save_file

    model: Any = trained.classifier.model
    name, size, intake = trained.recipe.name, trained.classifier.size, trained.classifier.intake
    weights, code, config = model.state_dict(), _TIMM.format(place=f"local-dir:{out.as_posix()}"), {}
    arguments: Mapping[str, object]
    if not trained.recipe.pretrained and (name in STEM_STRIDES or size <= SMALL_IMAGE):
        architecture, arguments = "nmt_curriculum_network", {"network": name, "size": size}
        weights = {f"network.{key}": values for key, values in weights.items()}
        code = f"import nmt_curriculum.images.use.timm_models  # tells timm of this network\n{code}"
    else:
        source = model.pretrained_cfg
        architecture = source["architecture"]
        arguments = size_arguments(source, size) if trained.recipe.pretrained else {}
        config = {key: source[key] for key in ("first_conv", "classifier", "fixed_input_size") if key in source}
    config |= {
        "input_size": [3, size, size],
        "mean": intake.mean,
        "std": intake.std,
        "num_classes": len(trained.classes),
    }
    config |= {"crop_pct": 1.0, "crop_mode": "center", "interpolation": "bicubic"}
    about = {"architecture": architecture, "num_classes": len(trained.classes), "label_names": trained.classes}
    write_json(folder / "config.json", about | {"model_args": arguments, "pretrained_cfg": config})
    save_file({key: values.contiguous() for key, values in weights.items()}, folder / "model.safetensors")
    return code


def _for_transformers(trained: Trained, folder: Path, out: Path) -> str:
    model: Any = trained.classifier.model.inner
    for weight in model.parameters():
        weight.data = weight.data.contiguous()
    model.config.id2label = dict(enumerate(trained.classes))
    model.config.label2id = {name: number for number, name in enumerate(trained.classes)}
    model.save_pretrained(folder)
    processor, size = image_processor(trained.recipe.name), trained.classifier.size
    square = {"height": size, "width": size}
    cropping = {"size": {"shortest_edge": size}, "crop_size": square}
    sizes = cropping if processor.get("do_center_crop") else {"size": size, "crop_pct": 1.0}
    write_json(folder / "preprocessor_config.json", processor | sizes)
    return _TRANSFORMERS.format(place=out.as_posix())


def export_classifier(run: Path | str, out: Path | str) -> str:
    """Write the model, with its classes and its preprocessing, to ``out``. Returns the code that loads it."""
    trained = open_trained(Path(run), cpu=True)
    write = _for_transformers if trained.recipe.pretrained and not timm_name(trained.recipe.name) else _for_timm
    with output_folder(Path(out)) as folder:
        code = write(trained, folder, Path(out))
        write_text(folder / "README.md", f"# An image classifier trained with nmt-curriculum\n\n```python\n{code}```\n")
    return code
