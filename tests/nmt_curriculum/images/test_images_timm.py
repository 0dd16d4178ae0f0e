import pytest
import torch

from data_prep.errors import InputError
from nmt_curriculum.images.models import build_model
from nmt_curriculum.images.options import Budget, DataOptions, Recipe
from nmt_curriculum.images.task import load_task
from nmt_curriculum.images.trainer import Trainer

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
