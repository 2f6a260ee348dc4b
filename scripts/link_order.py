"""Prints the linker script cli/link_order.ld, from what a release build with symbols runs: link_order.py DAICHO."""

import os
import re
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

SETUP = [
    ["run", "new", "Add a flag", "--as", "operator"],
    # So long that hashing the inbox takes the path for long texts.
    ["send", "lead", "An earlier message. " * 1000, "--as", "worker1"],
]
# Earlier commands get the closer packing.
COMMANDS = [["send", "lead", "The parser is done."], ["inbox"], ["next"], ["status"]]


def pattern(symbol: str) -> str:
    """The symbol without the hashes and numbers that change from one build to the next."""
    stable = re.sub(r"17h[0-9a-f]{16}E.*|\.(constprop|isra|part|cold|llvm)\b.*", "*", symbol)
    return re.sub(r"Cs[0-9A-Za-z]+_", "*", stable) if symbol.startswith("_R") else stable


def functions(daicho: str) -> dict[str, int]:
    """Each function's symbol and size."""
    rows = (line.split() for line in subprocess.check_output(["nm", "-S", daicho], text=True).splitlines())
    return {row[3]: int(row[1], 16) for row in rows if len(row) == 4 and row[2] in "tT"}


def called(daicho: str, root: Path) -> list[set[str]]:
    """The symbols that each of the commands calls."""

    def run(agent: str, *words: str) -> None:
        environment = {"PATH": os.environ["PATH"], "HOME": str(root), "DAICHO_AGENT": agent}
        subprocess.run(words, cwd=root, env=environment, check=True, stdout=subprocess.DEVNULL)

    for words in [["init"], *SETUP]:
        run("", daicho, *words)
    profile, found = root / "callgrind.out", []
    callgrind = ["valgrind", "-q", "--tool=callgrind", "--demangle=no", "--compress-strings=no"]
    for words in COMMANDS:
        run("worker1" if words[0] == "send" else "lead", *callgrind, f"--callgrind-out-file={profile}", daicho, *words)
        found.append(set(re.findall(r"^fn=([^'\n]+)", profile.read_text(), re.MULTILINE)))
    return found


def main(daicho: str) -> None:
    sizes = functions(daicho)
    if not sizes:
        sys.exit(f"{daicho} has no symbols")
    with tempfile.TemporaryDirectory() as root:
        commands = called(daicho, Path(root))
    order: dict[str, None] = {}
    for symbols in commands:
        # A generic function's pattern also takes its other instances along, so those with many come last.
        unused = Counter[str]()
        for symbol in sizes.keys() - symbols:
            unused[pattern(symbol)] += sizes[symbol]
        patterns = {pattern(symbol) for symbol in symbols & sizes.keys()}
        order |= dict.fromkeys(sorted(patterns, key=lambda it: (unused[it] >> 11, it)))
    print("/* Written by `make link-order`. A name that is out of date costs only speed. */")
    print("SECTIONS { .text.everyday : {")
    print("\n".join(f"*(.text*.{it})" for it in order))
    print("} } INSERT BEFORE .text;")


if __name__ == "__main__":
    main(str(Path(sys.argv[1]).resolve()))
