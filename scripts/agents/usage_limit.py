"""On a real CLI, nothing is reset at a usage limit, and the work goes on after it. The bench is CLI-limit."""

import time
from pathlib import Path

from bench import Bench, NotApplicable, expect, run, until
from mock_model import Handler, Model

AGENT = "worker1"
LIMIT_SECONDS = 25


def refuse_until(model: Model, end: int, status: int = 429, retry_after: int = 0) -> None:
    """Has the model refuse every request until the Unix time `end`."""

    class Limited(Handler):
        def do_POST(self) -> None:
            if time.time() >= end:
                return super().do_POST()
            self.rfile.read(int(self.headers.get("Content-Length", 0)))
            kind = "rate_limit_error" if "/messages" in self.path else "usage_limit_reached"
            error = {"type": kind, "message": "You have reached your usage limit", "resets_at": end}
            return self.send_json(status, {"type": "error", "error": error})

        def end_headers(self) -> None:
            self.send_header("x-should-retry", "false")
            if retry_after:
                self.send_header("Retry-After", str(retry_after))
            super().end_headers()

    model.RequestHandlerClass = Limited


class AtLimit(Bench):
    def __init__(self, state: Path, cli: str) -> None:
        super().__init__(state, {"lead": "none", AGENT: cli})
        self.cli = cli
        if cli == "kimi":
            self.let_kimi_run_commands()
        eager = "notifier: {remind_after_secs: 3, reminders: 1, reset_stalled: true, limit_retry_secs: 10}\n"
        rules = "rules: {plan-approval: off, result-review: off}\n"
        Path("daicho.yaml").write_text(Path("daicho.yaml").read_text() + eager + rules)
        run("daicho", "config", "apply")
        self.model.reflexes = [(r"task (\S+) is yours", r"mock:run daicho task report \1 finished")]

    def work_through_a_limit(self, word: str, retry_after: int = 0) -> str:
        """Gives the words in which the limit was recorded."""
        self.accept_dialogs(AGENT)
        self.say(AGENT, f"remember {word}")
        until("the word to be heard", lambda: any(word in request.fresh for request in self.model.requests))
        self.await_reading(AGENT, "idle", steady=2)
        kinds = ("limit.reached", "result.reported", "reset.requested")
        limits, reports, resets = (len(self.events(kind)) for kind in kinds)
        # Kimi retries a 429 for minutes, and its subscription's limit is a 403.
        refuse_until(self.model, int(time.time()) + LIMIT_SECONDS, 403 if self.cli == "kimi" else 429, retry_after)
        run("daicho", "task", "create", word[:3], "--to", AGENT, "--as", "lead")
        limit = until("the limit to be recorded", lambda: self.events("limit.reached")[limits:], LIMIT_SECONDS)[0]
        until("status to show it", lambda: "[limited" in run("daicho", "status"))
        print(f"     ({limit['content']['text']!r}, until {limit['data'].get('until')})")
        until("the task to be reported", lambda: self.events("result.reported")[reports:], 150)
        expect(word in self.model.requests[-1].whole, "the context from before the limit")
        expect(len(self.events("reset.requested")) == resets, "no reset")
        expect(not self.events("delivery.abandoned"), "daicho not to give up")
        until("status to show no limit", lambda: "[limited" not in run("daicho", "status"))
        return str(limit["content"]["text"])

    def check_a_limit_on_the_screen_is_waited_out(self) -> None:
        run("daicho", "up")
        # OpenCode retries five times before it shows the error.
        self.work_through_a_limit("quince", retry_after=1 if self.cli == "opencode" else 0)

    def check_a_countdown_to_its_own_retry_is_waited_out(self) -> None:
        if self.cli != "opencode":
            raise NotApplicable
        self.work_through_a_limit("rowan", retry_after=90)
        expect(self.events("limit.reached")[-1]["data"]["until"], "the end of the countdown")

    def check_a_limit_is_waited_out_with_hooks(self) -> None:
        if self.cli == "opencode":
            raise NotApplicable
        run("daicho", "down")
        until("the pane to be gone", lambda: not self.panes())
        run("daicho", "install", "hooks")
        run("daicho", "up")
        words = self.work_through_a_limit("medlar")
        # The screen has a glyph before them.
        expect(words[0].isalnum(), f"the words of the CLI's record: {words}")
