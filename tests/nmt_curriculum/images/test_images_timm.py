import json

import numpy as np
import pytest
import torch
from PIL import Image

from data_prep.errors import InputError
from nmt_curriculum.cli.main import main
from nmt_curriculum.images.classifier import Classifier
from nmt_curriculum.images.models import build_model
from nmt_curriculum.images.options import Budget, DataOptions, Recipe, ScoreOptions
from nmt_curriculum.images.pretrained import own_intake
from nmt_curriculum.images.scoring import read_scores
from nmt_curriculum.images.task import load_task
from nmt_curriculum.images.trainer import Trainer
from nmt_curriculum.images.use.exporting import export_classifier
from nmt_curriculum.images.use.predicting import predict

timm = pytest.importorskip("timm", reason="the timm extra is not installed")


def start(folder, name, **settings):
    task = load_task(DataOptions(str(folder)))
    return Trainer(task.images, task.train, Recipe(name, lr=0.01, batch_size=2, **settings), Budget(2))


@pytest.mark.parametrize("name", ["vgg11_bn", "resnet18", "wide_resnet50_2", "densenet121", "efficientnet_b0"])
def test_each_family_takes_a_step_at_full_resolution(folder, name):
    trainer = start(folder, name)
    stem = next(module for module in trainer.model.modules() if isinstance(module, torch.nn.Conv2d))
    before = stem.weight.clone()
    assert trainer.train_until(1) > 0
    assert stem.stride == (1, 1) and not torch.equal(stem.weight, before)


def test_resnet18_becomes_the_cifar_one_but_keeps_its_stem_for_large_images():
    assert sum(weight.numel() for weight in build_model("resnet18", 10, 32).parameters()) == 11_173_962
    assert build_model("resnet18", 10, 96).conv1.stride == (2, 2)


def test_a_misspelt_model_gets_suggestions():
    with pytest.raises(InputError, match="densenet121"):
        build_model("densenet-121", 10, 32)


@pytest.fixture
def published(tmp_path):
    """A small model in timm's layout, with a size and a normalisation of its own."""
    source = tmp_path / "published"
    source.mkdir()
    torch.manual_seed(0)
    torch.save(timm.create_model("test_resnet").state_dict(), source / "pytorch_model.bin")
    own = {"input_size": [3, 48, 48], "mean": [0.4, 0.5, 0.3], "std": [0.2, 0.3, 0.25], "classifier": "fc"}
    config = {"architecture": "test_resnet", "num_classes": 1000, "pretrained_cfg": own}
    (source / "config.json").write_text(json.dumps(config))
    return source


def images(*words):
    return main(["images", *map(str, words), "--batch-size=16", "--workers=1", "--precision=fp32"])


def test_a_pretrained_model_gets_its_own_weights_size_and_normalisation(published):
    pixels = np.full((1, 32, 32, 3), (200, 30, 90), np.uint8)
    model = timm.create_model(f"local-dir:{published}", pretrained=True, num_classes=0).eval()
    transform = timm.data.create_transform(**timm.data.resolve_model_data_config(model))
    recipe = Recipe(str(published), precision="fp32", pretrained=True)
    ours = Classifier(recipe, 0, own_intake(recipe.name).size).outputs(pixels, np.arange(1))
    assert np.allclose(ours, model(transform(Image.fromarray(pixels[0]))[None]).detach(), atol=1e-4)


def test_frozen_features_find_wrong_labels_and_serve_a_model_of_another_size(tmp_path, folder, published):
    data, pretrained = [folder, "--label-noise", 0.25], ["--pretrained", "--model", published]
    assert images("score", *data, *pretrained, "--out", tmp_path / "scores") == 0
    task = load_task(DataOptions(str(folder), label_noise=0.25))
    wrong = read_scores(task, ScoreOptions(tmp_path / "scores", "wrong_label"))
    assert np.array_equal(wrong > 0.5, task.changed)
    scores = ["--scores", tmp_path / "scores", "--steps", 2]
    assert images("train", *data, *scores, "--policy", "passes", "--image-size", 8, "--out", tmp_path / "run") == 0
    tries = ["--sample", 1, "--orders", "curriculum", "--final-seeds", 1]
    assert images("sweep", *data, *scores, *pretrained, *tries, "--out", tmp_path / "sweep") == 0


@pytest.mark.parametrize("model", ["tiny", "test_resnet", "test_resnet --image-size 72", "{published} --pretrained"])
def test_timm_loads_an_export_and_agrees_with_predict(tmp_path, folder, published, model):
    flags = model.format(published=published).split()
    assert (
        images("train", folder, "--order", "standard", "--steps", 12, "--out", tmp_path / "run", "--model", *flags) == 0
    )
    names = {}
    exec(export_classifier(tmp_path / "run", tmp_path / "out"), names)
    for ours in list(predict(tmp_path / "run", folder))[::20]:
        theirs = names["model"](names["transform"](Image.open(folder / ours.file))[None])[0].softmax(0)
        assert names["classes"][theirs.argmax()] == ours.label
        assert theirs.max().item() == pytest.approx(ours.confidence, abs=0.02)
