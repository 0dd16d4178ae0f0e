import io
import sys

import pytest
import sacrebleu

from nmt_curriculum.cli.main import main
from nmt_curriculum.runs import rundir


@pytest.fixture
def translate(trained, monkeypatch, capsys):
    def run(content, *flags):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BufferedReader(io.BytesIO(content))))
        status = main(["translate", "--path", str(trained / rundir.BEST), *flags])
        out, error = capsys.readouterr()
        return out.split("\n")[:-1] if status == 0 else error

    return run


def test_generate_translate_and_the_summary_agree(trained, tiny_data, tiny_text, translate, capsys):
    assert main(["generate", str(tiny_data), "--path", str(trained / rundir.BEST), "--nbest", "2"]) == 0
    *lines, last = capsys.readouterr().out.splitlines()
    assert [line.split("\t")[0] for line in lines[:8]] == ["S-0", "T-0", *["H-0", "D-0", "P-0"] * 2]
    token_scores = [float(value) for value in lines[4].split("\t")[1].split()]
    assert float(lines[2].split("\t")[1]) == pytest.approx(sum(token_scores) / len(token_scores), abs=1e-3)

    best = [line.split("\t")[2] for line in lines if line.startswith("D-")][::2]
    assert best == translate((tiny_text / "test.de").read_bytes()) == (trained / "test.hyp").read_text().splitlines()
    bleu = sacrebleu.corpus_bleu(best, [(tiny_text / "test.en").read_text().splitlines()]).score
    assert bleu == pytest.approx(rundir.read_summary(trained)["test_bleu"])
    assert last.startswith(f"Generate test with beam=5: BLEU = {bleu:.2f}")


def test_every_input_line_gets_one_output_line(translate):
    lines = ["Der Hund schläft.", "", "Der\rHund\u2028schläft.", "  ", "Der Hund schläft. " * 400]
    out = translate(("\ufeff" + "\r\n".join(lines)).encode(), "--beam", "1")
    assert [bool(line.strip()) for line in out] == [True, False, True, False, True]
    assert out[0] == out[2] == translate("Der Hund schläft.\n".encode(), "--beam", "1")[0]


def test_other_encodings_are_named_not_guessed(translate):
    content = "Gut.\nDer Hund schläft.\n".encode("latin-1")
    assert "line 2" in translate(content)
    assert len(translate(content, "--encoding", "latin-1")) == 2


def test_another_dictionary_of_equal_size_is_refused(trained, tiny_text, tmp_path, capsys):
    prefixes = [f"--trainpref={tiny_text / 'trusted'}", f"--validpref={tiny_text / 'valid'}", "--scorer=length"]
    assert (
        main(["prepare", "-s", "de", "-t", "en", *prefixes, "--vocab-size=300", f"--destdir={tmp_path / 'data'}"]) == 0
    )
    assert main(["generate", str(tmp_path / "data"), "--path", str(trained / rundir.BEST), "--gen-subset=valid"]) == 2
    assert "--spm-model" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("-s fr", "translates de to en. The command has fr to en"),
        ("--diverse-beam-groups 2", "--diverse-beam-groups 2 is not supported"),
        ("--bemm 2", "--bemm"),
        ("--prefix-size 2", "--references"),
        ("--remove-bpe spm", "--remove-bpe spm is unknown"),
    ],
)
def test_flags_that_would_change_the_result_are_refused_by_name(translate, flags, message):
    assert message in translate(b"Gut.\n", *flags.split())


def test_a_run_stands_for_its_best_model_and_harmless_flags_are_named(trained, tiny_data, translate, caplog):
    line = "Der Hund schläft.\n".encode()
    flags = [str(tiny_data), "--path", str(trained), "-s", "deu_Latn", "-t", "en", "--num-workers", "2"]
    assert translate(line, *flags) == translate(line)
    assert "no effect here: --num-workers 2" in caplog.text
