"""``prepare``: raw parallel text to scored, binned training data."""

from data_prep.options import PrepareOptions

Options = PrepareOptions


def run(options: Options) -> None:
    from data_prep.pipeline.summary import summarise
    from data_prep.prepare import prepare
    from nmt_curriculum.scorers.registry import NEURAL_FITTERS, on_first_rank

    on_first_rank(lambda: print(summarise(prepare(options, NEURAL_FITTERS))))
