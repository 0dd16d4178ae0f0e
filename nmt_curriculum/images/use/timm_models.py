"""Importing this lets timm build the networks that it lacks: ours, and its own with a stem for small images."""

from typing import Any

from timm.models import build_model_with_cfg, register_model
from torch import Tensor, nn

from nmt_curriculum.images.models import build_model


class Network(nn.Module):
    def __init__(self, network: str, size: int, num_classes: int, in_chans: int = 3) -> None:
        super().__init__()
        self.num_classes, self.network = num_classes, build_model(network, num_classes, size)

    def forward(self, images: Tensor) -> Tensor:
        return self.network(images)


@register_model
def nmt_curriculum_network(pretrained: bool = False, **settings: Any) -> nn.Module:
    return build_model_with_cfg(Network, "nmt_curriculum_network", pretrained, **settings)
