import pytest

from gateway.connect.project import (
    OPTIONS_FILE,
    FolderOptions,
    Project,
    forget_scope,
    project_at,
    project_of,
    project_scope,
    remember_scope,
)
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
    assert project_scope(repository / "web", home) == project_at(repository, home).scope == "work/acme"
    forget_scope("work/acme", home)
    assert project_scope(repository, home) == "projects/acme-site"


def test_the_default_scope_needs_no_home_folder(repository, tmp_path):
    remember_scope(repository, "projects/acme-site", tmp_path / "home")
    assert not (tmp_path / "home").exists()


def test_a_name_without_letters_asks_for_a_scope(tmp_path):
    with pytest.raises(Invalid, match="--scope"):
        project_at(tmp_path / "!!!", tmp_path)


def with_remote(repository, url):
    config = (
        f'[remote "fork"]\r\n\turl = elsewhere\r\n[remote "origin"]\r\n\tfetch = +refs/*\r\n\turl = {url}\r\n'
    )
    (repository / ".git/config").write_text(config)


@pytest.mark.parametrize(
    "url",
    [
        "git@example.com:acme/Heron.git",
        "https://ann:word@example.com/acme/heron",
        "ssh://git@example.com:22/acme/heron.git/",
        "example.com:heron",
        "/srv/heron/.git",
    ],
)
def test_every_clone_is_named_after_its_remote(repository, home, url):
    with_remote(repository, url)
    assert project_of(repository / "web", home) == Project("projects/heron", "projects/acme-site")


def test_a_url_with_no_path_lends_no_password_to_the_scope(repository, home):
    with_remote(repository, "https://ann:word@example.com")
    assert project_of(repository, home) == Project("projects/acme-site")


def test_a_worktree_belongs_to_its_repository(repository, tmp_path, home):
    (private := repository / ".git/worktrees/fix").mkdir(parents=True)
    (private / "commondir").write_text("../..\n")
    (worktree := tmp_path / "fix").mkdir()
    (worktree / ".git").write_text(f"gitdir: {private}\n")
    assert project_scope(worktree, home) == "projects/acme-site"
    with_remote(repository, "git@example.com:acme/heron.git")
    assert project_scope(worktree, home) == "projects/heron"


@pytest.mark.parametrize(("stated", "scope"), [("Basalt", "projects/basalt"), ("health", "projects/health")])
def test_a_repository_can_state_its_name_but_only_as_a_project(repository, home, stated, scope):
    (repository / OPTIONS_FILE).write_text(f'project = "{stated}"', encoding="utf-16")
    assert project_of(repository / "web", home) == Project(scope)


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ('project = "x"', FolderOptions()),
        ("history = false", FolderOptions(history=False)),
        ('History = "off"', FolderOptions(history=False)),
        ("history = no", FolderOptions(history=False)),
        ("histroy = false", FolderOptions(history=False)),
        ("hooks = false", FolderOptions(hooks=False, history=False)),
    ],
)
def test_an_opt_out_covers_the_folders_below_even_if_it_is_mistyped(repository, text, options):
    (repository.parent / OPTIONS_FILE).write_text(text)
    (repository / OPTIONS_FILE).write_text("history = true")
    assert FolderOptions.of(repository / "web") == options
