import pytest

from datapipe_assets.errors import DatapipeError
from datapipe_assets.text.lists import read_list


def test_marks_line_ends_blanks_and_comments_do_not_matter(tmp_path):
    path = tmp_path / "list.txt"
    path.write_bytes("\ufeffOne\r\n\r\n# a note\r  二 \n".encode())
    assert read_list(path) == ["One", "二"]


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "gbk"])
def test_another_encoding_is_refused_by_name(tmp_path, encoding):
    path = tmp_path / "list.txt"
    path.write_text("one 中", encoding=encoding)
    with pytest.raises(DatapipeError, match=r"list\.txt is not UTF-8"):
        read_list(path)


def test_a_missing_list_is_named(tmp_path):
    with pytest.raises(DatapipeError, match=r"absent\.txt"):
        read_list(tmp_path / "absent.txt")
