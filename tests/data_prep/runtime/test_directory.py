import pytest

from data_prep.errors import InputError
from data_prep.runtime.directory import resumable


def enter(*arguments, **flags):
    with resumable(*arguments, **flags):
        pass


def test_other_settings_are_refused_with_both_values_once_work_has_started(tmp_path):
    enter(tmp_path, {"model": {"width": 4}})
    for started in (False, True):
        enter(tmp_path, {"seeds": (1, 2), "model": {"width": 8}, "data": tmp_path}, started=started)
    with pytest.raises(InputError, match=r"settings: model\.width was 8 and is now 16\. "):
        enter(tmp_path, {"seeds": [1, 2], "model": {"width": 16}, "data": tmp_path})


@pytest.mark.parametrize("name", ["settings.json", "report.html"])
@pytest.mark.parametrize("text", ['{"theme": "dark"}', "[]", "plain"])
def test_someone_elses_files_are_left_as_they_are(tmp_path, name, text):
    (tmp_path / name).write_text(text)
    with pytest.raises(InputError, match=name):
        enter(tmp_path, {"seed": 1}, ["report.html"], started=False)
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {name: text}


def test_a_second_command_is_kept_out(tmp_path):
    with resumable(tmp_path, {}), pytest.raises(InputError, match="in use"):
        enter(tmp_path, {})
