"""A workspace, a private tmux server and a new HOME in which every CLI talks to the scripted model."""

import json
import os
import subprocess
import time
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from mock_model import Json, Model

T = TypeVar("T")
KEY = "dummy-key-for-the-loopback-mock"


class Failed(Exception):
    pass


class NotApplicable(Exception):
    pass


def expect(condition: object, what: str) -> None:
    if not condition:
        raise Failed(f"expected {what}")


def until(what: str, look: Callable[[], T | None], seconds: float = 45) -> T:
    deadline = time.monotonic() + seconds
    while not (found := look()):
        expect(time.monotonic() < deadline, f"{what} within {seconds} s")
        time.sleep(0.05)
    return found


def point_at(url: str, work: Path) -> None:
    os.environ.update(
        ANTHROPIC_BASE_URL=url,
        ANTHROPIC_AUTH_TOKEN=KEY,
        DISABLE_AUTOUPDATER="1",
        DISABLE_TELEMETRY="1",
        CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC="1",
        ENABLE_TOOL_SEARCH="false",
        MOCK_API_KEY=KEY,
        COPILOT_OFFLINE="true",
        COPILOT_AUTO_UPDATE="false",
        COPILOT_MODEL="mock-model",
        COPILOT_PROVIDER_BASE_URL=f"{url}/v1",
        COPILOT_PROVIDER_API_KEY=KEY,
        KIMI_DISABLE_TELEMETRY="1",
        KIMI_CODE_NO_AUTO_UPDATE="1",
        OPENCODE_DISABLE_AUTOUPDATE="1",
        OPENCODE_DISABLE_MODELS_FETCH="1",
    )
    trusted = {str(work): {"hasTrustDialogAccepted": True}}
    kimi_models = "".join(
        f'[models.{name}]\nprovider = "mock"\nmodel = "{name}"\nmax_context_size = 200000\n'
        for name in ("mock-model", "other-model")
    )
    opencode_provider = {
        "npm": "@ai-sdk/openai-compatible",
        "options": {"baseURL": f"{url}/v1", "apiKey": KEY},
        "models": {"mock-model": {}, "other-model": {}},
    }
    files = {
        ".tmux.conf": "set -g default-terminal tmux-256color\n",
        ".claude.json": json.dumps({"hasCompletedOnboarding": True, "projects": trusted}),
        ".copilot/config.json": json.dumps({"trustedFolders": [str(work)]}),
        ".codex/config.toml": (
            'model = "mock-model"\nmodel_provider = "mock"\ncheck_for_update_on_startup = false\n'
            "[features]\ndaemon_updates = false\n[analytics]\nenabled = false\n[feedback]\nenabled = false\n"
            f'[model_providers.mock]\nname = "mock"\nbase_url = "{url}/v1"\nenv_key = "MOCK_API_KEY"\n'
            f'wire_api = "responses"\n[projects."{work}"]\ntrust_level = "trusted"\n'
        ),
        ".kimi-code/config.toml": (
            'default_model = "mock-model"\ntelemetry = false\n'
            f'[providers.mock]\ntype = "openai"\nbase_url = "{url}/v1"\napi_key = "{KEY}"\n{kimi_models}'
        ),
        ".config/opencode/opencode.json": json.dumps(
            {"model": "mock/mock-model", "enabled_providers": ["mock"], "provider": {"mock": opencode_provider}}
        ),
    }
    for name, text in files.items():
        (Path.home() / name).parent.mkdir(parents=True, exist_ok=True)
        (Path.home() / name).write_text(text)


def other_model(cli: str) -> str:
    """The name under which `cli` knows the model that it does not start with."""
    return "mock/other-model" if cli == "opencode" else "other-model"


def run(*words: str, check: bool = True) -> str:
    done = subprocess.run(words, capture_output=True, text=True, timeout=120, check=False, stdin=subprocess.DEVNULL)
    expect(done.returncode == 0 or not check, f"{' '.join(words)} to succeed: {done.stdout}{done.stderr}")
    return done.stdout


class Bench:
    def __init__(self, state: Path, agents: dict[str, str], subfolder: str = "") -> None:
        self.model, self.work = Model(), state / "work"
        run("git", "init", "-q", "-b", "main", str(self.work))
        (self.work / subfolder).mkdir(exist_ok=True)
        os.chdir(self.work / subfolder)
        point_at(self.model.url, self.work)
        roster = "".join(f"  {name}: {{cli: {cli}}}\n" for name, cli in agents.items())
        # In its default mode Claude Code asks the model, not the person, whether a command may run.
        manual = "clis:\n  claude: {launch: claude --permission-mode manual}\n"
        Path("daicho.yaml").write_text(f"preset: team\nagents:\n{roster}{manual}")
        run("daicho", "init")

    def let_kimi_run_commands(self) -> None:
        """Kimi cannot allow just daicho, so its user has to opt in to more."""
        Path("daicho.yaml").write_text(Path("daicho.yaml").read_text() + "  kimi: {allow_args: [--yolo]}\n")
        run("daicho", "config", "apply")

    def events(self, kind: str) -> list[Json]:
        return [json.loads(line) for line in run("daicho", "log", "--json", "--kind", kind).splitlines()]

    def panes(self) -> dict[str, str]:
        lines = run("tmux", "list-panes", "-a", "-F", "#{@agent_id} #{pane_id}", check=False).splitlines()
        return dict(line.split(" ") for line in lines if not line.startswith(" "))

    def screen(self, agent: str) -> str:
        return run("tmux", "capture-pane", "-p", "-t", self.panes()[agent])

    def reading(self, agent: str) -> str:
        listed = json.loads(run("daicho", "pane", "list", "--json"))
        return next(str(entry["state"]) for entry in listed if entry["agent"] == agent)

    def await_reading(self, agent: str, reading: str, steady: float = 0.0) -> None:
        def holds() -> bool:
            end = time.monotonic() + steady
            while self.reading(agent) == reading:
                if time.monotonic() >= end:
                    return True
                time.sleep(0.1)
            return False

        until(f"{agent} to be {reading}", holds)

    def press(self, agent: str, *keys: str) -> None:
        for key in keys:
            run("tmux", "send-keys", "-t", self.panes()[agent], key)
            time.sleep(0.3)

    def paste(self, agent: str, text: str) -> None:
        run(
            "tmux",
            "set-buffer",
            "-b",
            "person",
            text,
            ";",
            "paste-buffer",
            "-p",
            "-b",
            "person",
            "-t",
            self.panes()[agent],
        )
        self.await_reading(agent, "draft")

    def say(self, agent: str, text: str) -> None:
        """Types a prompt as a person would."""
        self.await_reading(agent, "idle", steady=1)
        self.paste(agent, text)
        self.press(agent, "Enter")

    def accept_dialogs(self, agent: str) -> list[str]:
        """Answers the questions of a start-up, as the person who was told of them would. Gives their screens."""
        asked: list[str] = []
        for _ in range(5):
            until(f"{agent} to start", lambda: self.reading(agent) in ("dialog", "idle"))
            time.sleep(2)
            if self.reading(agent) != "dialog":
                break
            screen = self.screen(agent)
            asked.append(screen)
            moves = {"Trust all and continue": ["Down"], "Use this MCP server": ["Up", "Up"], "Yes, I accept": ["Down"]}
            self.press(agent, *(key for text, keys in moves.items() if text in screen for key in keys), "Enter")
        return asked
