import io
import signal
from contextlib import contextmanager

import numpy as np
import pytest
from PIL import Image

from nmt_curriculum.cli.main import main
from nmt_curriculum.images.options import DataOptions
from nmt_curriculum.images.task import load_task
from nmt_curriculum.images.trainer import Trainer

CLASSES = ("ant", "bee", "cat")


@pytest.fixture(autouse=True)
def private_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("NMT_CURRICULUM_CACHE", str(tmp_path / "cache"))


@pytest.fixture(scope="session")
def pictures():
    """60 noisy 8 x 8 pictures and their labels. Class k is bright in channel k."""
    labels = np.repeat(np.arange(3), 20)
    pixels = np.random.default_rng(0).integers(0, 128, (60, 8, 8, 3)) + 100 * np.eye(3)[labels][:, None, None]
    return pixels.astype(np.uint8), labels


@pytest.fixture(scope="session")
def encode():
    def encoded(image, kind="PNG", **settings):
        file = io.BytesIO()
        (Image.fromarray(image) if isinstance(image, np.ndarray) else image).save(file, kind, **settings)
        return file.getvalue()

    return encoded


@pytest.fixture
def write_files(tmp_path):
    def write(files, name="set"):
        for path, content in files.items():
            (tmp_path / name / path).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name / path).write_bytes(content)
        return tmp_path / name

    return write


@pytest.fixture(scope="session")
def class_files(pictures, encode):
    pixels, labels = pictures
    return {f"{CLASSES[label]}/p{index:02}.png": encode(pixels[index]) for index, label in enumerate(labels)}


@pytest.fixture
def folder(write_files, class_files):
    return write_files(class_files)


@pytest.fixture
def task(folder):
    return load_task(DataOptions(str(folder), image_size=8))


@pytest.fixture
def interrupted_at(monkeypatch):
    """Presses Ctrl-C during this step of a run ``of`` so many steps."""

    @contextmanager
    def interrupting(step, of):
        def update(trainer, *batch, usual=Trainer.update):
            if (trainer.step + 1, trainer.steps) == (step, of):
                signal.raise_signal(signal.SIGINT)
            return usual(trainer, *batch)

        with monkeypatch.context() as patch:
            patch.setattr(Trainer, "update", update)
            yield

    return interrupting


@pytest.fixture
def images_command(folder, capsys):
    """Runs ``images COMMAND DATA ...`` and returns its status and output."""

    def run(command, *flags, data=folder):
        quick = ["--image-size", "8", "--batch-size", "16", "--workers", "1", "--cpu"]
        status = main(["images", command, str(data), *quick, *map(str, flags)])
        captured = capsys.readouterr()
        return status, captured.out + captured.err

    return run
