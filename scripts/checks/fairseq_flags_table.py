"""Writes the table of fairseq's flags in docs/fairseq.md from the code: ``python fairseq_flags_table.py``."""

from pathlib import Path

from nmt_curriculum.options.fairseq_flags import TRAIN

PAGE = Path(__file__).parents[2] / "docs" / "fairseq.md"
MARK = "<!-- scripts/checks/fairseq_flags_table.py writes this table. -->\n\n"

if __name__ == "__main__":
    before, _, rest = PAGE.read_text(encoding="utf-8").partition(MARK)
    after = rest.partition("\n\n")[2]
    PAGE.write_text(f"{before}{MARK}{TRAIN.markdown()}\n\n{after}", encoding="utf-8", newline="\n")
