import pytest

from nmt_curriculum.cli.main import main


@pytest.fixture(scope="session")
def train_command(tiny_data, tiny_flags):
    return lambda run, *flags: ["train", str(tiny_data), "--save-dir", str(run), *tiny_flags, *map(str, flags)]


@pytest.fixture(scope="session")
def trained(train_command, tmp_path_factory):
    """A run long enough to end its sentences."""
    run = tmp_path_factory.mktemp("trained")
    flags = [
        "--max-update",
        150,
        "--decision-interval",
        30,
        "--save-interval-updates",
        30,
        "--keep-interval-updates",
        2,
    ]
    assert main(train_command(run, *flags, "--keep-last-epochs", 1, "--max-tokens", 512)) == 0
    return run


@pytest.fixture
def readme(monkeypatch):
    """Runs the code in an exported folder's README, in that folder, and gives the names that it defines."""

    def run(folder):
        names = {}
        with monkeypatch.context() as patch:
            patch.chdir(folder)
            exec((folder / "README.md").read_text(encoding="utf-8").split("```")[1].removeprefix("python"), names)
        return names

    return run
