"""What outlives a mishap on the real CLIs: one agent's conversation (CLI-resume), and a team's run (night)."""

import json
import os
import signal
import time
from pathlib import Path

from bench import Bench, expect, other_model, run, until
from mock_model import Request
from usage_limit import refuse_until

AGENT = "worker1"
LIMIT_SECONDS = 20


def turn_code_on(settings: str = "") -> None:
    run("git", "config", "--global", "user.name", "Bench")
    run("git", "config", "--global", "user.email", "bench@example.invalid")
    Path("parser.txt").write_text("old\n")
    run("git", "add", "parser.txt")
    run("git", "commit", "-qm", "First")
    code = "code: {checks: {test: grep . parser.txt}}\n"
    Path("daicho.yaml").write_text(Path("daicho.yaml").read_text() + code + settings)
    run("daicho", "config", "apply")


class Resuming(Bench):
    """A worker in its worktree, without hooks. A session beside it keeps the tmux server running."""

    def __init__(self, state: Path, cli: str) -> None:
        super().__init__(state, {"lead": "none", "reviewer": "none", AGENT: cli})
        self.cli, self.seen = cli, 0
        turn_code_on()
        run("tmux", "new-session", "-d", "-s", "other", "cat")

    def request_with(self, text: str) -> Request:
        request = until(text, lambda: next((it for it in self.model.requests[self.seen :] if text in it.fresh), None))
        self.await_reading(AGENT, "idle", steady=1)
        self.seen = len(self.model.requests)
        return request

    def greeting(self) -> Request:
        return self.request_with(f"You are {AGENT}")

    def kill_pane(self) -> None:
        run("tmux", "kill-pane", "-t", self.panes()[AGENT])

    def check_up_resumes_a_killed_panes_conversation(self) -> None:
        run("daicho", "up")
        self.accept_dialogs(AGENT)
        self.greeting()
        self.say(AGENT, "remember quince")
        self.request_with("quince")
        self.kill_pane()
        run("daicho", "up")
        expect("quince" in self.greeting().whole, "the word from before the pane was killed")

    def check_a_model_switch_keeps_the_conversation_that_a_reset_began(self) -> None:
        run("daicho", "agent", "reset", AGENT, "--prompt", "remember medlar")
        self.request_with("medlar")
        if self.cli == "opencode":
            print("     (a restart, as it cannot change a conversation's model)")
            run("daicho", "agent", "restart", AGENT)
            request = self.greeting()
            expect("medlar" in request.whole and "quince" not in request.whole, "only the context since the reset")
        run("daicho", "agent", "model", AGENT, other_model(self.cli))
        request = self.greeting()
        if self.cli == "opencode":
            expect("could not resume" in run("daicho", "inbox", "--as", "operator"), "the operator to be told")
            self.say(AGENT, "remember medlar")
            request = self.request_with("medlar")
        expect("medlar" in request.whole and "quince" not in request.whole, "only the context since the reset")
        expect(request.model == "other-model", f"the new model, not {request.model}")

    def check_a_suspended_cli_is_continued(self) -> None:
        self.press(AGENT, "C-z")
        run("daicho", "send", AGENT, "hello", "--as", "lead")
        self.request_with("unread messages")

    def check_a_crash_with_work_in_hand_is_followed_by_a_relaunch(self) -> None:
        os.killpg(int(run("tmux", "display", "-p", "-t", self.panes()[AGENT], "#{pane_pid}")), signal.SIGKILL)
        expect("medlar" in self.greeting().whole, "the word from before the crash")

    def check_up_fresh_starts_anew(self) -> None:
        run("daicho", "down")
        run("daicho", "up", "--fresh")
        expect("medlar" not in self.greeting().whole, "none of the old context")


class Night(Bench):
    """`night` has every mishap, and a name such as `night-pane-limit` only those that it lists."""

    def __init__(self, state: Path, mishaps: list[str]) -> None:
        super().__init__(state, {"lead": "claude", "reviewer": "codex", AGENT: "copilot", "worker2": "kimi"})
        known = ["limit", "pane", "notifier"]
        expect(set(mishaps) <= set(known), f"mishaps among {known}")
        self.mishaps = mishaps or known
        turn_code_on("notifier: {limit_retry_secs: 10}\n" if "limit" in self.mishaps else "")

    def kill_notifier(self) -> None:
        holder = json.loads(run("daicho", "notify", "--detach", "--json"))["pid"]
        os.kill(holder, signal.SIGKILL)

    def check_a_run_finishes_with_no_human_step(self) -> None:
        Path("plan.md").write_text("worker1 writes the parser, then worker2 tests it.\n")
        create = r"daicho task create parser --run \1 --to worker1 && daicho task create tests --run \1 --to worker2"
        work = (r"task (\S+/(\w+)) is yours", r"mock:run echo new | tee \2.txt && daicho task report \1 finished")
        others = [
            (r"(\S+) needs your plan", r"mock:run daicho plan submit plan.md --run \1"),
            (r"(\S+) needs your verdict", r"mock:run daicho verdict \1 ok"),
            (r"(\S+) is ready to be assigned", f"mock:run {create} --depends-on T1"),
            (r"(\S+) needs closing", r"mock:run daicho run close \1"),
        ]
        self.model.reflexes = [*others, (work[0], "mock:slow 60") if "pane" in self.mishaps else work]
        run("daicho", "up", "--unattended")
        for agent in ("lead", "worker2"):
            self.accept_dialogs(agent)
        self.say(AGENT, "remember quince")
        until("the word to be heard", lambda: any("quince" in it.fresh for it in self.model.requests))
        if "limit" in self.mishaps:
            refuse_until(self.model, int(time.time()) + LIMIT_SECONDS)
        run("daicho", "run", "new", "Write a parser")
        until("the task to begin", lambda: any("T1 is yours" in it.fresh for it in self.model.requests), 180)
        if "pane" in self.mishaps:
            self.await_reading(AGENT, "busy", steady=1)
            self.model.reflexes = [*others, work]
            run("tmux", "kill-pane", "-t", self.panes()[AGENT])
        if "notifier" in self.mishaps:
            self.kill_notifier()
        # Watching the model, not the journal, as any daicho command might replace the notifier.
        until("the lead to close", lambda: any("needs closing" in it.fresh for it in self.model.requests), 240)
        until("the run to be closed", lambda: self.events("run.closed"))
        last = [it for it in self.model.requests if "T1 is yours" in it.fresh][-1]
        expect("quince" in last.whole, "the worker's context from before the mishaps")
        expect("limit" not in self.mishaps or self.events("limit.reached"), "the limit to be recorded")
        expect(not self.events("reset.requested,delivery.abandoned"), "no reset, and daicho not to give up")
        landed = run("git", "diff", "--name-only", "main", "daicho/cmd_001").split()
        expect(landed == ["T1.txt", "T2.txt"], f"both tasks' files on the branch: {landed}")
        run("daicho", "verify")
