"""On a real CLI, the tokens booked are those that the scripted model served. The bench is CLI-usage."""

import json
from pathlib import Path

from bench import Bench, NotApplicable, expect, run, until
from mock_model import HOUR_WRITES, Request

AGENT = "worker1"
KINDS = ("input", "output", "cache_read", "cache_write")


class Counting(Bench):
    def __init__(self, state: Path, cli: str) -> None:
        super().__init__(state, {"lead": "none", AGENT: cli})
        self.cli = cli
        if cli == "kimi":
            self.let_kimi_run_commands()
        if cli == "opencode":
            # It takes these out of its count of output.
            self.model.reasoning = 2

    def requests_with(self, text: str) -> list[Request]:
        return [request for request in self.model.requests if text in request.fresh]

    def talk(self, text: str) -> None:
        self.say(AGENT, text)
        until(f"a request with {text!r}", lambda: self.requests_with(text))
        self.await_reading(AGENT, "idle", steady=2)

    def expect_booked(self) -> None:
        """A request for a title is in no record."""
        served = [it for it in self.model.served if not it.is_side_request]
        expected = {kind: sum(getattr(it, kind) for it in served) for kind in KINDS}
        expected["cache_write_1h"] = HOUR_WRITES * len(served) if self.cli == "claude" else 0
        rows = json.loads(run("daicho", "usage", "--json"))
        booked = {kind: rows[0][kind] for kind in expected}
        expect(booked == expected and rows[0]["complete"], f"{expected}, not {rows}")
        print(f"     ({len(served)} replies, and {len(self.model.served) - len(served)} side requests)")

    def check_the_notifier_books_a_turn(self) -> None:
        run("daicho", "up")
        self.accept_dialogs(AGENT)
        self.talk("mock:run daicho next")
        until("a booking", lambda: self.events("usage.booked"))
        self.expect_booked()

    def check_a_subagents_tokens_count(self) -> None:
        self.talk("mock:agent look around")
        until("the subagent's request", lambda: self.requests_with("look around")[1:])
        self.await_reading(AGENT, "idle", steady=3)
        self.expect_booked()

    def check_a_compaction_counts(self) -> None:
        if self.cli != "opencode":
            raise NotApplicable
        before = len(self.model.served)
        self.say(AGENT, "/compact")
        until("the request for a summary", lambda: self.model.served[before:])[0].is_side_request = False
        self.await_reading(AGENT, "idle", steady=3)
        self.expect_booked()

    def check_a_reset_loses_nothing(self) -> None:
        self.talk("not booked before the reset")
        run("daicho", "agent", "reset", AGENT, "--prompt", "carry on")
        until("the new conversation", lambda: self.events("conversation.identified")[1:])
        self.talk("after the reset")
        self.expect_booked()

    def check_a_resume_counts_nothing_twice(self) -> None:
        run("daicho", "down")
        until("the pane to be gone", lambda: not self.panes())
        run("daicho", "up")
        self.accept_dialogs(AGENT)
        self.talk("resumed")
        expect("after the reset" in self.model.requests[-1].whole, "the same conversation")
        self.expect_booked()
