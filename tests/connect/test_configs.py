import pytest

from gateway.connect.configs import ConfigFile
from gateway.domain.errors import Invalid, Unavailable


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
@pytest.mark.parametrize("mark", ["", "\ufeff"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"])
def test_a_file_keeps_its_encoding_and_line_ends(tmp_path, encoding, mark, line_end):
    path = tmp_path / "config"
    path.write_bytes(f"{mark}é{line_end}".encode(encoding))
    file = ConfigFile(path)
    file.write(file.text + "ü\n")
    assert path.read_bytes() == f"{mark}é{line_end}ü{line_end}".encode(encoding)


def test_no_backup_replaces_an_earlier_one_and_only_the_owner_reads_any(tmp_path):
    path = tmp_path / "new/config"
    backups = [ConfigFile(path).write(text) for text in ("one", "two", "three")]
    assert [backup and backup.read_text() for backup in backups] == [None, "one", "two"]
    assert [file.stat().st_mode & 0o777 for file in path.parent.iterdir()] == [0o600] * 3


def test_a_link_stays_a_link(tmp_path):
    (tmp_path / "dotfile").write_text("old")
    (tmp_path / "config").symlink_to("dotfile")
    ConfigFile(tmp_path / "config").write("new")
    assert (tmp_path / "config").is_symlink()
    assert (tmp_path / "dotfile").read_text() == "new"


def test_what_the_app_wrote_meanwhile_is_not_lost(tmp_path):
    file = ConfigFile(tmp_path / "config")
    file.path.write_text("the app's")
    with pytest.raises(Unavailable, match="changed while"):
        file.write("ours")
    assert file.path.read_text() == "the app's"


def test_a_folder_is_not_a_config_file(tmp_path):
    with pytest.raises(Invalid, match="not a config file"):
        ConfigFile(tmp_path)
