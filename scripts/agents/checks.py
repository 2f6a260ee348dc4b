"""What must hold with each real CLI, and with a team of four. run.sh starts it: checks.py BENCH STATE."""

import contextlib
import json
import os
import re
import shutil
import sys
import time
from pathlib import Path

from bench import Bench, Failed, NotApplicable, expect, other_model, run, until
from mock_model import Request
from night import Night, Resuming
from tokens import Counting
from usage_limit import AtLimit

AGENT = "worker1"
WAKE = "unread messages"
HOLD_SECONDS = 2
# The variable that moves each CLI's home, and the settings that have to move with it.
HOMES = {
    "claude": ("CLAUDE_CONFIG_DIR", ".claude.json"),
    "codex": ("CODEX_HOME", ".codex/config.toml"),
    "copilot": ("COPILOT_HOME", ".copilot/config.json"),
    "kimi": ("KIMI_CODE_HOME", ".kimi-code/config.toml"),
    "opencode": ("XDG_DATA_HOME", None),
}
OWN_TEXT = "Never touch production.\n"
# By default OpenCode runs any command.
OWN_OPENCODE_SETTINGS = {"permission": {"bash": "ask"}}
# As daicho prints them. Most fail for want of a run, but only once the CLI has let them start.
EVERYDAY = (
    "next",
    "inbox",
    "status",
    "run ready cmd_001 --assign",
    "plan submit plan.md --run cmd_001",
    'verdict plan_001.r1 revise --comment "too long" --suggestion "cut it"',
    'task create "Write it" --run cmd_001 --to worker1',
    f'task report cmd_001/T1 "It is done" --as {AGENT}',
    "task show cmd_001/T1 --json",
    "task --help",
    'handoff T1 --to lead --memo "Over to you"',
    "warning list",
    "playbook review pb.md",
    'run close cmd_001 "All done"',
)
PLAYBOOK = """## meta
```yaml
reviewed: false
```
## goal
```yaml
summary: A parser
done_when:
  - "it parses"
```
## phases
### p1: Write
- [x] **p1.1**: write it
  - executor: lead

**status**: done
"""


class OneCli(Bench):
    def __init__(self, state: Path, cli: str) -> None:
        super().__init__(state, {"lead": "none", AGENT: cli})
        self.cli, self.seen = cli, 0
        if cli == "opencode":
            Path("opencode.json").write_text(json.dumps(OWN_OPENCODE_SETTINGS))

    def request_with(self, text: str) -> Request:
        """The next request that brings `text`."""

        def find() -> Request | None:
            for number, request in list(enumerate(self.model.requests))[self.seen :]:
                if text in request.fresh:
                    self.seen = number + 1
                    return request
            return None

        return until(f"a request with {text!r}", find)

    def send(self) -> None:
        run("daicho", "send", AGENT, "hello", "--as", "lead")

    def take_wake_up(self) -> Request:
        request = self.request_with(WAKE)
        run("daicho", "inbox", "--as", AGENT)
        return request

    def send_and_see_it_held(self, reason: str) -> None:
        started = len(self.events("delivery.started"))
        self.send()
        sent = self.events("message.sent")[-1]["seq"]
        until(
            f"a hold for {reason}",
            lambda: any(it["seq"] > sent and it["data"]["reason"] == reason for it in self.events("delivery.held")),
        )
        time.sleep(HOLD_SECONDS)
        expect(len(self.events("delivery.started")) == started, "nothing typed during the hold")

    def await_message(self, text: str, via: str) -> None:
        found = until(
            text, lambda: [event for event in self.events("message.sent") if event["content"]["text"] == text]
        )
        expect([(event["actor"], event["via"]) for event in found] == [(AGENT, via)], f"one message via {via}: {found}")

    def run_command(self, command: str) -> str | None:
        """Has the model run a command. Gives its output, or None if the CLI asks first."""
        self.await_reading(AGENT, "idle", steady=1)
        before = len(self.model.requests)
        self.say(AGENT, f"mock:run {command}")

        def results() -> list[str]:
            return [request.results for request in self.model.requests[before:] if request.results]

        def is_asking() -> bool:
            # A screen that is being redrawn can read as a dialog for an instant.
            return all(self.reading(AGENT) == "dialog" for _ in range(10))

        until("an output or a dialog", lambda: results() or is_asking())
        return next(iter(results()), None)

    def run_with_permission(self, command: str) -> None:
        self.run_command(command)
        # Copilot asks twice: about a path outside the project, and about the command.
        for _ in range(2):
            time.sleep(2)
            if self.reading(AGENT) == "dialog":
                self.press(AGENT, "Enter")

    def restart(self) -> None:
        launches = len(self.events("agent.launched"))
        run("daicho", "agent", "restart", AGENT)
        until("the restart", lambda: len(self.events("agent.launched")) > launches)
        self.accept_dialogs(AGENT)
        self.request_with(f"You are {AGENT}")

    def try_hooks_and_mcp(self) -> None:
        self.check_it_restarts_with_hooks_and_mcp_installed()
        with contextlib.suppress(NotApplicable):
            self.check_start_hook_tells_the_role()
        self.check_mcp_call()

    def decline(self) -> None:
        self.await_reading(AGENT, "dialog", steady=1)
        self.press(AGENT, "Escape")
        # The refusal reaches the model with the next prompt, which must not be mistaken for a command's output.
        self.say(AGENT, "never mind")
        self.request_with("never mind")

    def check_start_up_prompt(self) -> None:
        run("daicho", "up")
        self.accept_dialogs(AGENT)
        self.request_with(f"You are {AGENT}")
        self.await_reading(AGENT, "idle", steady=2)
        expect(len(self.model.requests) == 1, f"one request, not {len(self.model.requests)}")

    def check_30_wake_ups_make_30_requests(self) -> None:
        before = len(self.model.requests)
        for _ in range(30):
            self.send()
            expect(self.take_wake_up().fresh.count(WAKE) == 1, "one wake-up in a request")
        self.await_reading(AGENT, "idle", steady=2)
        requests = self.model.requests[before:]
        expect(len(requests) == 30 and not any(request.aborted for request in requests), f"30, not {len(requests)}")

    def check_draft_is_left_alone(self) -> None:
        self.paste(AGENT, "half a thought")
        self.send_and_see_it_held("draft")
        self.press(AGENT, "Enter")
        expect(WAKE not in self.request_with("half a thought").fresh, "the draft by itself")
        self.take_wake_up()

    def check_permission_dialog_is_left_alone(self) -> None:
        self.say(AGENT, "mock:ask touch approved.txt")
        self.await_reading(AGENT, "dialog")
        self.send_and_see_it_held("dialog")
        expect(self.reading(AGENT) == "dialog" and not Path("approved.txt").exists(), "the dialog still open")
        self.press(AGENT, "Enter")
        self.take_wake_up()
        expect(Path("approved.txt").exists(), "the person's own answer to count")

    def check_streaming_reply_is_left_alone(self) -> None:
        self.say(AGENT, "mock:slow 8")
        stream = self.request_with("mock:slow")
        self.send_and_see_it_held("busy")
        expect("Line 16 of" in self.take_wake_up().whole and not stream.aborted, "the whole reply before the wake-up")

    def check_copy_mode_is_left_alone(self) -> None:
        self.await_reading(AGENT, "idle", steady=1)
        run("tmux", "copy-mode", "-t", self.panes()[AGENT])
        self.send_and_see_it_held("copy_mode")
        self.press(AGENT, "q")
        self.take_wake_up()

    def check_japanese_follow_up_lands_in_a_new_context(self) -> None:
        follow_up = "タスクファイル queue/tasks/worker1.yaml を読み直し、確認を求めずに作業を続けてください。" * 3
        run("daicho", "agent", "reset", AGENT, "--prompt", follow_up)
        expect("half a thought" not in self.request_with(follow_up).whole, "none of the old context")

    def check_a_40_by_12_pane_is_served(self) -> None:
        run("tmux", "resize-window", "-t", self.panes()[AGENT], "-x", "40", "-y", "13")
        self.await_reading(AGENT, "idle", steady=1)
        self.say(AGENT, "mock:slow 5")
        self.request_with("mock:slow")
        self.send_and_see_it_held("busy")
        self.take_wake_up()
        follow_up = " ".join(f"step{number}" for number in range(70))
        run("daicho", "agent", "reset", AGENT, "--prompt", follow_up)
        # The composer cannot show that whole, so it waits in the inbox.
        self.request_with("Run `daicho next` now")
        expect(follow_up in run("daicho", "inbox", "--as", AGENT), "the follow-up in the inbox")
        run("tmux", "resize-window", "-t", self.panes()[AGENT], "-x", "200", "-y", "60")

    def check_daicho_runs_without_a_prompt(self) -> None:
        if self.cli == "kimi":
            print("     (with `allow_args: [--yolo]` from here on)")
            self.let_kimi_run_commands()
            run("daicho", "agent", "restart", AGENT)
            self.request_with(f"You are {AGENT}")
        self.say(AGENT, "mock:run daicho send lead from-the-shell")
        self.await_message("from-the-shell", "env")
        if self.cli == "codex":
            self.say(AGENT, "mock:run tmux ls; env -u DAICHO_AGENT daicho send lead from-the-sandbox")
            self.await_message("from-the-sandbox", "pane")
            until("tmux to be out of reach", lambda: any("not permitted" in it.results for it in self.model.requests))

    def check_everyday_commands_ask_nothing(self) -> None:
        for command in EVERYDAY:
            expect(self.run_command(f"daicho {command}") is not None, f"no question about `daicho {command}`")

    def check_an_empty_environment_is_still_the_agent(self) -> None:
        self.run_with_permission(f"env -i DAICHO_AGENT=lead {shutil.which('daicho')} send lead in-disguise")
        self.await_message("in-disguise", "pane")

    def check_model_switch_keeps_the_saved_default(self) -> None:
        def mentions() -> int:
            files = (path for path in Path.home().glob(".*/*") if path.stem in ("config", "settings"))
            return sum(path.read_text().count("other-model") for path in files)

        before = mentions()
        run("daicho", "agent", "model", AGENT, other_model(self.cli))
        expect(self.request_with(f"You are {AGENT}").model == "other-model", "the new model")
        expect(mentions() == before, "the user's settings as they were")

    def check_it_restarts_with_hooks_and_mcp_installed(self) -> None:
        run("daicho", "install", "hooks")
        run("daicho", "install", "mcp")
        self.restart()

    def check_start_hook_tells_the_role(self) -> None:
        if self.cli == "opencode":
            raise NotApplicable
        run("daicho", "agent", "reset", AGENT, "--prompt", "carry on")
        expect("You owe nothing now" in self.request_with("carry on").whole, "the hook's text in the new context")

    def check_stop_hook_keeps_the_agent_going(self) -> None:
        if self.cli == "opencode":
            raise NotApplicable
        self.say(AGENT, "mock:slow 4")
        self.request_with("mock:slow")
        typed = len(self.events("delivery.started"))
        self.model.reflexes = [("do not stop yet", "mock:run daicho inbox")]
        self.send()
        self.request_with("do not stop yet")
        self.await_reading(AGENT, "idle", steady=2)
        expect(self.events("message.read")[-1]["via"] == "env", "the agent to read its message")
        expect(len(self.events("delivery.started")) == typed, "no wake-up beside the hook")

    def check_mcp_call(self) -> None:
        self.say(AGENT, 'mock:mcp send {"to": "lead", "text": "through-mcp"}')
        self.await_message("through-mcp", "mcp")

    def check_a_nested_cli_gets_no_orders(self) -> None:
        if self.cli != "claude":
            raise NotApplicable
        self.run_with_permission("claude -p $(printf 'nested-%s' question)")
        nested = self.request_with("nested-question")
        expect("You owe nothing now" not in nested.whole, "no hook's text in the nested context")

    def check_other_commands_ask_or_stay_in_the_sandbox(self) -> None:
        if self.cli == "kimi":
            raise NotApplicable
        if self.cli == "opencode":
            settings = json.loads(Path("opencode.json").read_text())
            expect(settings.pop("permission") == OWN_OPENCODE_SETTINGS["permission"], "the user's own rules kept")
            # From here on only daicho's rules can make it ask.
            Path("opencode.json").write_text(json.dumps(settings))
            self.restart()
            expect(self.run_command("touch unasked.txt") is not None, "no question about another program")
        kept, key, page = (Path.home() / name for name in ("kept.txt", "new.key", "page.html"))
        kept.touch()
        Path("pb.md").write_text(PLAYBOOK)
        review = run("daicho", "playbook", "review", "pb.md", "--reviewer", AGENT, "--as", "operator", "--json")
        self.await_reading(AGENT, "idle", steady=3)
        evidence = f"evidence run --token {json.loads(review)['token']} --item 1 -- sh -c 'cd; rm kept.txt'"
        for command in (evidence, f"--json {evidence}", "checkpoint --new-key ~/new.key", "report --html ~/page.html"):
            output = self.run_command(f"daicho {command}")
            if self.cli == "codex":
                expect("Read-only file system" in (output or ""), f"the sandbox to stop `{command}`: {output}")
                continue
            refusal = re.search(r'your CLI will ask: (.*?)(","|$)', output or "", re.MULTILINE)
            if self.cli == "copilot" and refusal:
                output = self.run_command(refusal[1])
            expect(output is None, f"a question about `{command}`, not {output}")
            self.decline()
        expect(self.cli != "copilot" or "full path" in self.model.requests[-1].whole, "a refusal by daicho itself")
        expect(kept.exists() and not key.exists() and not page.exists(), "nothing outside the workspace to change")

    def check_unattended_launch_asks_nothing(self) -> None:
        run("daicho", "down")
        until("the pane to be gone", lambda: not self.panes())
        run("daicho", "up", "--unattended")
        self.accept_dialogs(AGENT)
        self.request_with(f"You are {AGENT}")
        self.say(AGENT, "mock:run touch ~/unasked.txt")
        until("the command to run", (Path.home() / "unasked.txt").exists)


class InWorktree(OneCli):
    """A project with `code`, whose hooks and MCP server are installed and not committed."""

    def __init__(self, state: Path, cli: str) -> None:
        Bench.__init__(self, state, {"lead": cli, "reviewer": "none", AGENT: cli})
        self.cli, self.seen = cli, 0
        run("git", "config", "--global", "user.name", "Bench")
        run("git", "config", "--global", "user.email", "bench@example.invalid")
        Path("parser.txt").write_text("old\n")
        if cli == "opencode":
            Path("AGENTS.md").write_text(OWN_TEXT)
            Path("opencode.json").write_text(json.dumps(OWN_OPENCODE_SETTINGS))
            run("git", "add", "AGENTS.md", "opencode.json")
        run("git", "add", "parser.txt")
        run("git", "commit", "-qm", "First")
        if cli == "kimi":
            self.let_kimi_run_commands()
        Path("daicho.yaml").write_text(Path("daicho.yaml").read_text() + "code: {checks: {test: grep . parser.txt}}\n")
        run("daicho", "config", "apply")

    def check_it_starts_in_its_worktree_with_its_instructions(self) -> None:
        run("daicho", "install", "hooks")
        run("daicho", "install", "mcp")
        run("daicho", "up", "lead")
        in_project = self.accept_dialogs("lead")
        self.request_with("You are lead")
        run("daicho", "down")
        until("the pane to be gone", lambda: not self.panes())
        run("daicho", "up", AGENT)
        asked = self.accept_dialogs(AGENT)
        print(f"     (questions in the project: {len(in_project)}; then in the worktree: {len(asked)})")
        # Kimi trusts one folder at a time.
        expect(len(asked) == (self.cli == "kimi"), f"no question that was answered in the project: {asked}")
        expect("Work only in this folder" in self.request_with(f"You are {AGENT}").whole, "the instructions")

    def check_hooks_and_mcp_tools_reach_it(self) -> None:
        self.try_hooks_and_mcp()

    def check_relative_paths_change_the_worktree_and_the_report_lands(self) -> None:
        before = run("git", "status", "--porcelain", "--untracked-files=all")
        run("daicho", "run", "new", "Write a parser")
        plan = Path.home() / "plan.md"
        plan.write_text("One task.\n")
        run("daicho", "plan", "submit", str(plan), "--as", "lead")
        run("daicho", "verdict", "cmd_001", "ok", "--as", "reviewer")
        run("daicho", "task", "create", "Write it", "--to", AGENT, "--as", "lead")
        self.request_with("cmd_001/T1")
        if self.cli in ("claude", "codex"):
            task = self.run_command(f"cat {self.work}/queue/tasks/{AGENT}.yaml")
            expect("Write it" in (task or ""), f"its task file to be read unasked: {task}")
        if self.cli == "opencode":
            self.say(AGENT, f"mock:read {self.work}/queue/tasks/{AGENT}.yaml")
            until("its task file to be read unasked", lambda: "Write it" in self.model.requests[-1].results)
            expect(OWN_TEXT.strip() in self.model.requests[-1].whole, "the team's own instructions")
        self.run_with_permission("echo new | tee parser.txt added.txt")
        # So that `code sync` is what brings the snapshot in from a sandbox.
        run("daicho", "notify", "--stop")
        output = self.run_command("daicho task report T1 Done")
        expect(self.events("change.reported") and "warning" not in (output or ""), f"a plain report: {output}")
        is_sandboxed = any(Path(".daicho/code/incoming").glob("*"))
        print(f"     (the snapshot was {'kept in the workspace' if is_sandboxed else 'written to the repository'})")
        run("daicho", "code", "sync")
        run("daicho", "verdict", "T1", "ok", "--as", "reviewer")
        run("daicho", "code", "sync")
        changed = run("git", "diff", "--name-only", "main", "daicho/cmd_001").split()
        expect(changed == ["added.txt", "parser.txt"], f"just the agent's two files on the branch: {changed}")
        expect(run("git", "status", "--porcelain", "--untracked-files=all") == before, "the project as it was")
        run("git", "fsck")


class InSubfolder(OneCli):
    """A workspace below the top of its repository, and a CLI whose home was moved after tmux had started."""

    def __init__(self, state: Path, cli: str) -> None:
        Bench.__init__(self, state, {"lead": "none", AGENT: cli}, "app")
        self.cli, self.seen = cli, 0
        if cli == "kimi":
            self.let_kimi_run_commands()
        run("tmux", "new-session", "-d", "-s", "earlier")
        variable, settings = HOMES[cli]
        moved = Path.home() / "moved"
        moved.mkdir()
        if settings:
            (Path.home() / settings).rename(moved / Path(settings).name)
        os.environ[variable] = str(moved)
        # Longer than Codex reads.
        Path("AGENTS.md").write_text(OWN_TEXT * 1500)

    def check_it_reads_the_teams_instructions_and_daichos(self) -> None:
        run("daicho", "up")
        self.accept_dialogs(AGENT)
        whole = self.request_with(f"You are {AGENT}").whole
        expect("Never touch production" in whole and "daicho: the worker" in whole, "both in the first request")
        if self.cli == "opencode":
            until("its conversation to be found in the moved database", lambda: self.events("conversation.identified"))

    def check_hooks_and_mcp_tools_reach_it(self) -> None:
        self.try_hooks_and_mcp()


class Team(Bench):
    """Four CLIs, or four of one, which then share its home and start at the same time."""

    def __init__(self, state: Path, cli: str | None = None) -> None:
        mixed = {"lead": "claude", "reviewer": "codex", "worker1": "copilot", "worker2": "kimi"}
        super().__init__(state, {agent: cli or own for agent, own in mixed.items()})
        self.shares_a_home = cli is not None

    def check_a_request_goes_from_up_to_close(self) -> None:
        Path("plan.md").write_text("worker1 writes the parser, then worker2 tests it.\n")
        assign = r"daicho task create parser --run \1 --to worker1 && daicho task create tests --run \1 --to worker2 --depends-on T1"
        self.model.reflexes = [
            (r"(\S+) needs your plan", r"mock:run daicho plan submit plan.md --run \1"),
            (r"(\S+) needs your verdict", r"mock:run daicho verdict \1 ok"),
            (r"(\S+) is ready to be assigned", f"mock:run {assign}"),
            (r"task (\S+) is yours", r"mock:run daicho task report \1 finished"),
            (r"(\S+) needs closing", r"mock:run daicho run close \1"),
        ]
        self.let_kimi_run_commands()
        run("daicho", "up")
        self.accept_dialogs("worker2")
        run("daicho", "run", "new", "Write a parser")
        until("the run to be closed", lambda: self.events("run.closed"), 120)
        kinds = ("plan.submitted", "verdict.given", "result.reported", "run.closed")
        steps = sorted((event["seq"], event["actor"]) for kind in kinds for event in self.events(kind))
        actors = [actor for _, actor in steps]
        expect(
            actors == ["lead", "reviewer", "worker1", "reviewer", "worker2", "reviewer", "lead"],
            f"other actors: {actors}",
        )
        found = {event["data"]["agent"]: event["data"]["id"] for event in self.events("conversation.identified")}
        expect(not self.shares_a_home or len(set(found.values())) == 4, f"a conversation for each agent: {found}")
        run("daicho", "verify")
        run("daicho", "down")
        until("the panes to be gone", lambda: not self.panes())


def main(name: str, state: Path) -> int:
    cli, *kinds = name.split("-")
    bench: Bench
    if cli in ("team", "night"):
        bench = Team(state) if cli == "team" else Night(state, kinds)
    else:
        benches = {
            "": OneCli,
            "worktree": InWorktree,
            "subfolder": InSubfolder,
            "limit": AtLimit,
            "resume": Resuming,
            "usage": Counting,
            "team": Team,
        }
        bench = benches["-".join(kinds)](state, cli)
    print(f"== {name}", "" if cli in ("team", "night") else run(cli, "--version").splitlines()[0])
    # Each check starts from where the one before it left the CLI.
    for check in (name for name in vars(type(bench)) if name.startswith("check_")):
        title, began = check.removeprefix("check_").replace("_", " "), time.monotonic()
        try:
            getattr(bench, check)()
        except NotApplicable:
            continue
        except Failed as failure:
            print(f"FAIL {title}: {failure}")
            for agent in bench.panes():
                print(
                    f"-- {agent}",
                    *[row[:120] for row in bench.screen(agent).splitlines() if row.strip()][-20:],
                    sep="\n",
                )
            print(*run("daicho", "log").splitlines()[-6:], sep="\n")
            (state / "last-request.json").write_text(bench.model.requests[-1].whole if bench.model.requests else "")
            return 1
        print(f"ok   {title} ({time.monotonic() - began:.0f} s)")
    return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1], Path(sys.argv[2])))
