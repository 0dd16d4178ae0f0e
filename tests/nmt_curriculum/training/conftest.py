import shutil

import pytest

from nmt_curriculum.cli.main import main
from nmt_curriculum.environment.env import CurriculumEnv


@pytest.fixture(scope="session")
def short_run(train_command, tmp_path_factory):
    run = tmp_path_factory.mktemp("short")
    assert main(train_command(run, "--validate-interval-updates", 10, "--save-interval-updates", 10)) == 0
    return run


@pytest.fixture
def finished(short_run, tmp_path):
    return shutil.copytree(short_run, tmp_path / "run")


@pytest.fixture(scope="session")
def contents():
    return lambda run: {path: path.read_bytes() for path in run.rglob("*") if path.is_file() and path.name != ".lock"}


@pytest.fixture
def on_update(monkeypatch):
    """Has a function called with the environment after every update."""

    def watch(act):
        update = CurriculumEnv.update

        def watched(env):
            update(env)
            act(env)

        monkeypatch.setattr(CurriculumEnv, "update", watched)

    return watch
