"""``inspect``: a report on prepared data or on a run."""

import logging
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from data_prep.errors import InputError
from data_prep.runtime.checks import Checked, Count

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Options(Checked):
    run: Annotated[Path, "prepare's --destdir, or the --save-dir of a finished or running run", "DATA|RUN"]
    out: Annotated[Path | None, "directory for inspect.html and inspect.json (default: DATA or RUN)"] = None
    data: Annotated[Path | None, "the run's data, if it has moved"] = None
    examples: Annotated[Count, "pairs to show of each sort; 0 keeps the corpus's text out of both files"] = 5


def _inspect_data(options: Options) -> None:
    from data_prep.runtime.outputs import check_outputs
    from nmt_curriculum.reports.corpus import views
    from nmt_curriculum.reports.corpus.findings import inspect_corpus

    if options.data:
        raise InputError(f"--data is for a run whose data has moved, and {options.run} is data itself.")
    out = options.out or options.run
    check_outputs(out / views.PAGE, out / views.JSON)
    found = inspect_corpus(options.run, options.examples)
    page = views.write_report(found, out)
    wrote = f"Wrote {page}, with pairs to read at each cut, and the same as JSON beside it."
    print(views.terminal_summary(found), wrote, views.next_steps(found), sep="\n\n")


def _inspect_run(options: Options) -> None:
    from nmt_curriculum.reports.inspection.findings import inspect_run
    from nmt_curriculum.reports.inspection.views import terminal_summary, write_inspection

    found = inspect_run(options.run, options.data, options.examples)
    print(terminal_summary(found))
    logger.info("\nWrote %s, and the same as JSON beside it.", write_inspection(found, options.out or options.run))


def run(options: Options) -> None:
    from data_prep.store.manifest import is_data

    (_inspect_data if is_data(options.run) else _inspect_run)(options)
