"""Runs docs/tutorial.md, and checks that each command prints the lines that are shown under it. Numbers may differ.

    python scripts/checks/tutorial.py WORK

A download is skipped if WORK has its files already.
"""

import argparse
import re
import subprocess
from pathlib import Path

PAGE = Path(__file__).parents[2] / "docs" / "tutorial.md"


def shape(text: str) -> str:
    return " ".join(re.sub(r"\d[\d.,]*", "0", text).split())


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("work", type=Path)
    work = parser.parse_args().work
    work.mkdir(parents=True, exist_ok=True)
    blocks = re.findall(r"^```console\n(.*?)^```", PAGE.read_text(encoding="utf-8"), re.MULTILINE | re.DOTALL)
    missing = []
    for step in re.split(r"^\$ ", "".join(blocks).replace("\\\n", ""), flags=re.MULTILINE)[1:]:
        command, *shown = step.splitlines()
        if command.startswith("curl") and any(work.glob("*.gz")):
            continue
        done = subprocess.run(
            command, shell=True, cwd=work, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
        )
        print(f"$ {command}\n{done.stdout}", flush=True)
        done.check_returncode()
        missing += [line for line in shown if shape(line.removesuffix("...")) not in shape(done.stdout)]
    if missing:
        raise SystemExit("The tutorial shows lines that were not printed:\n" + "\n".join(missing))
