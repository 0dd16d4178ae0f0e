"""Installs a built wheel, and the last commit by a git URL, each into an empty environment, and runs the demo there.

python scripts/checks/install.py
"""

import subprocess
import sys
import tempfile
import time
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]


def run(*words: object, folder: Path) -> str:
    done = subprocess.run(list(map(str, words)), cwd=folder, capture_output=True, text=True)
    if done.returncode:
        raise SystemExit(f"{words} failed:\n{done.stdout}{done.stderr}")
    return done.stdout


def check(name: str, requirement: object, folder: Path) -> None:
    folder.mkdir()
    venv.create(folder / "env", with_pip=True)
    programs = folder / "env" / ("Scripts" if sys.platform == "win32" else "bin")
    run(programs / "pip", "install", "-c", ROOT / "constraints.txt", requirement, folder=folder)
    start = time.perf_counter()
    report = run(programs / "nmt-curriculum", "demo", folder=folder)
    print(f"{report}\nFrom {name}, the demo took {time.perf_counter() - start:.0f} s.\n", flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        work, url = Path(scratch), f"git+{ROOT.as_uri()}"
        run(sys.executable, "-m", "pip", "wheel", "--no-deps", url, folder=work)
        check("a wheel", next(work.glob("*.whl")), work / "wheel")
        check("a git URL", url, work / "git")
