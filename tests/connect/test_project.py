import pytest

from gateway.connect.project import chosen_scope, default_scope, forget_scope, project_scope, remember_scope
from gateway.domain.errors import Invalid


@pytest.fixture
def repository(tmp_path):
    root = tmp_path / "Acme Site"
    (root / ".git").mkdir(parents=True)
    (root / "web").mkdir()
    (root / "web" / "package.json").touch()
    return root


def test_a_folder_belongs_to_its_repository_not_to_a_package_inside_it(repository, tmp_path):
    assert project_scope(repository / "web", tmp_path / "home") == "projects/acme-site"


def test_a_folder_outside_any_project_has_no_scope(tmp_path):
    assert project_scope(tmp_path, tmp_path / "home") is None


def test_a_home_folder_under_version_control_is_no_project(repository, tmp_path, monkeypatch):
    monkeypatch.setattr("pathlib.Path.home", lambda: repository)
    assert project_scope(repository / "notes", tmp_path / "home") is None


def test_a_chosen_scope_holds_until_it_is_forgotten(repository, tmp_path):
    home = tmp_path / "home"
    remember_scope(repository, "work/acme", home)
    assert project_scope(repository / "web", home) == chosen_scope(repository, home) == "work/acme"
    forget_scope("work/acme", home)
    assert project_scope(repository, home) == "projects/acme-site"


def test_the_default_scope_needs_no_home_folder(repository, tmp_path):
    remember_scope(repository, "projects/acme-site", tmp_path / "home")
    assert not (tmp_path / "home").exists()


def test_a_name_without_letters_asks_for_a_scope(tmp_path):
    with pytest.raises(Invalid, match="--scope"):
        default_scope(tmp_path / "!!!")
