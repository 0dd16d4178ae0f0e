import logging

from data_prep.errors import InputError
from nmt_curriculum.reports.comparison.options import CompareOptions

logger = logging.getLogger(__name__)

Options = CompareOptions


def run(options: Options) -> None:
    from nmt_curriculum.reports.comparison.study import compare
    from nmt_curriculum.reports.comparison.views import PAGE, terminal_summary

    comparison = compare(options)
    print(terminal_summary(comparison))
    logger.info("\nWrote %s, and the same as JSON beside it.", options.out / PAGE)
    if failures := comparison["failures"]:
        raise InputError(f"{len(failures)} run(s) failed. The same command tries them again and keeps the others.")
