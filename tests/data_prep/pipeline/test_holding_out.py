from pathlib import Path

import numpy as np

from data_prep.corpus import Corpus
from data_prep.store.reasons import HELD_FOR_VALIDATION

PREPARE = "prepare -s de -t en --trainpref train --vocab-size 200 --destdir data"
BY_NUMBER = f"{PREPARE} --scores numbers --higher-is noisier"


def valid_pairs(corpus):
    return list(zip(corpus.raw("valid", "source"), corpus.raw("valid", "target"), strict=True))


def test_clean_pairs_of_all_lengths_leave_the_corpus_with_their_variants(write, pairs, run, small_chunks):
    rows = pairs[:300] + [(de[:-1] + "!", en) for de, en in pairs[:300]]
    write("train", rows)
    scores = [len(de) for de, _ in pairs[:300]] + [1000] * 300  # the shortest look best
    np.savetxt("numbers", scores)
    assert "30 pairs were set aside from those that are in the cleaner half" in run(BY_NUMBER)
    corpus = Corpus.open("data")
    valid, left = valid_pairs(corpus), corpus.text(range(len(corpus.order)))
    assert len(valid) == 30 and len(left) == 540
    assert not {de[:-1] for de, _ in valid} & {de[:-1] for de, _ in left}
    assert np.mean([len(de) for de, _ in valid]) > 0.85 * np.mean(scores[:300])
    train = corpus.split("train")
    assert [corpus.codec.decode(train.target[index], "target") for index in corpus.order] == [en for _, en in left]
    assert (corpus.reasons() == HELD_FOR_VALIDATION).sum() == 60 and corpus.input_scores().tolist() == scores


def test_enough_trusted_text_gives_the_validation_set(files, write, pairs, run):
    write("trusted", pairs[100:200])
    assert "from the trusted text" in run(f"{BY_NUMBER} --trustedpref trusted --valid-size 40")
    corpus = Corpus.open("data")
    valid, trusted = set(valid_pairs(corpus)), corpus.split("trusted")
    assert len(valid) == 40 and valid < set(pairs[100:200]) and len(trusted) == 60
    assert not {de for de, _ in valid} & {corpus.codec.decode(trusted.source[n], "source") for n in range(60)}
    assert set(corpus.text(range(len(corpus.order)))) == set(pairs[:120]) - valid


def test_cleaning_needs_no_validation_set(files, write, pairs, run, refused):
    assert "more than half" in refused(f"{BY_NUMBER} --valid-size 100")
    assert "There is no validation set" in run(f"{BY_NUMBER} --valid-size 0")
    assert Corpus.open("data").valid_splits == () and len(Corpus.open("data").order) == 120
    write("train", pairs[:20])
    assert "There is no validation set" in run(f"{PREPARE}2 --scorer length")
    assert not Path("data2/raw").exists()
