import pytest

from gateway.connect.apps import APPS
from gateway.connect.locations import Device, project_file, repository_of
from gateway.domain.errors import Invalid

APP_DATA = {"linux": ".config", "darwin": "Library/Application Support", "win32": "AppData/Roaming"}


@pytest.mark.parametrize("platform", APP_DATA)
def test_each_app_has_its_place_on_each_platform(tmp_path, platform):
    device = Device(platform, tmp_path, {})
    assert {name: device.config_file(app).relative_to(tmp_path).as_posix() for name, app in APPS.items()} == {
        "antigravity": ".gemini/config/mcp_config.json",
        "windsurf": ".codeium/windsurf/mcp_config.json",
        "zed": "AppData/Roaming/Zed/settings.json" if platform == "win32" else ".config/zed/settings.json",
        "lm-studio": ".lmstudio/mcp.json",
        "claude-code": ".claude.json",
        "claude-desktop": f"{APP_DATA[platform]}/Claude/claude_desktop_config.json",
        "cursor": ".cursor/mcp.json",
        "vscode": f"{APP_DATA[platform]}/Code/User/mcp.json",
        "gemini": ".gemini/settings.json",
        "codex": ".codex/config.toml",
        "cline": ".cline/data/settings/cline_mcp_settings.json",
        "continue": ".continue/config.yaml",
        "opencode": ".config/opencode/opencode.json",
    }
    assert device.installed() == []


@pytest.mark.parametrize(
    ("platform", "name", "variable"),
    [
        ("win32", "vscode", "APPDATA"),
        ("linux", "vscode", "XDG_CONFIG_HOME"),
        ("darwin", "codex", "CODEX_HOME"),
    ],
)
def test_a_folder_moved_by_a_variable_is_followed(tmp_path, platform, name, variable):
    device = Device(platform, tmp_path / "home", {variable: str(tmp_path / "moved")})
    assert device.config_file(APPS[name]).is_relative_to(tmp_path / "moved")


@pytest.mark.parametrize(
    ("name", "place"),
    [
        ("opencode", ".config/opencode/opencode.jsonc"),
        ("cline",
         "AppData/Roaming/Code/User/globalStorage/saoudrizwan.claude-dev/settings/cline_mcp_settings.json"),
        ("claude-desktop",
         "AppData/Local/Packages/Claude_x/LocalCache/Roaming/Claude/claude_desktop_config.json"),
    ],
)  # fmt: skip
def test_the_file_that_the_installed_version_reads_is_chosen(tmp_path, name, place):
    (tmp_path / place).parent.mkdir(parents=True)
    (tmp_path / place).touch()
    assert Device("win32", tmp_path, {}).config_file(APPS[name]) == tmp_path / place


def test_an_app_is_found_by_its_folder_or_its_program(tmp_path):
    (tmp_path / ".cursor").mkdir()
    (tmp_path / "claude").touch(0o755)
    found = Device("linux", tmp_path, {"PATH": str(tmp_path)}).installed()
    assert [app.name for app in found] == ["claude-code", "cursor"]


def test_an_app_with_no_project_config_says_so(tmp_path):
    with pytest.raises(Invalid, match="Leave out --project"):
        project_file(APPS["claude-desktop"], tmp_path)


def test_a_link_into_a_repository_counts_as_being_in_it(tmp_path):
    (tmp_path / "dotfiles/.git").mkdir(parents=True)
    (tmp_path / "mcp.json").symlink_to("dotfiles/mcp.json")
    assert repository_of(tmp_path / "mcp.json") == tmp_path / "dotfiles"
