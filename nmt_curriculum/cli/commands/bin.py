"""``bin``: other bins or scores for prepared data, or the first ones for a fairseq data-bin."""

from data_prep.options import RebinOptions

Options = RebinOptions


def run(options: Options) -> None:
    from data_prep.pipeline.rebin import rebin
    from data_prep.pipeline.summary import summarise
    from nmt_curriculum.scorers.registry import NEURAL_FITTERS, on_first_rank

    on_first_rank(lambda: print(summarise(rebin(options, NEURAL_FITTERS))))
