import gzip
import hashlib
import io
import logging
import shutil
import struct
import tarfile
import threading
import tracemalloc
import zlib
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from data_prep.errors import InputError
from nmt_curriculum.images.data import dataset, decoding
from nmt_curriculum.images.data.dataset import load_images
from nmt_curriculum.images.options import DataOptions
from nmt_curriculum.images.task import load_task, permute_labels


def pixels_of(images, split="train"):
    return images.pixels()[images.splits[split].rows]


def write_tar(path, files):
    with tarfile.open(path, "w:gz") as tar:
        for name, content in files.items():
            item = tarfile.TarInfo(name)
            item.size = len(content)
            tar.addfile(item, io.BytesIO(content))
    return path


def cifar_records(pixels, *label_columns):
    planes = pixels.transpose(0, 3, 1, 2).reshape(len(pixels), -1)
    return np.column_stack([*label_columns, planes]).astype(np.uint8).tobytes()


def idx(array):
    return struct.pack(f">4B{array.ndim}I", 0, 0, 8, array.ndim, *array.shape) + array.astype(np.uint8).tobytes()


def test_a_folder_a_tar_and_a_zip_give_the_same_set(tmp_path, folder, class_files, pictures):
    clutter = {"__MACOSX/set/ant/._p00.png": b"x", "./set/ant/.DS_Store": b"x", "./set/README": b"x"}
    tar = write_tar(tmp_path / "a.tgz", {f"./set/{k}": v for k, v in reversed(class_files.items())} | clutter)
    sets = [load_images(path, 8) for path in (folder, tar, shutil.make_archive(tmp_path / "a", "zip", folder))]
    for images in sets:
        assert images.classes == ["ant", "bee", "cat"]
        assert np.array_equal(pixels_of(images), pictures[0])
        assert np.array_equal(images.splits["train"].labels, pictures[1])
    assert len({images.fingerprint for images in sets}) == 1


def test_split_folders_and_food101_lists_are_respected(write_files, class_files):
    some = [name for name in class_files if name.endswith("0.png")]
    files = {f"{'val' if name in some else 'Train'}/{name}": content for name, content in class_files.items()}
    task = load_task(DataOptions(str(write_files(files)), image_size=8))
    assert (len(task.train), task.valid.names.tolist(), len(task.test)) == (48, some, 6)
    food = {f"food/images/{k}": v for k, v in class_files.items()} | {"food/meta/test.txt": b"ant/p03\r\ncat/p41\r\n"}
    assert load_images(write_files(food, "food"), 8).splits["test"].names.tolist() == ["ant/p03.png", "cat/p41.png"]


def test_images_are_decoded_once_until_a_file_changes(folder, encode, monkeypatch):
    first = load_images(folder, 8)
    with monkeypatch.context() as patch:
        patch.delattr(decoding, "decode")
        assert load_images(folder, 8).fingerprint == first.fingerprint
    (folder / "ant/p00.png").write_bytes(encode(np.zeros((8, 8), np.uint8)))
    assert not pixels_of(load_images(folder, 8))[0].any()


def test_pictures_are_read_as_a_viewer_shows_them(write_files, encode):
    stripes = np.zeros((16, 48, 3), np.uint8)
    stripes[:, 8:40] = (10, 200, 30)
    left_white, upright = np.tile(np.repeat([255, 0], 4), (8, 1)).astype(np.uint8), Image.Exif()
    upright[0x0112] = 6  # turn a quarter clockwise
    files = {
        "a/1-wide.png": encode(stripes),
        "a/2-sixteen-bit.png": encode(np.full((8, 8), 0xC000, np.uint16)),
        "a/3-transparent.png": encode(np.zeros((8, 8, 4), np.uint8)),
        "b/4-turned.PNG": encode(left_white, exif=upright),
    }
    wide, deep, clear, turned = pixels_of(load_images(write_files(files), 8))
    assert (wide == (10, 200, 30)).all() and (deep == 0xC0).all() and (clear == 255).all()
    assert (turned[:4] == 255).all() and (turned[4:] == 0).all()


def deep_colour_png(values):
    """Pillow cannot write 16-bit colour."""

    def chunk(kind, data):
        return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))

    rows = b"".join(b"\0" + row.astype(">u2").tobytes() for row in values)
    head = struct.pack(">2I5B", 8, 8, 16, 2, 0, 0, 0)
    return b"\x89PNG\r\n\x1a\n" + chunk(b"IHDR", head) + chunk(b"IDAT", zlib.compress(rows)) + chunk(b"IEND", b"")


@pytest.mark.parametrize("bits", [8, 12, 16])
@pytest.mark.parametrize("size", [8, 32])
def test_sixteen_bit_images_share_the_scale_of_the_brightest(write_files, encode, bits, size):
    def grey(level, kind):
        return encode(np.full((8, 8), level << (bits - 8), np.uint16), kind)

    colour = deep_colour_png(np.full((8, 8, 3), (10, 100, 150)) << (bits - 8))
    files = {"a/dark.png": grey(20, "PNG"), "b/bright.tif": grey(200, "TIFF"), "c/colour.png": colour}
    assert pixels_of(load_images(write_files(files), size))[:, 0, 0].tolist() == [[20] * 3, [200] * 3, [10, 100, 150]]


def test_a_huge_image_is_refused_before_it_is_decoded(write_files, encode):
    content = bytearray(encode(np.zeros((8, 8), np.uint8), "BMP"))
    content[18:26] = struct.pack("<2i", 13_000, 13_000)
    with pytest.raises(InputError, match="13,000 x 13,000 is over the limit"):
        load_images(write_files({"a/huge.bmp": content}))


@pytest.fixture
def photos():
    """Smooth pictures, which survive JPEG."""
    coarse = np.random.default_rng(0).integers(0, 256, (30, 4, 4, 3), np.uint8)
    return [Image.fromarray(one).resize((64, 64)) for one in coarse]


def test_copies_of_held_out_images_are_removed_and_counted(write_files, encode, photos, caplog):
    caplog.set_level(logging.INFO)
    places = [f"{'train' if n < 20 else 'val' if n < 25 else 'test'}/{n % 2}/{n}.png" for n in range(30)]
    files = dict(zip(places, map(encode, photos), strict=True)) | {
        "train/0/exact.png": encode(photos[26]),
        "train/1/saved-again.jpg": encode(photos[27].resize((48, 48)), "JPEG", quality=90),
        "train/1/of-valid.png": encode(photos[21]),
        "val/0/of-test.png": encode(photos[28]),
    }
    for size in (8, 32):
        task = load_task(DataOptions(str(write_files(files)), image_size=size))
        assert all(Path(name).stem.isdecimal() for name in (*task.train.names, *task.valid.names))
        assert (len(task.train), len(task.valid), len(task.test)) == (20, 5, 5)
    assert "Removed 3 training and 1 validation images" in caplog.text


def test_a_test_split_that_is_the_train_split_is_refused(write_files, class_files):
    files = {f"{split}/{name}": content for split in ("train", "test") for name, content in class_files.items()}
    with pytest.raises(InputError, match="is a copy of held-out images"):
        load_task(DataOptions(str(write_files(files))))


def test_pictures_that_are_all_alike_are_not_copies(write_files, encode, photos):
    grain = np.random.default_rng(0).integers(0, 4, (60, 32, 32, 3))
    part = np.asarray(photos[0].resize((32, 32))) // 2
    files = {f"{n % 2}/{n}.png": encode((part + grain[n]).astype(np.uint8)) for n in range(60)}
    assert len(load_task(DataOptions(str(write_files(files)))).train) == 48


def test_large_images_are_not_held_in_memory(write_files, encode):
    content = encode(np.zeros((600, 600, 3), np.uint8), "BMP")
    source = write_files({"a/0.bmp": content, "b/0.bmp": content})
    for index in range(1, 150):
        (source / f"a/{index}.bmp").hardlink_to(source / "a/0.bmp")
    tracemalloc.start()
    images = load_images(source, 8)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert len(images.splits["train"]) == 151 and peak < 0.55 * 151 * len(content)


@pytest.mark.parametrize("cut", [0, 100])
def test_a_corrupt_image_is_named_and_nothing_is_cached(tmp_path, folder, images_command, cut):
    (folder / "bee/p25.png").write_bytes((folder / "bee/p25.png").read_bytes()[:cut])
    status, output = images_command("train", "--save-dir", tmp_path / "run")
    assert status == 2 and "bee/p25.png cannot be read" in output
    assert not list(tmp_path.glob("cache/**/*pixels")) and not (tmp_path / "run").exists()


@pytest.mark.parametrize(
    ("names", "message"),
    [
        (["a/1.png", "a/2.png"], "a/1.png is not inside one of several class folders"),
        (["train/a/1.png", "train/b/1.png", "test/c/1.png"], "class 'c', which the train split lacks"),
        (["train/a/1.png", "train/b/1.png", "extra/a/1.png"], "extra stands beside the split folders"),
        (["data_batch_1", "test_batch"], "use its binary version"),
        (["data_batch_1.bin"], "data_batch_1.bin is cut short"),
        (["ten/data_batch_1.bin", "hundred/train.bin"], "Both hundred and ten hold CIFAR files"),
        (["train-images-idx3-ubyte.gz"], "train-images-idx3-ubyte.gz is damaged"),
    ],
)
def test_unusable_layouts_are_explained(write_files, class_files, names, message):
    with pytest.raises(InputError, match=message):
        load_images(write_files(dict.fromkeys(names, class_files["ant/p00.png"])), 8)


@pytest.mark.parametrize("kind", ["zip", "gztar", "xztar", "tar"])
def test_a_truncated_archive_is_named(tmp_path, folder, kind):
    archive = tmp_path / shutil.make_archive(tmp_path / "cut", kind, folder)
    content = archive.read_bytes()
    archive.write_bytes(content[: len(content) // 1024 * 512])
    with pytest.raises(InputError, match=f"{archive.name} is damaged"):
        load_images(archive, 8)


def test_a_tar_cut_between_two_files_is_not_taken_for_whole(tmp_path, class_files):
    whole = gzip.decompress(write_tar(tmp_path / "set.tgz", class_files).read_bytes())
    (tmp_path / "cut.tar").write_bytes(whole[: whole.index(b"cat/p50.png")])
    with pytest.raises(InputError, match=r"cut\.tar is damaged"):
        load_images(tmp_path / "cut.tar", 8)


@pytest.mark.parametrize("hundred", [False, True])
def test_cifar_binary_files(write_files, hundred):
    pixels = np.random.default_rng(0).integers(0, 256, (6, 32, 32, 3), dtype=np.uint8)
    labels = np.array([1, 0, 1, 0, 0, 1])
    if hundred:
        files = {"train.bin": cifar_records(pixels, np.full(6, 19), labels), "fine_label_names.txt": b"owl\nelk\n"}
        files["test.bin"] = cifar_records(pixels[:2], np.full(2, 19), labels[:2])
    else:
        files = {
            f"data_batch_{part + 1}.bin": cifar_records(pixels[3 * part :][:3], labels[3 * part :][:3])
            for part in (1, 0)
        }
        files |= {"test_batch.bin": cifar_records(pixels[:2], labels[:2]), "batches.meta.txt": b"owl\nelk\n\n"}
    images = load_images(write_files(files))
    assert images.classes == ["owl", "elk"] and images.splits["train"].labels.tolist() == labels.tolist()
    assert np.array_equal(pixels_of(images), pixels) and np.array_equal(pixels_of(images, "test"), pixels[:2])


def test_idx_files(write_files, pictures):
    grey, labels = pictures[0][..., 0], pictures[1]
    files = {"train-images-idx3-ubyte": idx(grey), "train-labels-idx1-ubyte.gz": gzip.compress(idx(labels))}
    files |= {"train-images-idx3-ubyte.gz": gzip.compress(idx(grey))}
    files |= {"t10k-images.idx3-ubyte": idx(grey[:5]), "t10k-labels.idx1-ubyte": idx(labels[:5])}
    images = load_images(write_files(files), 8)
    assert np.array_equal(pixels_of(images)[..., 2], grey) and np.array_equal(images.splits["train"].labels, labels)
    assert len(images.splits["test"]) == 5 and not images.mirror


@pytest.mark.parametrize(
    "arrange",
    [
        lambda x, y: {"x_train": x, "y_train": y, "x_test": x[:4], "y_test": y[:4]},
        lambda x, y: {"train_images": x.transpose(0, 3, 1, 2) / 255, "train_labels": 5 * y[:, None] + 2},
        lambda x, y: {"images": x.astype(float), "labels": np.eye(3)[y]},
        lambda x, y: {"X": x, "y": np.array(["a", "b", "c"])[y]},
    ],
)
def test_npz_files_in_their_usual_shapes(tmp_path, pictures, arrange):
    np.savez(tmp_path / "set.npz", **arrange(*pictures))
    images = load_images(tmp_path / "set.npz", 8)
    assert np.array_equal(pixels_of(images), pictures[0])
    assert np.array_equal(images.splits["train"].labels, pictures[1])


@pytest.mark.parametrize(
    ("arrange", "message"),
    [
        (lambda x, y: {"x": x, "y": y[:-1]}, "60 images but .* 59 labels"),
        (lambda x, y: {"x": x / 128 - 1, "y": y}, "has values from -1"),
        (lambda x, y: {"x": x, "y": y.astype(object)}, "Python objects"),
        (lambda x, y: {"x": x.reshape(60, -1), "y": y}, "must have the shape"),
        (lambda x, y: {"arr_0": x, "arr_1": y}, "Name them x_train"),
        (lambda x, y: {"x": x}, "no matching labels"),
    ],
)
def test_unusable_npz_files_are_explained(tmp_path, pictures, arrange, message):
    np.savez(tmp_path / "set.npz", **arrange(*pictures))
    with pytest.raises(InputError, match=message):
        load_images(tmp_path / "set.npz", 8)


def test_cifar_is_downloaded_by_name_once_and_checked(tmp_path, monkeypatch):
    records = cifar_records(np.zeros((4, 32, 32, 3)), np.array([0, 1, 0, 1]))
    archive = write_tar(tmp_path / "cifar.tar.gz", {"cifar-10-batches-bin/data_batch_1.bin": records})
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}/cifar.tar.gz"
        monkeypatch.setattr(dataset, "DOWNLOADS", {"cifar10": (url, "0" * 64)})
        with pytest.raises(InputError, match="has SHA-256"):
            load_images("cifar10")
        assert not list(tmp_path.glob("cache/**/*.gz"))
        dataset.DOWNLOADS["cifar10"] = url, hashlib.sha256(archive.read_bytes()).hexdigest()
        assert len(load_images("CIFAR-10").splits["train"]) == 4
        archive.unlink()
        assert len(load_images("cifar10").splits["train"]) == 4
        with pytest.raises(InputError, match=r"Could not download .*404"):
            load_images("cifar10", cache=tmp_path / "other")
        server.shutdown()


def test_splits_are_disjoint_even_and_keep_clean_labels(folder):
    clean, noisy = (load_task(DataOptions(str(folder), image_size=8, label_noise=share)) for share in (0, 1))
    assert sorted(np.concatenate([clean.train.rows, clean.valid.rows, clean.test.rows])) == list(range(60))
    assert np.bincount(clean.valid.labels).tolist() == np.bincount(clean.test.labels).tolist() == [2, 2, 2]
    assert np.array_equal(clean.train.rows, noisy.train.rows) and noisy.changed.mean() > 0.4
    assert np.array_equal(clean.valid.labels, noisy.valid.labels)
    assert np.array_equal(clean.test.labels, noisy.test.labels)
    both = load_task(DataOptions(str(folder), image_size=8, label_noise=1, noisy_validation=True))
    assert not np.array_equal(both.valid.labels, clean.valid.labels)
    assert np.array_equal(both.test.labels, clean.test.labels)


def test_permuting_keeps_class_sizes_and_changes_the_expected_share():
    labels = np.arange(20000) % 10
    noisy = permute_labels(labels, 0.4, np.random.default_rng(0))
    assert np.array_equal(np.bincount(noisy), np.bincount(labels))
    assert (noisy != labels).mean() == pytest.approx(0.4 * 0.9, abs=0.01)
