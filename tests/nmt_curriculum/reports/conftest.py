import html
import json
import os
import re
import shutil
import subprocess

import numpy as np
import pytest

from data_prep.corpus import Corpus
from nmt_curriculum.cli.main import main
from nmt_curriculum.runs import rundir

# The pages forbid scripts, so a page around them reads what the browser made of each.
PROBE = """<body><script>
function probe(frame) {
  const page = frame.contentDocument, all = query => [...page.querySelectorAll(query)];
  const outside = shape => {
    const inner = shape.getBoundingClientRect(), outer = shape.ownerSVGElement.getBoundingClientRect();
    return inner.left < outer.left - 3 || inner.right > outer.right + 3
        || inner.top < outer.top - 3 || inner.bottom > outer.bottom + 3;
  };
  const drawn = chart => [...chart.querySelectorAll(".mark")]
    .filter(shape => shape.getBBox().width > 0).length;
  document.querySelector("output").textContent = JSON.stringify({
    lead: page.querySelector(".lead").textContent,
    cells: all("td").map(cell => cell.textContent),
    charts: Object.fromEntries(all(".chart").map(chart => [chart.querySelector("h3").textContent, drawn(chart)])),
    image_widths: all("img").map(image => image.naturalWidth),
    clipped: all("svg text, .mark").filter(outside).map(shape => shape.outerHTML),
    foreign: all("script, b, iframe, link, [href], [onerror], [src]:not([src^='data:'])").map(tag => tag.outerHTML),
    too_wide: page.documentElement.scrollWidth > frame.clientWidth,
  });
}
</script><output></output><iframe width="1200" onload="probe(this)" srcdoc="PAGE"></iframe>"""


@pytest.fixture
def in_browser(tmp_path):
    """Opens a page in headless Chromium, checks that it is whole and self-contained, and returns what it shows."""
    if not (chromium := shutil.which("chromium") or shutil.which("google-chrome")):
        pytest.skip("Chromium is not on PATH")

    def show(page):
        probe = tmp_path / "probe.html"
        probe.write_text(PROBE.replace("PAGE", html.escape(page.read_text("utf-8"))), "utf-8-sig")
        flags = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking"]
        flags += ["--disable-component-update", "--disable-sync", f"--user-data-dir={tmp_path / 'profile'}"]
        flags += ["--no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []
        dom = subprocess.run([chromium, *flags, "--dump-dom", probe.as_uri()], capture_output=True, timeout=120)
        seen = json.loads(html.unescape(re.search("<output>(.+?)</output>", dom.stdout.decode())[1]))
        assert (seen["clipped"], seen["foreign"], seen["too_wide"]) == ([], [], False)
        assert all(seen["charts"].values()), seen["charts"]
        return seen

    return show


@pytest.fixture(scope="session")
def awkward_data(tmp_path_factory):
    """600 numbered pairs in six equal bins. Each names its rank, and holds markup, a tab and a carriage return."""
    folder = tmp_path_factory.mktemp("awkward")
    markup = "<script>alert(1)</script><b>&amp;{{7*7}}\t'\r."
    for split, count in (("train", 600), ("valid", 12)):
        for language, word in (("de", "Satz"), ("en", "sentence")):
            lines = [f"{number} {split} {word} {markup}\n" for number in reversed(range(count))]
            (folder / f"{split}.{language}").write_bytes("".join(lines).encode())
    (folder / "scores").write_text("".join(f"{number}\n" for number in reversed(range(600))))
    flags = [f"--{split}pref={folder / split}" for split in ("train", "valid")] + [f"--destdir={folder / 'data'}"]
    flags += [f"--scores={folder / 'scores'}", "--higher-is=noisier", "--bins=6", "--vocab-size=300"]
    assert main(["prepare", "-s", "de", "-t", "en", *flags]) == 0
    return folder / "data"


@pytest.fixture
def scripted_run(tmp_path, awkward_data):
    """Writes the files of a run that is under way and has chosen the given mixtures, for 10 updates each."""

    def write(mixtures, pairs=None, budget=None):
        run, corpus = tmp_path / "run", Corpus.open(awkward_data)
        run.mkdir()
        config = {"format_version": 1, "data": str(awkward_data), "data_fingerprint": corpus.fingerprint, "seed": 1}
        config |= {"policy": "dqn", "setup": {"max_update": budget or 10 * len(mixtures)}}
        (run / rundir.CONFIG).write_text(json.dumps({**config, "bins": [vars(one) for one in corpus.bins]}))
        lines, seen = [], np.zeros(6)
        for index, (mixture, count) in enumerate(zip(mixtures, pairs or [600] * len(mixtures), strict=True)):
            shares = mixture.shares(corpus.edges)
            seen += shares * count
            record = {"decision": index, "update": 10 * index + 10, "loss": 3.0, "epochs": seen / 100}
            record |= {"requested": shares, "realised": shares, "sentences": shares * count}
            record["intervals"] = list(zip(mixture.starts, mixture.stops, mixture.weights, strict=True))
            lines.append(json.dumps(record, default=lambda array: array.tolist()) + "\n")
        (run / rundir.LOG).write_text("".join(lines))
        return run

    return write
