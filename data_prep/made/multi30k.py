"""Multi30k (Elliott et al. 2016, 2017) from its publisher, with made noise. It is for research and education only."""

import gzip
import random
from collections.abc import Mapping
from pathlib import Path

from data_prep.made.corpus import add_noise, write_corpus
from data_prep.runtime.download import cache_directory, fetch

BASE_URL = "https://raw.githubusercontent.com/multi30k/dataset/a3d2e0d26b56f3846f66a952536ffed4e401d05a/data/task1/raw"
CHECKSUMS = {
    "train.de.gz": "726e39b2fa9eb9ffb6dc763fb35a179f80fae06ffc5d28b6ace5faa883de28a6",
    "train.en.gz": "d79cfa999dd4c51d2cb42499b6796d5a882c3a8a961923c25a898c90f8bbd56f",
    "train.fr.gz": "622e75069e9f4c577425c4f277116ce66e63a2401c0a2312d90073cb12379a3c",
    "val.de.gz": "f0cba2f995189cf5770f29a8a9a537a3ad3f51657ad873405082ff6863a5e75a",
    "val.en.gz": "14f7d25ddd868909a9213e361768460edcacdd6ab9d1e77b92560dc10c10dc28",
    "test_2016_flickr.de.gz": "9204244e408ccb38d2a55cfcd344df15005fc42a07a6e55ca6c52b6ababb8cc8",
    "test_2016_flickr.en.gz": "611d361c6334bc7246101d48097c13cf5c4413c5befc793cc629934359d532d9",
}


def write_multi30k_corpus(
    directory: Path,
    cache: Path | None = None,
    noise: float = 0.6,
    seed: int = 1,
    trusted: int = 1000,
    base_url: str = BASE_URL,
    checksums: Mapping[str, str] = CHECKSUMS,
) -> None:
    """Write the layout of ``write_made_corpus``. The trusted pairs are taken out of the training set."""
    folder, lines = cache or cache_directory() / "multi30k", {}
    for name, checksum in checksums.items():
        content = fetch(f"{base_url.rstrip('/')}/{name}", folder / name, checksum).read_bytes()
        lines[name.removesuffix(".gz")] = gzip.decompress(content).decode().rstrip().split("\n")
    train, valid, test = (
        list(zip(lines[f"{split}.de"], lines[f"{split}.en"], strict=True))
        for split in ("train", "val", "test_2016_flickr")
    )
    random.Random(seed).shuffle(train)
    note = (
        "Multi30k (Elliott et al. 2016, 2017), for research and education only. "
        f"{noise:.0%} of train is generated noise (seed {seed})."
    )
    noisy = add_noise(train[trusted:], noise, seed, foreign=lines["train.fr"])
    write_corpus(directory, noisy, {"trusted": train[:trusted], "valid": valid, "test": test}, note)
