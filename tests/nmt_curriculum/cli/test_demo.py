import gzip
import hashlib
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

from data_prep.made import multi30k
from nmt_curriculum.cli.main import main


@pytest.fixture
def mirror(tiny_text, tmp_path, monkeypatch):
    """A local server whose files have the publisher's names, and generated text."""
    served, splits = tmp_path / "served", {"train": "train", "val": "valid", "test_2016_flickr": "test"}
    served.mkdir()
    for name in list(multi30k.CHECKSUMS):
        split, language, _ = name.split(".")
        content = gzip.compress((tiny_text / f"{splits[split]}.{language.replace('fr', 'de')}").read_bytes())
        (served / name).write_bytes(content)
        monkeypatch.setitem(multi30k.CHECKSUMS, name, hashlib.sha256(content).hexdigest())
    monkeypatch.setenv("NMT_CURRICULUM_CACHE", str(tmp_path / "cache"))
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=served)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield served, ["demo", "--corpus", "multi30k", "--mirror", f"http://127.0.0.1:{server.server_port}"]
        server.shutdown()


def test_the_demo_runs_from_a_download_and_repeats_no_work(mirror, tmp_path, capsys):
    served, command = mirror
    command += ["--out", str(tmp_path / "out"), "--max-update", "4"]
    assert main(command) == 0
    report = capsys.readouterr().out
    assert all(part in report for part in ("Multi30k", "bin5", "uniform", "dqn", "BLEU", "reference", "inspect.html"))
    for path in served.iterdir():
        path.unlink()
    assert main(command) == 0
    assert capsys.readouterr().out == report


def test_a_file_with_another_checksum_is_refused(mirror, tmp_path, capsys):
    served, command = mirror
    (served / "val.en.gz").write_bytes(gzip.compress(b"something else\n"))
    assert main([*command, "--out", str(tmp_path / "out")]) == 2
    assert "val.en.gz" in capsys.readouterr().err
    assert not (tmp_path / "out").exists()
