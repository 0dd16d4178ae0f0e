import pytest

from data_prep.errors import InputError
from data_prep.runtime.outputs import check_directory, write_output


def test_only_a_file_that_is_still_ours_is_replaced(tmp_path):
    path = tmp_path / "out.txt"
    write_output(path, "first")
    write_output(path, "second")
    assert path.read_text() == "second"
    path.write_text("edited by the user")
    with pytest.raises(InputError, match="would be overwritten"):
        write_output(path, "third")
    assert path.read_text() == "edited by the user"


def test_a_directory_is_refused_for_the_names_that_a_result_would_write(tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    check_directory(tmp_path, ["config.json", "*.pt"])
    (tmp_path / "model.pt").write_text("mine")
    with pytest.raises(InputError, match=r"model\.pt"):
        check_directory(tmp_path, ["config.json", "*.pt"])
