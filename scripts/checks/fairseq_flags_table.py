"""Writes the tables of fairseq's flags in docs/fairseq.md from the code: ``python fairseq_flags_table.py``."""

from pathlib import Path

from nmt_curriculum.options.decoding import DECODING_ONLY
from nmt_curriculum.options.fairseq_flags import COMMON, TRAIN_ONLY

PAGE = Path(__file__).parents[2] / "docs" / "fairseq.md"
MARK = "<!-- scripts/checks/fairseq_flags_table.py writes this table. -->\n\n"
TABLES = (COMMON, TRAIN_ONLY, DECODING_ONLY)

if __name__ == "__main__":
    page, *parts = PAGE.read_text(encoding="utf-8").split(MARK)
    for table, part in zip(TABLES, parts, strict=True):
        page += MARK + table.markdown() + "\n\n" + part.partition("\n\n")[2]
    PAGE.write_text(page, encoding="utf-8", newline="\n")
