"""Builds the fairseq learner, which can be imported only once fairseq is."""

from data_prep.vocabulary.codec import Codec
from nmt_curriculum.learners.fairseq.install import import_fairseq
from nmt_curriculum.learners.protocol import Learner
from nmt_curriculum.options import Setup


def make_fairseq_learner(setup: Setup, codec: Codec) -> Learner:
    import_fairseq()
    from nmt_curriculum.learners.fairseq.learner import FairseqLearner

    return FairseqLearner(setup, codec)
