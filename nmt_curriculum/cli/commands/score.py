"""``score``: a noise score for every pair, for those who only want to filter."""

from data_prep.options import ScoreOptions
from nmt_curriculum.scorers.registry import NEURAL_FITTERS, on_first_rank

Options = ScoreOptions


def _score(options: Options) -> None:
    from data_prep.pipeline.dropping import describe_dropped
    from data_prep.pipeline.scored import score
    from data_prep.pipeline.summary import describe_columns

    record, is_new = score(options, NEURAL_FITTERS)
    if not is_new:
        print(f"{options.out} is already finished; nothing was changed")
    meaning = "each the probability that the pair is noise" if record["calibrated"] else "higher is noisier"
    print(f"{options.out}: {record['pairs']:,} scores in input order, {meaning}")
    for line in describe_columns(record.get("columns_read", {})):
        print(line)
    print(f"Dropped, and marked nan: {describe_dropped(record['dropped'])}")


def run(options: Options) -> None:
    on_first_rank(lambda: _score(options))
