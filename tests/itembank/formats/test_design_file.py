import pytest

from cat.errors import InputError
from itembank.formats.design_file import read_design


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_design_is_read_however_it_was_saved(tmp_path, encoding):
    (path := tmp_path / "d.toml").write_bytes("see = 0.25\r\nmax_items = 7".encode(encoding))
    design = read_design(path)
    assert (design.see, design.max_items) == (0.25, 7)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("see = 0,3", "not valid TOML.*line 1"),
        ("max_item = 3", "max_items"),
        ("self = 3", "self"),
        pytest.param("see = " + "[" * 5000, "not valid TOML", id="nested"),
    ],
)
def test_errors_name_the_file(tmp_path, text, message):
    (path := tmp_path / "d.toml").write_text(text)
    with pytest.raises(InputError, match=rf"d\.toml: .*{message}"):
        read_design(path)
