import json
from pathlib import Path

import pytest

from nmt_curriculum.cli.main import main
from nmt_curriculum.runs import rundir

EXAMPLES = Path(__file__).parents[2] / "examples"
POLICY, REWARD = f"{EXAMPLES / 'policy.py'}:Narrowing", f"{EXAMPLES / 'reward.py'}:worst_set"


def test_a_policy_named_in_a_configuration_trains_resumes_and_is_inspected(train_command, tmp_path):
    (tmp_path / "run.yaml").write_text(f"policy: {json.dumps(POLICY)}\n")
    run, config = tmp_path / "run", ["--config", tmp_path / "run.yaml"]
    assert main(train_command(run, *config)) == 0
    assert [sum(share > 0 for share in one["requested"]) for one in rundir.read_log(run)] == [6, 5, 3, 2]
    assert main(train_command(run, *config, "--max-update", 25)) == 0
    assert len(rundir.read_log(run)) == 5
    assert main(["inspect", str(run)]) == 0
    assert json.loads((run / "inspect.json").read_bytes())["policy"] == POLICY


def test_a_policy_is_compared(tiny_data, tiny_flags, tmp_path):
    flags = ["--out", str(tmp_path), "--policies", POLICY, "--seeds", "1", "--workers", "1", "--max-update=5"]
    assert main(["compare", str(tiny_data), *tiny_flags, *flags]) == 0
    assert json.loads((tmp_path / "comparison.json").read_bytes())["best_on_valid"] == POLICY


def test_a_reward_is_the_rise_in_the_users_measure(train_command, tmp_path):
    assert main(train_command(tmp_path, "--policy", "exp3", "--reward", REWARD, "--validate-interval-updates", 5)) == 0
    first, second, *_ = rundir.read_log(tmp_path)
    assert second["reward"] == pytest.approx(first["valid_nll"] - second["valid_nll"])
