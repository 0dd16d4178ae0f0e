import itertools
from collections import Counter

import numpy as np
import pytest
import torch

from data_prep.corpus import Corpus
from data_prep.errors import InputError
from data_prep.vocabulary.dictionary import EOS, PAD
from nmt_curriculum.batches import Batch, Sentences
from nmt_curriculum.learners.defaults import resolve
from nmt_curriculum.learners.native.kernels import Dropout, loss_and_gradients
from nmt_curriculum.learners.native.layout import Layout
from nmt_curriculum.learners.native.learner import NativeLearner
from nmt_curriculum.learners.native.optimiser import Optimiser, orthogonalise
from nmt_curriculum.learners.schedules import rate_factor
from nmt_curriculum.learners.search.choices import top
from nmt_curriculum.options import HardwareOptions, OptimisationOptions, Setup
from nmt_curriculum.options.search import SearchOptions
from nmt_curriculum.translation import Translator


@pytest.fixture
def make(tiny_data, tiny_setup):
    def learner(dtype=None, **flags):
        corpus = Corpus.open(tiny_data)
        made = NativeLearner(resolve(Setup.of(**{**tiny_setup, **flags}), corpus), corpus.codec, dtype)
        made.reset(1)
        return made

    return learner


@pytest.fixture
def pairs(tiny_data):
    return Batch.gather(Corpus.open(tiny_data).split("train"), np.arange(12))


def test_pairs_packed_together_do_not_see_one_another(make, pairs):
    learner = make(decoder_layers=2)
    alone = [learner.log_likelihoods(Batch.gather(pairs, [number]))[0] for number in range(len(pairs))]
    assert learner.log_likelihoods(pairs) == pytest.approx(alone, rel=1e-5)


@pytest.mark.parametrize("arch", ["transformer_micro", "transformer"])
def test_the_gradient_matches_finite_differences(make, pairs, arch):
    learner = make(arch=arch, activation_fn="gelu")
    gradients, _ = learner.gradient(pairs)
    weights = learner.weights()
    for name, gradient in zip([name for name in weights if weights[name].dim() == 2], gradients, strict=True):
        losses = []
        for step in (0.01, -0.01):
            learner.load_weights({**weights, name: weights[name] + step * gradient / gradient.norm()})
            losses.append(-learner.log_likelihoods(pairs).sum())
        assert (losses[0] - losses[1]) / 0.02 == pytest.approx(float(gradient.norm()), rel=0.02), name


def test_the_chunked_loss_is_label_smoothed_cross_entropy():
    generator = torch.Generator().manual_seed(1)
    hidden, table = (torch.randn(rows, 8, generator=generator, requires_grad=True) for rows in (608, 2100))
    labels = torch.randint(PAD + 1, 2100, (500,), generator=generator)
    # fairseq spreads the smoothing over the other words, and torch over all of them.
    smoothing = 0.1 * 2100 / 2099
    expected = torch.nn.functional.cross_entropy(
        hidden[:500] @ table.T, labels, reduction="sum", label_smoothing=smoothing
    )
    losses, *gradients = loss_and_gradients(hidden, table, torch.cat([labels, torch.full((108,), PAD)]), 0.1, 2.0)
    torch.testing.assert_close(losses[0], expected)
    torch.testing.assert_close(
        gradients, list(torch.autograd.grad(2 * expected, [hidden, table])), atol=1e-4, rtol=1e-4
    )


def test_accumulated_batches_make_the_same_update_as_one(make, pairs):
    whole, halves = make(dropout=0.0), make(dropout=0.0)
    whole.update([pairs])
    halves.update([Batch.gather(pairs, np.arange(5)), Batch.gather(pairs, np.arange(5, 12))])
    assert whole.log_likelihoods(pairs) == pytest.approx(halves.log_likelihoods(pairs), rel=1e-4)


@pytest.mark.parametrize(
    "flags",
    [
        {"optimizer": "muon"},
        {"optimizer": "adam", "lr": 0.01, "clip_norm": 1.0, "attention_dropout": 0.1, "activation_dropout": 0.1},
        {"dtype": torch.bfloat16},
        {"dtype": torch.float16},
    ],
)
def test_updates_lower_the_loss(make, pairs, flags):
    learner = make(**flags)
    before = learner.log_likelihoods(pairs).sum()
    for _ in range(15):
        learner.update([pairs])
    assert learner.log_likelihoods(pairs).sum() > 0.8 * before


def test_adam_is_torchs():
    options = OptimisationOptions("adam", 0.1, weight_decay=0.01, lr_scheduler="fixed", criterion="cross_entropy")
    ours, gradient, theirs = torch.ones(5), torch.zeros(5), torch.ones(5)
    optimiser = Optimiser(options, ours, gradient, [], torch.float32)
    reference = torch.optim.AdamW([theirs], 0.1, (0.9, 0.98), weight_decay=0.01)
    for step in range(3):
        theirs.grad = gradient.copy_(torch.arange(5.0) - step).clone()
        optimiser.step(torch.tensor(1.0))
        reference.step()
    torch.testing.assert_close(ours, theirs)


@pytest.mark.parametrize("shape", [(2, 16, 48), (2, 48, 16)])
def test_muon_evens_out_singular_values(shape):
    matrices = 100 * torch.randn(shape, generator=torch.Generator().manual_seed(1))
    assert (torch.linalg.svdvals(orthogonalise(matrices, torch.float32)) - 1).abs().max() < 0.35


def test_inverse_sqrt_is_fairseqs():
    options = OptimisationOptions(lr=1e-3, lr_scheduler="inverse_sqrt", warmup_updates=100, warmup_init_lr=2e-4)
    assert [rate_factor(options, update, 1000) for update in (0, 50, 100, 400)] == pytest.approx([0.2, 0.6, 1, 0.5])


def test_dropout_keeps_the_mean_and_varies():
    dropout, ones = Dropout(), torch.ones(200, 500)
    first, second = dropout(ones, 0.3), dropout(ones, 0.3)
    assert (float(first.mean()), float((first == 0).float().mean())) == pytest.approx((1, 0.3), abs=0.01)
    assert float(((first == 0) & (second == 0)).float().mean()) == pytest.approx(0.09, abs=0.01)


@pytest.mark.parametrize("count", [1, 10])
@pytest.mark.parametrize("size", [2008, 4000, 4001])
def test_the_fast_top_is_exact(size, count):
    scores = torch.randn(9, size, generator=torch.Generator().manual_seed(1))
    torch.testing.assert_close(top(scores, count), tuple(scores.topk(count)))


def test_beam_scores_are_the_models_likelihoods_in_any_batch(trained, pairs):
    learner = Translator(trained / "checkpoint_best.pt", HardwareOptions(fp32=True)).learner
    search = SearchOptions(nbest=3, lenpen=0.6)
    found = learner.translate(pairs.source, search)
    hypotheses = list(itertools.chain(*found))
    sources = Sentences.gather(pairs.source, np.repeat(np.arange(len(pairs)), 3))
    likelihoods = learner.log_likelihoods(Batch(sources, Sentences.of([one.tokens for one in hypotheses])))
    assert [one.score * len(one.tokens) ** 0.6 for one in hypotheses] == pytest.approx(likelihoods, rel=1e-3)
    singly = learner.translate(pairs.source, SearchOptions(nbest=3, lenpen=0.6, batch_size=1))
    assert [one.tokens.tolist() for one in itertools.chain(*singly)] == [one.tokens.tolist() for one in hypotheses]


@pytest.mark.parametrize("trimming", [{}, {"sampling_topk": 3}, {"sampling_topp": 0.6}])
def test_samples_follow_the_models_probabilities(trained, pairs, trimming):
    learner = Translator(trained, HardwareOptions(fp32=True)).learner
    search = SearchOptions(beam=100, nbest=100, sampling=True, max_len_b=1, **trimming)
    found = learner.translate(Sentences.gather(pairs.source, [0] * 20), search)
    firsts = [(int(one.tokens[0]), float(np.exp(one.token_scores[0]))) for one in itertools.chain(*found)]
    counts, chances = Counter(word for word, _ in firsts), dict(firsts)
    if trimming:
        ranked = sorted(chances.values(), reverse=True)
        assert len(ranked) == 3 if "sampling_topk" in trimming else sum(ranked[:-1]) < 0.6 < sum(ranked) + 0.01
    total = sum(chances.values()) if trimming else 1
    assert {word: n / 2000 for word, n in counts.items()} == pytest.approx(
        {word: chance / total for word, chance in chances.items()}, abs=0.04
    )


def test_a_prefix_may_be_the_whole_reference_and_no_run_is_repeated(make, pairs):
    learner = make()
    whole = learner.translate(pairs.source, SearchOptions(prefix_size=90, nbest=2), pairs.target)
    assert [best.tokens.tolist() for (best,) in whole] == [ids.tolist() for ids in pairs.target.split()]
    for (best,) in learner.translate(pairs.source, SearchOptions(no_repeat_ngram_size=1, min_len=30, max_len_b=30)):
        assert len(set(best.tokens.tolist())) == 31


@pytest.mark.parametrize("flags", [{"beam": 1000}, {"lenpen": 1000}, {"lenpen": float("nan")}, {"sampling_topk": 5}])
def test_a_search_that_cannot_work_is_refused(flags):
    with pytest.raises(InputError, match=next(iter(flags)).replace("_", "-")):
        SearchOptions(**flags)


def test_outputs_end_at_the_length_limit(make, pairs):
    found = make().translate(pairs.source, SearchOptions(max_len_b=4))
    assert max(len(best.tokens) for best, *_ in found) == 5
    assert all(best.tokens[-1] == EOS for best, *_ in found)


def test_a_few_frames_serve_all_batches_and_change_no_state(make, tiny_data):
    learner, train, shapes = make(max_tokens=1024), Corpus.open(tiny_data).split("train"), set()
    for group in learner.cut(train.source.sizes, train.target.sizes)[:-1]:
        plain, framed = (Layout.of(Batch.gather(train, group), learner.device, one) for one in (False, True))
        shapes.add(tuple(tensor.shape for tensor in (*framed.source.tensors, *framed.target.tensors)))
        states = [learner.model.eval()(layout)[: plain.target.count] for layout in (plain, framed)]
        torch.testing.assert_close(*states, atol=1e-4, rtol=1e-4)
    assert len(shapes) <= 4
