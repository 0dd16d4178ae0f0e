"""``prepare``: raw parallel text to scored, binned training data."""

from data_prep.options import PrepareOptions

Options = PrepareOptions


def run(options: Options) -> None:
    from data_prep.prepare import prepare
    from data_prep.summary import summarise
    from nmt_curriculum.neural_scorers import NEURAL_FITTERS, on_first_rank

    on_first_rank(lambda: print(summarise(prepare(options, NEURAL_FITTERS))))
