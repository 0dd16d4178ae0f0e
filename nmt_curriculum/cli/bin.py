"""``bin``: other bins or scores for prepared data, or the first ones for a fairseq data-bin."""

from data_prep.options import RebinOptions

Options = RebinOptions


def run(options: Options) -> None:
    from data_prep.rebin import rebin
    from data_prep.summary import summarise
    from nmt_curriculum.neural_scorers import NEURAL_FITTERS, on_first_rank

    on_first_rank(lambda: print(summarise(rebin(options, NEURAL_FITTERS))))
