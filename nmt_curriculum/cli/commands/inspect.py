import logging
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Options:
    run: Annotated[Path, "a finished or running run: train's --save-dir", "RUN"]
    out: Annotated[Path | None, "directory for inspect.html and inspect.json (default: RUN)"] = None
    data: Annotated[Path | None, "the run's data, if it has moved"] = None
    examples: Annotated[int, "pairs to show from each bin; 0 keeps the corpus's text out of both files"] = 5


def run(options: Options) -> None:
    from nmt_curriculum.reports.inspection.findings import inspect_run
    from nmt_curriculum.reports.inspection.views import terminal_summary, write_inspection

    found = inspect_run(options.run, options.data, options.examples)
    print(terminal_summary(found))
    logger.info("\nWrote %s, and the same as JSON beside it.", write_inspection(found, options.out or options.run))
