"""Our own small residual networks, and timm's families with stems that suit small images."""

import torch
from torch import Tensor, nn

from data_prep.errors import InputError
from data_prep.runtime.extras import require_extra

STEM_STRIDES = {"tiny": 3, "small": 1}
SMALL_IMAGE = 64


class _Residual(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.branch = nn.Sequential(nn.Conv2d(width, width, 3, padding=1, bias=False), nn.BatchNorm2d(width))

    def forward(self, features: Tensor) -> Tensor:
        return (self.branch(features) + features).relu_()


class SmallResNet(nn.Module):
    """A strided stem of 32 channels, then stages that halve the side and double the width until the side is under 6.

    Pooling comes before normalisation and convolutions go unpadded, since a CPU's time follows the number of positions.
    """

    def __init__(self, classes: int, size: int, stride: int) -> None:
        super().__init__()
        width, side = 32, (size - 2) // stride
        layers = [nn.Conv2d(3, width, stride + 2, stride, bias=False), nn.BatchNorm2d(width), nn.ReLU(inplace=True)]
        while side >= 6:
            wider = min(2 * width, 512)
            layers += [nn.Conv2d(width, wider, 3, bias=False), nn.MaxPool2d(2), nn.BatchNorm2d(wider)]
            layers += [nn.ReLU(inplace=True), _Residual(wider)]
            width, side = wider, (side - 2) // 2
        self.body = nn.Sequential(*layers)
        self.head = nn.Linear(width * side * side, classes)
        self.side = side

    def forward(self, images: Tensor) -> Tensor:
        # Dividing by the side gives the head the step size that it would have after pooling.
        return self.head(self.body(images).permute(0, 2, 3, 1).flatten(1) / self.side)


def check_model(name: str) -> None:
    if name in STEM_STRIDES:
        return
    own = " or ".join(STEM_STRIDES)
    if "/" in name:
        raise InputError(f"The model {name} comes with its weights. Add --pretrained.")
    require_extra("timm", f"The model {name!r} is not {own}, so it", "timm")
    import timm

    if not timm.is_model(name):
        similar = timm.list_models(f"{name[:4]}*")[:8] or ["resnet50", "vgg11_bn", "efficientnet_b0"]
        raise InputError(f"Unknown model {name!r}. Choose {own}, or one of timm's, such as {', '.join(similar)}.")


def build_model(name: str, classes: int, size: int) -> nn.Module:
    """A model with random weights from torch's global generator. Nothing is downloaded."""
    check_model(name)
    if name in STEM_STRIDES:
        return SmallResNet(classes, size, STEM_STRIDES[name])
    import timm

    model: nn.Module
    if name.startswith("vgg") and size <= SMALL_IMAGE:
        # As is usual on CIFAR, one linear layer replaces a head of 120 million weights.
        features = timm.create_model(name, mlp_ratio=1 / 4096).get_submodule("features")
        model = nn.Sequential(features, nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(512, classes))
    else:
        model = timm.create_model(name, num_classes=classes)
        if size <= SMALL_IMAGE:
            _keep_resolution(model)
    return check_input(name, model, size)


def check_input(name: str, model: nn.Module, size: int) -> nn.Module:
    try:
        with torch.no_grad():
            model.eval()(torch.zeros(1, 3, size, size))
    except (RuntimeError, AssertionError, ValueError) as error:
        raise InputError(f"{name} does not take images of {size} x {size} ({error}). Change --image-size.") from None
    return model.train()


def _keep_resolution(model: nn.Module) -> None:
    """Turn an ImageNet stem into a CIFAR one: a 3 x 3 convolution without stride, and no pooling after it."""
    modules = dict(model.named_modules())
    for name, module in modules.items():
        if isinstance(module, nn.Conv2d) and module.in_channels == 3 and module.stride == (2, 2):
            model.set_submodule(name, nn.Conv2d(3, module.out_channels, 3, padding=1, bias=module.bias is not None))
    for name in {"maxpool", "features.pool0"} & set(modules):
        model.set_submodule(name, nn.Identity())
