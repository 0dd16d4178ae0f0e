import json
import shutil

import numpy as np
import pytest

from agents.baselines.schedules import wang_fraction
from agents.mixture import Mixture
from nmt_curriculum.cli.main import main
from nmt_curriculum.reports.inspection.findings import describe, inspect_run
from nmt_curriculum.reports.inspection.rivals import REPORTED, UNIFORM, WANG
from nmt_curriculum.runs import rundir

EDGES = np.arange(7) * 100
EVERYTHING, PAPER = Mixture.first(600), Mixture.of_bins(EDGES, [8, 0, 0, 0, 2, 0])


def inspected(run, *flags):
    assert main(["inspect", str(run), *map(str, flags)]) == 0
    return json.loads((run / "inspect.json").read_bytes(), parse_constant=pytest.fail)


def test_a_running_run_is_told_in_a_sentence_and_in_figures(scripted_run, capsys):
    run = scripted_run([EVERYTHING] * 2 + [PAPER] * 6, budget=100)
    with (run / rundir.LOG).open("a") as log:
        log.write('{"decision": 8, "upd')
    found = inspected(run)
    assert found["sentence"] == (
        "dqn has so far trained on all data alike up to update 20; and from update 20, on 80% bin0 and 20% bin4."
    )
    assert found["sentence"] in capsys.readouterr().out
    assert (found["finished"], found["updates"], found["budget"]) == (False, 80, 100)
    assert [one["epochs"] for one in found["bins"]] == pytest.approx([30.8, 2, 2, 2, 9.2, 2])
    assert found["beside"][REPORTED]["overlap"] == pytest.approx(0.75 + 0.25 / 3)
    assert found["beside"][UNIFORM]["overlap"] == pytest.approx(0.25 + 0.75 / 3)
    assert found["bins"][2]["score_percentiles"]["50"] == 249.5


def test_the_sentence_keeps_a_short_start_and_names_the_longest_stage(scripted_run):
    run = scripted_run([Mixture.over([500], [600])] + [Mixture.first(100)] * 15 + [PAPER] * 4)
    assert (
        "on bin5 alone up to update 10; longest on bin0 alone; and from update 160, on 80%" in inspect_run(run).sentence
    )


def test_wangs_own_schedule_overlaps_it_fully(scripted_run):
    run = scripted_run([Mixture.first(round(600 * wang_fraction(step / 20))) for step in range(20)])
    assert inspect_run(run).rivals[WANG].overlap == pytest.approx(1)


def test_stages_are_found_under_an_agent_that_keeps_switching(scripted_run):
    early, late = [Mixture.over([0], [100]), Mixture.over([100], [200])], [Mixture.over([400], [500]), EVERYTHING]
    stages = inspect_run(scripted_run(early * 300 + late * 200)).stages
    assert [(stage.start, stage.stop) for stage in stages] == [(0, 6000), (6000, 10000)]
    assert stages[0].shares == pytest.approx([0.5, 0.5, 0, 0, 0, 0])


@pytest.mark.parametrize(
    ("shares", "words"),
    [
        ([0, 1, 0, 0, 0, 0], "b alone"),
        ([0.5, 0.3, 0.2, 0, 0, 0], "50% a, 30% b and 20% c"),
        ([0.02, 0.6, 0.3, 0.04, 0.02, 0.02], "60% b, 30% c and 10% other bins"),
    ],
)
def test_a_mixture_in_words(shares, words):
    assert describe(np.array(shares), list("abcdef"), np.ones(6)) == words


def test_corpus_text_stays_text_and_can_be_left_out(scripted_run, in_browser):
    run = scripted_run([PAPER])
    inspected(run, "--examples", 1)
    cells = in_browser(run / "inspect.html")["cells"]
    assert any(cell.startswith("250 train Satz <script>alert(1)</script><b>&amp;{{7*7}}") for cell in cells)
    inspected(run, "--examples", 0)
    assert all(b"Satz" not in path.read_bytes() for path in run.glob("inspect.*"))


def test_data_that_has_moved_or_changed_is_never_shown_as_the_runs(scripted_run, awkward_data, tmp_path, capsys):
    run, moved = scripted_run([PAPER]), shutil.copytree(awkward_data, tmp_path / "moved")
    rundir.CONFIG_FORMAT.write(run / rundir.CONFIG, {**rundir.read_config(run), "data": str(tmp_path / "gone")})
    found = inspected(run)
    assert "--data" in found["notes"][0] and "examples" not in found["bins"][0]
    assert len(inspected(run, "--data", moved)["bins"][0]["examples"]) == 5
    assert main(["bin", str(moved), "--bins", "3"]) == 0
    assert main(["inspect", str(run), "--data", str(moved)]) == 2
    assert "cut again" in capsys.readouterr().err


def test_a_run_without_decisions_and_a_directory_without_a_run_are_refused(scripted_run, tmp_path, capsys):
    assert main(["inspect", str(scripted_run([]))]) == main(["inspect", str(tmp_path)]) == 2
    errors = capsys.readouterr().err
    assert "no decision yet" in errors and "is not a run" in errors


def test_the_page_of_a_real_agent_shows_its_view(tiny_data, tiny_flags, tmp_path, in_browser):
    run = tmp_path / "run"
    assert main(["train", str(tiny_data), "--save-dir", str(run), "--policy", "dqn", *tiny_flags]) == 0
    found, summary = inspected(run), rundir.read_summary(run)
    assert [one["realised"] for one in found["bins"]] == pytest.approx(summary["bin_shares"])
    assert min(found["validations"]["valid_nll"]) == summary["valid_nll"]
    seen = in_browser(run / "inspect.html")
    assert seen["lead"].startswith(found["sentence"])
    wanted = {
        "Requested mixture",
        "Realised mixture",
        "Q-values",
        "Rewards",
        "Stress on each bin",
        "Sensitivity of the choice",
    }
    assert set(seen["charts"]) >= wanted | {WANG, REPORTED, "Scores", "Target lengths", "Passes over each bin"}
