"""The two learners against each other: fairseq is the reference for the native one, and the other way round."""

import argparse
import dataclasses
import io
import re

import numpy as np
import pytest
import torch

from data_prep.errors import InputError
from data_prep.runtime.flags import add_flags
from nmt_curriculum.batches import Batch
from nmt_curriculum.learners.architectures import ARCHITECTURES, OWN_ARCHITECTURES, TransformerConfig
from nmt_curriculum.learners.files.fairseq_weights import TABLES, to_fairseq, to_native
from nmt_curriculum.learners.protocol import DivergedError
from nmt_curriculum.learners.registry import make_learner, resolve
from nmt_curriculum.options import ModelOptions, Setup, TrainOptions
from nmt_curriculum.options.fairseq_flags import TRAIN
from nmt_curriculum.options.search import SearchOptions

pytestmark = pytest.mark.usefixtures("fairseq")

POST_NORM = {"encoder_normalize_before": False, "decoder_normalize_before": False}
VARIANTS = {
    "pre-norm, one table": {},
    "post-norm, three tables": {**POST_NORM, "share_all_embeddings": False, "activation_fn": "gelu"},
    "two tables": {"share_all_embeddings": False, "share_decoder_input_output_embed": True, "decoder_layers": 2},
}


@pytest.fixture
def build(tiny_setup, corpus):
    def build(**flags):
        learner = make_learner(resolve(Setup.of(**{**tiny_setup, "backend": "fairseq", **flags}), corpus), corpus.codec)
        learner.reset(1)
        return learner

    return build


@pytest.fixture
def batches(corpus):
    return [Batch.gather(corpus.split("train"), np.arange(start, start + 10)) for start in range(0, 200, 10)]


@pytest.mark.parametrize("overrides", [{}, {"encoder_ffn_embed_dim": 96}])
@pytest.mark.parametrize("arch", sorted(ARCHITECTURES.keys() - OWN_ARCHITECTURES.keys()))
def test_architectures_mean_what_they_mean_in_fairseq(fairseq, arch, overrides):
    theirs = argparse.Namespace(**overrides)
    fairseq.models.ARCH_CONFIG_REGISTRY[arch](theirs)
    ours = dataclasses.asdict(TransformerConfig.of(ModelOptions(arch=arch, **overrides)))
    assert ours == {name: getattr(theirs, name) for name in ours}


@pytest.mark.parametrize("variant", VARIANTS)
def test_the_same_weights_give_the_same_likelihoods_gradients_and_translations(build, batches, valid, variant):
    native, theirs = build(backend="native", **VARIANTS[variant]), build(**VARIANTS[variant])
    for batch in batches:
        native.update([batch])
    theirs.load_weights(to_fairseq(native.weights(), native.config))
    torch.testing.assert_close(to_native(theirs.weights(), native.config), native.weights(), atol=0, rtol=0)
    np.testing.assert_allclose(theirs.log_likelihoods(valid), native.log_likelihoods(valid), atol=1e-4, rtol=0)

    (first, our_nll), (second, their_nll) = native.gradient(valid), theirs.gradient(valid)
    assert their_nll == pytest.approx(our_nll, abs=1e-5)
    sums = [
        sum(one.abs().sum() for one in side) / sum(one.square().sum() for one in side) ** 0.5
        for side in (first, second)
    ]
    assert float(sums[0]) == pytest.approx(float(sums[1]), rel=1e-3)

    for beam in (1, 4):
        search = SearchOptions(beam=beam, nbest=beam, lenpen=0.7, max_len_b=20, max_tokens=200)
        found = [sum(learner.translate(valid.source, search), []) for learner in (native, theirs)]  # noqa: RUF017
        assert [one.tokens.tolist() for one in found[0]] == [one.tokens.tolist() for one in found[1]]
        np.testing.assert_allclose(*([one.score for one in side] for side in found), atol=1e-4)


@pytest.mark.parametrize("scheduler", ["trapezoid", "inverse_sqrt", "fixed"])
def test_adam_follows_the_same_course_in_both(build, batches, scheduler):
    flags = {"optimizer": "adam", "lr": 2e-3, "lr_scheduler": scheduler, "warmup_updates": 3, "max_update": 10}
    flags.update(dropout=0.0, weight_decay=0.1, clip_norm=1.0, adam_eps=1e-12, update_freq=2)
    native, theirs = build(backend="native", **flags), build(**flags)
    theirs.load_weights(to_fairseq(native.weights(), native.config))
    for pair in zip(batches[::2], batches[1::2], strict=True):
        assert theirs.learning_rate() == pytest.approx(native.learning_rate())
        torch.testing.assert_close(theirs.update(pair), native.update(pair), rtol=1e-4, atol=0)


@pytest.mark.parametrize(
    "flags", [{"fp32": False, "bf16": True}, {"optimizer": "nag", "lr": 0.1, "fairseq_flags": ["--momentum", "0.9"]}]
)
def test_a_restored_learner_goes_on_exactly_whatever_was_measured_between(build, batches, valid, flags):
    learner, saved = build(**flags), io.BytesIO()
    learner.update(batches[:1])
    torch.save((learner.weights(), learner.state_dict()), saved)
    learner.update(batches[1:2])
    expected = learner.weights()

    learner.reset(7)
    weights, state = torch.load(io.BytesIO(saved.getvalue()), weights_only=True)
    assert not torch.equal(weights[TABLES["target"]], expected[TABLES["target"]])
    learner.load_weights(weights)
    learner.load_state_dict(state)
    learner.gradient(batches[2])
    learner.update(batches[1:2])
    torch.testing.assert_close(learner.weights(), expected, atol=0, rtol=0)


def test_a_replanned_schedule_is_that_of_the_new_budget(build, batches):
    replanned, planned = build(max_update=100, warmup_updates=0), build(max_update=4, warmup_updates=0)
    replanned.replan(4)
    for batch in batches[:3]:
        torch.testing.assert_close(replanned.update([batch]), planned.update([batch]))
    assert replanned.learning_rate() == planned.learning_rate() < planned.setup.optimisation.lr


def test_no_flag_of_fairseq_train_is_ignored_silently(fairseq):
    from fairseq.tasks.translation import TranslationTask

    from nmt_curriculum.learners.fairseq.arguments import steers_the_loop

    theirs = fairseq.options.get_training_parser()
    TranslationTask.add_args(theirs)
    ours = {
        flag for action in add_flags(argparse.ArgumentParser(), TrainOptions).values() for flag in action.option_strings
    }
    flags = {flag for action in theirs._actions for flag in action.option_strings}
    passed_on = {flag for flag in flags - ours - TRAIN.flags if not steers_the_loop(flag)}
    # fairseq's Trainer and task read these, or they belong to a mode that is refused.
    used = (
        "-h|--help|--(user-dir|amp|fp16-|memory-eff|min-loss|threshold-loss|left-pad|sentence-avg|required-seq|quantiz"
    )
    of_refused = "ema-|slowmo|localsgd|pipeline-|no-reshard|fp32-reduce|not-fsdp|simul-type)"
    assert [flag for flag in sorted(passed_on) if not re.match(f"{used}|{of_refused}", flag)] == []


def test_divergence_is_reported_and_leaves_no_file(build, batches, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    learner = build()
    learner.load_weights({name: weight * 1e30 for name, weight in learner.weights().items()})
    with pytest.raises(DivergedError):
        learner.update(batches[:1])
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("flags", "named"),
    [
        ({"fairseq_flags": ["--no-such-flag", "3"]}, "--no-such-flag"),
        ({"arch": "lstm"}, "--encoder-ffn-embed-dim"),
        ({"optimizer": "muon"}, "invalid choice: 'muon'"),
        ({"optimizer": "sgd"}, "needs --lr"),
        ({"fairseq_flags": ["--restore-file=old.pt"]}, "only train itself"),
        ({"fairseq_flags": ["--valid-subset", "valid,valid1"]}, "only train itself"),
        ({"lr_scheduler": "reduce_lr_on_plateau"}, "follows the updates"),
        ({"fairseq_flags": ["--user-dir", "no/such/place"]}, "no/such/place"),
        ({"decoder_embed_dim": 16}, "--share-all-embeddings requires"),
    ],
)
def test_mistakes_are_named(build, flags, named):
    with pytest.raises(InputError, match=named):
        build(**flags)
