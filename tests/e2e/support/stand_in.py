"""A stand-in for an agent CLI. It draws a composer as Claude Code does, and logs every byte that it gets.

Usage: stand_in.py FOLDER [--model M] [-- PROMPT]. As agent NAME it appends JSON lines to FOLDER/NAME.log, and shows
whatever FOLDER/NAME.json says:

    mode       idle, busy, dialog or strange
    history    a line of old output
    suggest    dim text in the empty composer
    footer     what stands before the busy marker
    swallow    how many Enters to ignore
    on_paste   the mode to go into when a paste arrives
    deaf       whether to drop pastes
    records    whether to keep records of its conversations, as Claude Code does
    lose       how many characters to drop from the start of the next paste
    visible    how many rows of the composer to show
    run        a shell command for each submitted prompt

With STAND_IN_CLI=codex it has the prompt and the visible cursor of Codex.
"""

import codecs
import json
import os
import select
import signal
import subprocess
import sys
import termios
import time
import tty
import unicodedata
import uuid
from pathlib import Path
from typing import Any

PASTE_START, PASTE_END = "\x1b[200~", "\x1b[201~"
IS_CODEX = os.environ.get("STAND_IN_CLI") == "codex"
PROMPT = "\u203a " if IS_CODEX else "❯\xa0"


def wrap(text: str, width: int) -> list[str]:
    rows, used = [""], 0
    for letter in text:
        size = 2 if unicodedata.east_asian_width(letter) in "WF" else 1
        if used + size > width:
            rows, used = [*rows, ""], 0
        rows[-1] += letter
        used += size
    return rows


class StandIn:
    def __init__(self, folder: Path) -> None:
        name = os.environ["DAICHO_AGENT"]
        self.orders_path, self.log_path = folder / f"{name}.json", folder / f"{name}.log"
        self.orders_text = ""
        self.orders: dict[str, Any] = {}
        self.composer = self.pending = self.shown = ""
        self.record: Path | None = None

    def log(self, **entry: object) -> None:
        with self.log_path.open("a", encoding="utf-8") as log:
            log.write(json.dumps({"time": time.time(), **entry}) + "\n")

    def take_orders(self) -> bool:
        text = self.orders_path.read_text(encoding="utf-8") if self.orders_path.exists() else "{}"
        if text == self.orders_text:
            return False
        self.orders_text, self.orders = text, json.loads(text)
        return True

    def draw(self) -> None:
        width = os.get_terminal_size().columns
        mode = self.orders.get("mode", "idle")
        rows, cursor = [*self.orders.get("history", "").split("\n"), "", "", ""], 0
        if mode == "dialog":
            rows += ["Do you want to proceed?", " ❯ 1. Yes", "   2. No", " esc to cancel"]
            cursor = 5
        elif mode == "strange":
            rows += ["A screen that no profile knows"]
        else:
            first, *more = wrap(self.composer, width - 3)[-self.orders.get("visible", 0) :]
            first = first or f"\x1b[2m{self.orders.get('suggest', '')}\x1b[0m"
            footer = f"  {self.orders.get('footer', '⏸ manual mode on')}" + " · esc to interrupt" * (mode == "busy")
            footer = footer if len(footer) <= width else footer[: width - 1] + "…"
            rows += ["─" * width, PROMPT + first, *(f"  {row}" for row in more), "─" * width, footer]
            cursor = len(rows) - 3
        screen = "\x1b[H\x1b[J" + "\r\n".join(rows) + f"\x1b[{cursor + 1};3H"
        if screen != self.shown:
            self.shown = screen
            os.write(1, screen.encode())

    def open_conversation(self, arguments: list[str]) -> None:
        if not self.orders.get("records"):
            return
        options, home = dict(zip(arguments, arguments[1:], strict=False)), Path.home() / ".claude"
        name = options.get("--resume") or options.get("--session-id") or str(uuid.uuid4())
        self.record, process = home / f"projects/work/{name}.jsonl", home / f"sessions/{os.getpid()}.json"
        if "--resume" in options and not self.record.exists():
            sys.exit("No conversation found")
        for path in (self.record, process):
            path.parent.mkdir(parents=True, exist_ok=True)
        process.write_text(json.dumps({"sessionId": name}))
        self.log(conversation=name)

    def suspend(self) -> None:
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGCONT])
        os.write(1, b"\x1b[H\x1b[JSuspended")
        self.log(suspended=True)
        signal.sigwait([signal.SIGCONT])
        self.shown = ""

    def submit(self, line: str) -> None:
        if line == "/clear":
            self.open_conversation([])
        elif self.record:
            with self.record.open("a", encoding="utf-8") as record:
                record.write(json.dumps({"cwd": os.getcwd(), "text": line}, ensure_ascii=False) + "\n")
        self.log(submit=line)
        self.composer = ""
        if line == "/exit":
            sys.exit(0)
        self.draw()
        if "run" in self.orders and not line.startswith("/"):
            subprocess.run(self.orders["run"], shell=True, check=False, capture_output=True)

    def press(self, key: str) -> None:
        if self.orders.get("mode") == "dialog":
            self.log(answered=key)
        elif key == "\r" and self.orders.get("swallow"):
            self.orders["swallow"] -= 1
        elif key == "\r" and self.composer:
            self.submit(self.composer)
        elif key == "\x1a":
            self.suspend()
        elif key == "\x7f":
            self.composer = self.composer[:-1]
        elif key.isprintable():
            self.composer += key

    def receive(self, text: str) -> None:
        self.log(bytes=text)
        self.pending += text
        while self.pending and not PASTE_START.startswith(self.pending):
            if not self.pending.startswith(PASTE_START):
                key, self.pending = self.pending[0], self.pending[1:]
                self.press(key)
            elif PASTE_END in self.pending:
                pasted, self.pending = self.pending.removeprefix(PASTE_START).split(PASTE_END, 1)
                self.composer += "" if self.orders.get("deaf") else pasted[self.orders.pop("lose", 0) :]
                self.orders["mode"] = self.orders.pop("on_paste", self.orders.get("mode"))
            else:
                return

    def serve(self, arguments: list[str]) -> None:
        decode = codecs.getincrementaldecoder("utf-8")().decode
        self.take_orders()
        self.open_conversation(arguments)
        self.draw()
        self.log(started=arguments)
        if "--" in arguments:
            self.submit(arguments[-1])
        self.log(obeyed=self.orders.get("serial"))
        while True:
            if select.select([0], [], [], 0.05)[0]:
                data = os.read(0, 65536)
                if not data:
                    return
                self.receive(decode(data))
            changed = self.take_orders()
            self.draw()
            if changed:
                self.log(obeyed=self.orders.get("serial"))


if __name__ == "__main__":
    before = termios.tcgetattr(0)
    tty.setraw(0)
    os.write(1, b"\x1b[?2004h" + (b"" if IS_CODEX else b"\x1b[?25l"))
    try:
        StandIn(Path(sys.argv[1])).serve(sys.argv[2:])
    finally:
        # The screen is left as it is, as Kimi leaves its own.
        os.write(1, b"\x1b[?2004l\x1b[?25h\r\n\r\n\r\n")
        termios.tcsetattr(0, termios.TCSADRAIN, before)
