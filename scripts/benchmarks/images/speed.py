"""Training images a second: our loop against torchvision's transforms and a DataLoader, with the same model and cores.

    python scripts/benchmarks/images/speed.py DATA/images/cifar10/cifar10-jpeg.tar.xz

Needs torchvision. Both sides start from decoded pixels in memory, as torchvision's CIFAR10 does. The usual loop is
timed in several settings, also with our number format and memory layout, and the ratio is to the fastest of them.
"""

import argparse
import itertools
import statistics
import time
from collections.abc import Callable

import torch
from PIL import Image
from torch.utils.data import DataLoader, Dataset
from torchvision import transforms

from nmt_curriculum.hardware.device import pick_dtype
from nmt_curriculum.images.models import build_model
from nmt_curriculum.images.options import Budget, DataOptions, Recipe
from nmt_curriculum.images.task import Task, load_task
from nmt_curriculum.images.trainer import Trainer
from nmt_curriculum.reports.spread import Spread
from nmt_curriculum.reports.table import Table

WARM_UP = 8


class Pictures(Dataset):
    def __init__(self, task: Task) -> None:
        self.pixels, self.labels = task.images.pixels()[task.train.rows], task.train.labels.tolist()
        size = task.images.size
        shifts = [transforms.RandomCrop(size, padding=size // 8), transforms.RandomHorizontalFlip()]
        self.transform = transforms.Compose([*shifts, transforms.ToTensor(), transforms.Normalize(0.5, 0.25)])

    def __len__(self) -> int:
        return len(self.labels)

    def __getitem__(self, index: int) -> tuple[torch.Tensor, int]:
        return self.transform(Image.fromarray(self.pixels[index])), self.labels[index]


def usual_loop(task: Task, data: Pictures, recipe: Recipe, workers: int, tuned: bool) -> Callable[[int], object]:
    layout = torch.channels_last if tuned else torch.contiguous_format
    dtype = pick_dtype(torch.device("cpu")) if tuned else torch.float32
    model = build_model(recipe.model, len(task.images.classes), task.images.size).to(memory_format=layout)
    optimizer = torch.optim.SGD(model.parameters(), recipe.rate, 0.9, weight_decay=recipe.weight_decay, fused=tuned)
    loader = DataLoader(data, recipe.batch_size, shuffle=True, num_workers=workers, drop_last=True)
    batches = itertools.chain.from_iterable(itertools.repeat(loader))

    def train(steps: int) -> None:
        for images, labels in itertools.islice(batches, steps):
            with torch.autocast("cpu", torch.bfloat16, enabled=dtype == torch.bfloat16):
                loss = torch.nn.functional.cross_entropy(model(images.to(memory_format=layout)), labels)
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()

    return train


def our_loop(task: Task, recipe: Recipe, steps: int) -> Callable[[int], object]:
    trainer = Trainer(task.images, task.train, recipe, Budget(WARM_UP + steps))
    return lambda count: trainer.train_until(trainer.step + count)


def seconds(train: Callable[[int], object], threads: int, steps: int) -> float:
    torch.set_num_threads(threads)
    train(WARM_UP)
    start = time.perf_counter()
    train(steps)
    return time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data")
    parser.add_argument("--model", default="tiny")
    parser.add_argument("--steps", type=int, default=60)
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    task, recipe = load_task(DataOptions(arguments.data)), Recipe(arguments.model, cpu=True)
    data, cores, steps = Pictures(task), torch.get_num_threads(), arguments.steps
    splits = dict.fromkeys([(cores, 0), (max(1, cores // 2), max(1, cores // 2)), (cores, cores)])
    times: dict[str, list[float]] = {}
    for _ in range(arguments.rounds):
        times.setdefault("ours", []).append(seconds(our_loop(task, recipe, steps), cores, steps))
        for tuned, (threads, workers) in itertools.product((False, True), splits):
            name = f"usual, {'our format and layout' if tuned else 'float32'}, {threads} threads, {workers} workers"
            times.setdefault(name, []).append(seconds(usual_loop(task, data, recipe, workers, tuned), threads, steps))
    rates = {name: [steps * recipe.batch_size / taken for taken in values] for name, values in times.items()}
    print(Table(["loop", "images a second"], [[name, f"{Spread.of(values):,.0f}"] for name, values in rates.items()]))
    ours, *others = map(statistics.median, rates.values())
    print(
        f"\n{recipe.model}, {cores} cores, torch {torch.__version__}: {ours / max(others):.2f} times the fastest other"
    )


if __name__ == "__main__":
    main()
