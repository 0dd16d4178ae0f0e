"""Every option of the image commands. Importing this module loads no heavy library."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal, get_args

from annotated_types import Ge, Le

from data_prep.errors import InputError
from data_prep.runtime.checks import Amount, Checked, Count, Positive, Share, flag_of
from nmt_curriculum.options.curriculum import AgentOptions

Family = Literal["log", "root", "linear", "quadratic", "exp", "step"]
PacedOrder = Literal["curriculum", "anti-curriculum", "random"]
Order = Literal[PacedOrder, "standard"]
Optimizer = Literal["sgd", "adam"]
Augmentation = Literal["crop-flip", "crop", "none"]
Method = Literal["features", "cscore", "loss", "learned-iteration"]
StartingShare = Annotated[float, Ge(1e-6), Le(1)]
Seed = Annotated[Count, "seed of the weights, the batches and any sampling"]

DEFAULT_RATES = {"sgd": 0.1, "adam": 0.004}
PRETRAINED_RATES = {"sgd": 0.03, "adam": 0.002}
SAVE_INTERVAL = 352
IMAGE_SIZE = 32
PRETRAINED_MODEL = "resnet18.a1_in1k"


@dataclass(frozen=True)
class DataOptions(Checked):
    data: Annotated[
        str,
        "class folders (also in a tar or zip), CIFAR's binary files, IDX files, an .npz, or one of the names "
        "cifar10, cifar100 (downloaded) and digits (built in)",
        "DATA",
    ]
    image_size: Annotated[
        Annotated[int, Ge(8), Le(1024)] | None,
        f"images are scaled and cropped to a square of this side (default: {IMAGE_SIZE}, or a pretrained model's own)",
    ] = None
    label_noise: Annotated[Share, "share of the training labels to permute among themselves"] = 0.0
    labels: Annotated[Path | None, "file whose labels replace the training labels"] = None
    label_column: Annotated[str | None, "the column of --labels to use"] = None
    noisy_validation: Annotated[bool, "apply --labels and --label-noise to the validation images too"] = False
    holdout: Annotated[
        float, "share of each class held out where a validation or test split is missing", Ge(0.001), Le(0.45)
    ] = 0.1
    data_seed: Annotated[Count, "seed of the split and of the label noise"] = 0
    encoding: Annotated[str, "encoding of label and score files"] = "utf-8"
    cache_dir: Annotated[Path | None, "for downloads and decoded images (default: ~/.cache/nmt-curriculum)"] = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.label_column and not self.labels:
            raise InputError("--label-column needs --labels FILE.")


@dataclass(frozen=True)
class Recipe(Checked):
    """How a model trains. The rate follows a cosine to zero over each run's own length."""

    model: Annotated[
        str | None,
        "tiny, small, or a timm model such as resnet50; with --pretrained, also a transformers model such as "
        f"facebook/dinov2-small, or a folder (default: tiny, or {PRETRAINED_MODEL} with --pretrained)",
    ] = None
    optimizer: Annotated[Optimizer | None, "SGD has momentum 0.9 (default: sgd, or adam with --pretrained)"] = None
    lr: Annotated[
        Amount | None,
        "peak learning rate (default: {sgd} for sgd, {adam} for adam; ".format(**DEFAULT_RATES)
        + "with --pretrained, {sgd} and {adam} for the new head)".format(**PRETRAINED_RATES),
    ] = None
    weight_decay: Annotated[Amount, "L2 penalty"] = 5e-4
    batch_size: Annotated[int, "images a step", Ge(2)] = 128
    augment: Annotated[Augmentation | None, "default: crop-flip, but crop for digits and IDX files"] = None
    precision: Annotated[Literal["auto", "fp32", "bf16", "fp16"], "number format of the forward pass"] = "auto"
    cpu: Annotated[bool, "use the CPU even if there is a GPU"] = False
    pretrained: Annotated[bool, "start from --model's published weights, at its own size and normalisation"] = False

    def __post_init__(self) -> None:
        super().__post_init__()
        object.__setattr__(self, "model", self.model or (PRETRAINED_MODEL if self.pretrained else "tiny"))
        object.__setattr__(self, "optimizer", self.optimizer or ("adam" if self.pretrained else "sgd"))

    @property
    def name(self) -> str:
        return str(self.model)

    @property
    def rate(self) -> float:
        rates = PRETRAINED_RATES if self.pretrained else DEFAULT_RATES
        return rates[str(self.optimizer)] if self.lr is None else self.lr


@dataclass(frozen=True)
class ScoreOptions(Checked):
    """Where scores come from: a file, or else models trained for the purpose."""

    scores: Annotated[Path | None, "a directory from `images score`, or a score file (default: compute them)"] = None
    score_column: Annotated[str | None, "the column of --scores to use"] = None
    higher_is: Annotated[Literal["harder", "easier"] | None, "direction of a score file"] = None
    folds: Annotated[int, "c-score: each model is trained without one of this many parts", Ge(2)] = 4
    repeats: Annotated[Positive, "c-score: times that the parts are drawn anew (the paper: 10)"] = 2
    score_epochs: Annotated[Positive, "epochs of each model that is trained for scoring (the paper: 30)"] = 10

    def __post_init__(self) -> None:
        super().__post_init__()
        if (self.score_column or self.higher_is) and not self.scores:
            raise InputError("--score-column and --higher-is need --scores.")


@dataclass(frozen=True)
class StudyOptions(Checked):
    """What ``images score`` measures."""

    methods: Annotated[
        tuple[Method, ...], "scores to compute (default: features with --pretrained, and otherwise the other three)"
    ] = ()
    learners: Annotated[
        tuple[str, ...], "MODEL:OPTIMIZER pairs for loss and learned iteration (default: --model with sgd and adam)"
    ] = ()
    learner_seeds: Annotated[Positive, "runs of each learner (the paper: 5)"] = 1
    loss_epoch: Annotated[Positive | None, "epoch after which the loss is taken (default: a third of the way)"] = None


@dataclass(frozen=True)
class Budget(Checked):
    steps: Annotated[Positive, "updates in each run", "--max-update"] = 1760
    class_balance: Annotated[bool, "keep the classes even among the images in use"] = True


@dataclass(frozen=True)
class Curriculum(Checked):
    order: Annotated[Order, "easy first, hard first, a growing random subset, or all data throughout"] = "curriculum"
    pacing: Annotated[Family, "how the share in use grows"] = "linear"
    pacing_a: Annotated[Amount, "fraction of training after which all data is in use", "-a"] = 0.8
    pacing_b: Annotated[StartingShare, "fraction of the data in use at the start", "-b"] = 0.2

    def __str__(self) -> str:
        paced = f"{self.order}, {self.pacing}, a={self.pacing_a:g}, b={self.pacing_b:g}"
        return self.order if self.order == "standard" else paced


@dataclass(frozen=True)
class Steering(AgentOptions):
    """A policy chooses what to train on, in place of an order and a pacing."""

    policy: Annotated[str | None, "dqn, passes, another policy of `train`, or FILE.py:NAME (default: a pacing)"] = None
    bins: Annotated[
        Positive | None, "this many bins of equal size (default: 6, cut by the chance of a wrong label)"
    ] = None
    trusted: Annotated[
        Path | None, "class folders of pictures whose labels were checked: half give the reward, half are a bin"
    ] = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.policy and (given := [name for name, value in vars(self).items() if value]):
            raise InputError(f"{flag_of(given[0])} needs --policy.")


@dataclass(frozen=True)
class Grid(Checked):
    """A try is one order with one pacing. Standard training gets as many tries as each order."""

    orders: Annotated[tuple[PacedOrder, ...], "orders to try"] = get_args(PacedOrder)
    pacings: Annotated[tuple[Family, ...], "pacing families"] = get_args(Family)
    pacing_a: Annotated[tuple[Amount, ...], "values of a", "-a"] = (0.01, 0.1, 0.2, 0.4, 0.8, 1.6)
    pacing_b: Annotated[tuple[StartingShare, ...], "values of b", "-b"] = (0.0025, 0.1, 0.2, 0.4, 0.8)
    sample: Annotated[Positive | None, "try only this many pacings, drawn evenly from the families"] = None
    seeds: Annotated[Positive, "runs of every try (the paper: 3)"] = 1
    finalists: Annotated[Positive, "tries of each order that go on to --final-seeds runs"] = 2
    final_seeds: Annotated[Positive, "runs of each finalist in all"] = 3
    standard_lrs: Annotated[tuple[Amount, ...], "learning rates that the standard tries take in turn"] = ()
