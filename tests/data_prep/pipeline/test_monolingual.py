from pathlib import Path

import numpy as np

from data_prep.corpus import Corpus
from data_prep.made.corpus import write_made_corpus

PREPARE = "prepare -s de -t en --trainpref train --validpref valid --testpref test --vocab-size 300 --destdir data"


def sentences(corpus):
    text = corpus.monolingual()
    return [corpus.codec.decode(text.tokens[index], "target") for index in range(len(text))]


def test_given_text_is_stored_without_repeats_blanks_or_held_out_sentences(files, pairs, run, refused):
    wanted = [english for _, english in pairs[60:90]]
    lines = [*wanted, "", wanted[3], pairs[120][1].upper(), pairs[131][1], "word " * 300]
    Path("mono.txt").write_text("\n".join(lines), encoding="utf-8")
    assert "looks like the language 'de'" in refused(f"{PREPARE} --scorer length --monopref trusted.de")
    assert "30 sentences of --monopref" in run(f"{PREPARE} --scorer length --monopref mono.txt")
    corpus = Corpus.open("data")
    assert sentences(corpus) == wanted and (corpus.monolingual().origins == -1).all()


def test_rejected_pairs_give_their_sound_targets(tmp_path, monkeypatch, run):
    monkeypatch.chdir(tmp_path)
    write_made_corpus(Path(), pairs=1500, trusted=200, valid=40, test=10)
    run(f"{PREPARE} --trustedpref trusted")
    corpus = Corpus.open("data")
    origins = corpus.monolingual().origins
    assert sentences(corpus) == [target for _, target in corpus.pairs(origins)]
    kinds = np.array(Path("train.kind").read_text().split())[corpus.input_rows()]
    taken = {kind: np.isin(np.flatnonzero(kinds == kind), origins).mean() for kind in set(kinds)}
    assert taken["misaligned"] > 0.6 and taken["clean"] < 0.05 and taken["wrong-language"] < 0.3
