"""Where the packages' messages go."""

import logging
import os
import sys


def log_to_stderr() -> None:
    logging.basicConfig(format="%(message)s", stream=sys.stderr)
    for package in ("nmt_curriculum", "data_prep", "agents"):
        logging.getLogger(package).setLevel(logging.INFO if os.environ.get("RANK", "0") == "0" else logging.ERROR)
