import csv
import json

import numpy as np
import pytest
from PIL import Image

from nmt_curriculum.cli.main import main
from nmt_curriculum.images.use.exporting import export_classifier
from nmt_curriculum.images.use.predicting import predict


@pytest.fixture
def run(tmp_path, images_command):
    assert images_command("train", "--out", tmp_path / "run", "--order", "standard", "--steps", 25)[0] == 0
    return tmp_path / "run"


def test_new_pictures_of_any_size_are_classified(tmp_path, run, write_files, encode, capsys):
    colours = {"=red.jpg": (160, 60, 60), "deep/er/green.png": (60, 160, 60), "blue.webp": (60, 60, 160)}
    files = {name: encode(Image.new("RGB", (50, 30), colour)) for name, colour in colours.items()}
    new, out = write_files(files | {"notes.txt": b"x"}, "new"), tmp_path / "classes.csv"
    assert main(["images", "predict", str(run), str(new), "--out", str(out)]) == 0
    rows = list(csv.DictReader(out.read_text().splitlines()))
    assert {row["file"]: row["label"] for row in rows} == {
        "./=red.jpg": "ant",
        "deep/er/green.png": "bee",
        "blue.webp": "cat",
    }
    assert [one.label for one in predict(run / "checkpoint_last.pt", new / "blue.webp")] == ["cat"]
    out.write_text("my corrections")
    for words, message in [((run, new, "--out", out), "would be overwritten"), ((new, new), "no trained classifier")]:
        assert main(["images", "predict", *map(str, words)]) == 2 and message in capsys.readouterr().err
    assert out.read_text() == "my corrections"


def test_a_transformers_model_scores_trains_and_goes_back_to_transformers(tmp_path, folder, capsys):
    transformers = pytest.importorskip("transformers", reason="needs the transformers extra")
    source, run = tmp_path / "published", tmp_path / "run"
    config = transformers.Dinov2Config(hidden_size=16, num_hidden_layers=1, num_attention_heads=2, patch_size=8)
    transformers.set_seed(0)
    transformers.Dinov2Model(config).save_pretrained(source)
    intake = {"image_mean": [0.4, 0.5, 0.3], "image_std": [0.2, 0.3, 0.25], "do_center_crop": True}
    sizes = {"image_processor_type": "BitImageProcessor", "size": {"shortest_edge": 40}, "crop_size": 16}
    (source / "preprocessor_config.json").write_text(json.dumps(intake | sizes))
    flags = f"--pretrained --model {source} --policy passes --steps 10 --batch-size 8 --workers 1 --precision fp32"
    assert main(["images", "train", str(folder), "--out", str(run), *flags.split()]) == 0, capsys.readouterr().err
    assert json.loads((run / "settings.json").read_text())["image_size"] == 16
    names = {}
    exec(export_classifier(run, tmp_path / "out"), names)
    ours = list(predict(run, folder))[::20]
    theirs = [names["classify"](Image.open(folder / one.file))[0] for one in ours]
    assert [one.label for one in ours] == [one["label"] for one in theirs] == ["ant", "bee", "cat"]
    assert np.allclose([one.confidence for one in ours], [one["score"] for one in theirs], atol=0.005)
