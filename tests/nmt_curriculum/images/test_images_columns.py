import lzma

import numpy as np
import pytest

from data_prep.errors import InputError
from nmt_curriculum.images.options import DataOptions, ScoreOptions
from nmt_curriculum.images.scoring import read_scores
from nmt_curriculum.images.task import load_task

ALL, BACKWARDS = range(60), range(59, -1, -1)


def name(index):
    return f"{('ant', 'bee', 'cat')[index // 20]}/p{index:02}.png"


def scores_from(task, path, lines, higher_is="harder", column=None):
    path.write_bytes("\n".join(lines).encode())
    return read_scores(task, ScoreOptions(path, column, higher_is))


@pytest.mark.parametrize(
    "lines",
    [
        [f"{i}.5" for i in ALL],
        ["\ufeffloss\r", *(f" {i}.5 \r" for i in ALL), "\r", ""],
        ["score", *(f"{i},5" for i in ALL)],
        ["sep=;", "My scores;;", "", '"index";"score";', *(f"{i};{i},5;" for i in BACKWARDS)],
        ["\r".join(["index,score", *(f"{i},{i}.5" for i in ALL)])],
        ["Index;Score", *(f"{i};{i}.5" for i in BACKWARDS), ";"],
        ["index,label,class,cscore", *(f"{i},0,ant,{i}.5" for i in BACKWARDS)],
        ["path\tloss", *(f"C:\\data\\{name(i).replace('/', chr(92))}\t{i}.5" for i in BACKWARDS)],
        [",file,score", *(f'{i},"p{i:02}.png",{i}.5' for i in BACKWARDS)],
    ],
)
def test_score_files_as_people_write_them(tmp_path, task, lines):
    assert np.array_equal(scores_from(task, tmp_path / "s.csv", lines), task.positions + 0.5)


def test_a_compressed_file_in_which_higher_is_easier(tmp_path, task):
    (tmp_path / "s.xz").write_bytes(lzma.compress("\n".join(map(str, ALL)).encode()))
    assert np.array_equal(read_scores(task, ScoreOptions(tmp_path / "s.xz", None, "easier")), -task.positions)


def test_an_index_is_the_files_number_where_files_are_numbered(tmp_path, write_files, class_files):
    files = {f"{path[:3]}/{59 - index:03}.png": content for index, (path, content) in enumerate(class_files.items())}
    task = load_task(DataOptions(str(write_files(files)), image_size=8))
    scores = scores_from(task, tmp_path / "s.csv", ["index,score", *(f"{i},{i}" for i in ALL)])
    assert scores.tolist() == [int(path[4:7]) for path in task.train.names]


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        ([str(i) for i in range(59)], "s.csv has 59 scores, but the train split has 60 images"),
        ([str(i) for i in range(61)], "s.csv has 61 scores, but the train split has 60 images"),
        ([], "s.csv has 0 scores"),
        (["index,score", *(f"{i},{i}" for i in range(30))], "has 30 scores, .* lack one, such as bee/"),
        (["index,score", *(f"{i + 1},{i}" for i in ALL)], "line 61: the index '60' fits no single training image"),
        (["index,score", "3,1", "3,2"], "line 3: the index '3' is also on line 2"),
        (["a,b", "1,2"], "columns a, b. Name one of them with --score-column"),
        ([f"{i},5" for i in ALL], "line 1: expected a header"),
        (["index,score", "0,1,5"], "line 2: expected 2 fields"),
        (["nan"] * 60, r"line \d: 'nan' is not a score"),
        (["score", *["0.5", "1,250"] * 30], "has a comma, and other scores a point"),
        (["1"] * 60, "orders nothing"),
    ],
)
def test_bad_score_files_are_named(tmp_path, task, lines, message):
    with pytest.raises(InputError, match=message):
        scores_from(task, tmp_path / "s.csv", lines)


def test_the_direction_of_a_score_file_has_no_default(tmp_path, task):
    with pytest.raises(InputError, match="--higher-is"):
        scores_from(task, tmp_path / "s.csv", list(map(str, ALL)), higher_is=None)


@pytest.mark.parametrize(
    ("lines", "column"),
    [
        ([("ant", "bee", "cat")[i % 3] for i in ALL], None),
        (["index,clean,worse", *(f"{i},{i // 20},{i % 3}" for i in BACKWARDS)], "worse"),
    ],
)
def test_a_label_file_replaces_only_the_training_labels(tmp_path, folder, task, lines, column):
    (tmp_path / "l.csv").write_text("\n".join(lines))
    relabelled = load_task(DataOptions(str(folder), image_size=8, labels=tmp_path / "l.csv", label_column=column))
    assert np.array_equal(relabelled.train.labels, task.positions % 3)
    assert np.array_equal(relabelled.valid.labels, task.valid.labels)


def test_an_unknown_label_is_named(tmp_path, folder):
    (tmp_path / "l.txt").write_text("3\n" * 60)
    with pytest.raises(InputError, match=r"l.txt, line \d: '3' is not one of the 3 classes"):
        load_task(DataOptions(str(folder), image_size=8, labels=tmp_path / "l.txt"))


def test_accents_match_however_the_file_system_stores_them(tmp_path, write_files, class_files):
    data = write_files({path.replace("ant", "cafe\u0301"): content for path, content in class_files.items()})
    rows = (f"{name(i).replace('ant', 'café')},café" for i in ALL)
    (tmp_path / "l.csv").write_text("\n".join(["image,label", *rows]), encoding="utf-8")
    task = load_task(DataOptions(str(data), image_size=8, labels=tmp_path / "l.csv"))
    assert {task.images.classes[label] for label in task.train.labels} == {"cafe\u0301"}
