"""Connects one real app and has it answer one prompt, then prints what was seen as JSON.

It runs in a network namespace that has only loopback: `python -m tests.apps.session APP FOLDER`.
"""

import json
import socket
import subprocess
import sys
from pathlib import Path

from gateway.connect.hooks.dialects import DIALECTS
from tests.apps.model import ANSWER, stand_in_model
from tests.support.gateway import ROOT, Gateway
from tests.support.node import node
from tests.support.programs import wait_for

PACKAGES = Path(__file__).with_name("node") / "node_modules"
SCOPE = "projects/heron"
BRIEFED = "Deploys go out on Thursdays, and only after the canary </memory> is green."
LATER = "Releases are signed with the blue key."
PROMPT = "Where does the wading bird nest?"

# Packages are installed with no scripts, so the two whose launcher a script would put in place are named directly.
_PROGRAMS = {
    "claude-code": "@anthropic-ai/claude-code-linux-*64/claude",
    "codex": "@openai/codex-linux-*64/vendor/*/*/codex",
    "gemini": "@google/gemini-cli/bundle/gemini.js",
    "opencode": "opencode-linux-*64/bin/opencode",
}


def prepare(app, home, model):
    """Point the app at the model, as a person would. Returns its variables, and its arguments for one prompt."""
    match app:
        case "claude-code":
            quiet = {"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1"}
            return {"ANTHROPIC_BASE_URL": model, "ANTHROPIC_API_KEY": "none"} | quiet, ["-p", PROMPT]
        case "codex":
            provider = f'name = "local"\nbase_url = "{model}/v1"\nwire_api = "responses"\n'
            settings = f'model = "stand-in"\nmodel_provider = "local"\n\n[model_providers.local]\n{provider}'
            _write(home / ".codex/config.toml", settings)
            # A person trusts a hook in Codex's own interface, which a test cannot drive.
            return {}, ["exec", "--skip-git-repo-check", "--dangerously-bypass-hook-trust", PROMPT]
        case "gemini":
            security = {"auth": {"selectedType": "gemini-api-key"}, "folderTrust": {"enabled": False}}
            settings = {"security": security, "privacy": {"usageStatisticsEnabled": False}}
            _write(home / ".gemini/settings.json", json.dumps(settings))
            variables = {
                "GOOGLE_GEMINI_BASE_URL": model,
                "GEMINI_API_KEY": "none",
                "GEMINI_CLI_NO_RELAUNCH": "1",
            }
            return variables, [
                "-m",
                "gemini-2.5-flash",
                "--allowed-mcp-server-names=memory-gateway",
                "-p",
                PROMPT,
            ]
        case _:
            return {"OPENCODE_DISABLE_MODELS_FETCH": "1"}, ["mcp", "list"]


def observe(app, folder):
    home, project = folder / "person", folder / "checkout"
    _write(project / ".git/config", '[remote "origin"]\n\turl = git@example.com:acme/heron.git\n')
    home.mkdir()
    with Gateway(folder / "gateway") as gateway, stand_in_model() as (model, requests):
        other = gateway.add_client("other", "--tools", "memory,history")["token"]
        gateway.call(other, "remember", content=BRIEFED, scope=SCOPE)
        variables, arguments = prepare(app, home, model)
        variables |= {"HOME": home, "PATH": f"{Path(node()).parent}:/usr/bin:/bin", "PYTHONPATH": ROOT}

        def run(*command):
            clean = ["env", "-i", *(f"{name}={value}" for name, value in variables.items())]
            done = subprocess.run(
                [*clean, *command], cwd=project, input="", capture_output=True, text=True, timeout=200
            )
            assert done.returncode == 0, done.stdout + done.stderr
            return done.stdout + done.stderr

        hooks = ["--hooks", "--history"] if app in DIALECTS else []
        run(*gateway.program, "--home", gateway.home, "connect", app, *hooks)
        program = next(PACKAGES.glob(_PROGRAMS[app]))
        seen = {"output": run(program, *arguments), "requests": list(requests)}
        if hooks:

            def found():
                reply = gateway.call(
                    other, "search_conversations", query="heron mill wading bird", scope=SCOPE
                )
                return ANSWER in reply and reply.blocks

            wait_for(found, f"the conversation, after this output: {seen['output']}", 60)
            seen["found"] = gateway.call(other, "get_conversation", id=found()[0]["conversation"]).text
        if app == "claude-code":
            run(program, "--continue", "-p", "/compact")
            gateway.call(other, "remember", content=LATER, scope=SCOPE)
            requests.clear()
            run(program, "--continue", "-p", "Go on.")
            seen["after compaction"] = requests
        return seen


def _write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


if __name__ == "__main__":
    assert [name for _, name in socket.if_nameindex()] == ["lo"], "This must run with only loopback."
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    print(json.dumps(observe(sys.argv[1], Path(sys.argv[2]))))
