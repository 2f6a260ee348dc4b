"""Measures the notifier with stand-ins on a private tmux server: measure_notifier.py DAICHO."""

import json
import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

PANES, SENDS, IDLE_SECONDS = 30, 200, 60
HELD_PANES, HELD_SECONDS = 48, 20
CHECKOUT = Path(__file__).resolve().parent.parent


class Team:
    def __init__(self, daicho: Path, root: Path, sockets: str, workers: int) -> None:
        self.daicho, self.root = str(daicho), root
        self.environment = {"PATH": os.environ["PATH"], "HOME": str(root), "TMUX_TMPDIR": sockets, "LANG": "C.UTF-8"}
        self.workers = [f"worker{number}" for number in range(1, workers + 1)]

    def run(self, *words: str) -> str:
        return subprocess.check_output(words, cwd=self.root, env=self.environment, text=True)

    def start(self) -> None:
        launch = [sys.executable, str(CHECKOUT / "tests/e2e/support/stand_in.py"), str(self.root)]
        agents = {name: {"cli": "stand-in"} for name in ["lead", *self.workers]}
        clis = {"stand-in": {"like": "claude", "launch": launch}}
        (self.root / "daicho.yaml").write_text(json.dumps({"agents": agents, "clis": clis}))
        # Otherwise, in a linked git worktree, the workspace would be made in the main checkout.
        self.run("git", "init", "-q")
        self.run(self.daicho, "init")
        for name in agents:
            pane = self.run("tmux", "-u", "new-session", "-dP", "-F#{pane_id}", "env", f"DAICHO_AGENT={name}", *launch)
            self.run("tmux", "set-option", "-p", "-t", pane.strip(), "@agent_id", name)
        deadline = time.monotonic() + 30
        while (panes := self.run(self.daicho, "pane", "list")).count(" idle ") < len(agents):
            if time.monotonic() > deadline:
                sys.exit(f"the stand-ins did not start:\n{panes}")
            time.sleep(0.5)

    def stop(self) -> None:
        """Waits for the stand-ins, which write to their logs as they end."""
        pids = self.run("tmux", "list-panes", "-a", "-F#{pane_pid}").split()
        self.run("tmux", "kill-server")
        deadline = time.monotonic() + 10
        while time.monotonic() < deadline and any(Path(f"/proc/{pid}/cwd").exists() for pid in pids):
            time.sleep(0.1)

    def notifier(self) -> subprocess.Popen[bytes]:
        return subprocess.Popen([self.daicho, "notify"], cwd=self.root, env=self.environment, stderr=subprocess.DEVNULL)

    def pastes(self, agent: str) -> list[float]:
        entries = map(json.loads, (self.root / f"{agent}.log").read_text().split("\n")[:-1])
        return [entry["time"] for entry in entries if "\x1b[200~" in entry.get("bytes", "")]

    def latency(self, agent: str) -> float:
        """From before `send` is started until the pane's program has read the paste."""
        earlier, began = len(self.pastes(agent)), time.time()
        self.run(self.daicho, "send", agent, "hello", "--as", "lead")
        time.sleep(0.15)
        while len(pastes := self.pastes(agent)) == earlier:
            if time.time() - began > 30:
                sys.exit(f"{agent} was not woken")
            time.sleep(0.05)
        self.run(self.daicho, "inbox", "--as", agent)
        return (pastes[earlier] - began) * 1000


def measure_wake_ups(team: Team) -> None:
    chance = random.Random(1)
    with team.notifier() as notifier:
        try:
            time.sleep(1)
            times = []
            for _ in range(SENDS):
                times.append(team.latency(chance.choice(team.workers[:5])))
                time.sleep(chance.uniform(0, 0.1))
        finally:
            notifier.terminate()
    median, slow = statistics.median(times), statistics.quantiles(times, n=20)[-1]
    print(
        f"send to paste, {SENDS} sends: median {median:.1f} ms, 95th percentile {slow:.1f} ms, most {max(times):.1f} ms"
    )

    journal, notifier = team.run(team.daicho, "export"), team.notifier()
    time.sleep(IDLE_SECONDS)
    notifier.terminate()
    usage = os.wait4(notifier.pid, 0)[2]
    share = (usage.ru_utime + usage.ru_stime) / IDLE_SECONDS
    appended = team.run(team.daicho, "export").count("\n") - journal.count("\n")
    print(
        f"idle for {IDLE_SECONDS} s, with its start and its tmux calls: {share:.2%} of a core, {appended} events appended"
    )


def processor_seconds(pid: int) -> float:
    """With those of the children that it has waited for."""
    fields = Path(f"/proc/{pid}/stat").read_text().rsplit(") ", 1)[1].split()
    return sum(map(int, fields[11:15])) / os.sysconf("SC_CLK_TCK")


def measure_holds(team: Team) -> None:
    for worker in team.workers:
        (team.root / f"{worker}.json").write_text(json.dumps({"mode": "busy", "serial": 1}))
    while team.run(team.daicho, "pane", "list").count(" busy ") < len(team.workers):
        time.sleep(0.5)
    server = int(team.run("tmux", "display-message", "-p", "#{pid}"))
    with team.notifier() as notifier:
        try:
            for worker in team.workers:
                team.run(team.daicho, "send", worker, "hello", "--as", "lead")
            # A new hold is looked at more often for its first 5 s.
            time.sleep(10)
            before = processor_seconds(notifier.pid) + processor_seconds(server)
            time.sleep(HELD_SECONDS)
            share = (processor_seconds(notifier.pid) + processor_seconds(server) - before) / HELD_SECONDS
        finally:
            notifier.terminate()
    held = len(team.run(team.daicho, "log", "--kind", "delivery.held", "--json").splitlines())
    print(f"{len(team.workers)} busy panes for {HELD_SECONDS} s, with tmux: {share:.2%} of a core, {held} holds recorded")


def with_team(workers: int, measure: Callable[[Team], None]) -> None:
    # Beside the build, as the system's temporary folder may be in memory, where a sync costs nothing.
    with (
        tempfile.TemporaryDirectory(dir=CHECKOUT / "target") as root,
        tempfile.TemporaryDirectory(dir="/tmp") as sockets,
    ):
        team = Team(Path(sys.argv[1]).resolve(), Path(root), sockets, workers)
        try:
            team.start()
            measure(team)
        finally:
            team.stop()


if __name__ == "__main__":
    with_team(PANES - 1, measure_wake_ups)
    with_team(HELD_PANES, measure_holds)
