#!/usr/bin/env python3
"""Verifies what `daicho export` printed, as docs/journal-format.md describes. It shares no code with daicho.

verify.py EXPORT    prints the head hash, or names the first bad seq and exits 1. It needs: pip install blake3
"""

import json
import sys
from typing import Any

from blake3 import blake3

Json = dict[str, Any]


def canonical(value: Any) -> str:
    """RFC 8785, for values whose numbers are integers."""
    if isinstance(value, dict):
        keys = sorted(value, key=lambda key: key.encode("utf-16-be"))
        return "{" + ",".join(f"{canonical(key)}:{canonical(value[key])}" for key in keys) + "}"
    if isinstance(value, list):
        return "[" + ",".join(map(canonical, value)) + "]"
    return json.dumps(value, ensure_ascii=False)


def digest(value: Any) -> str:
    return blake3(canonical(value).encode()).hexdigest()


def without_duplicates(pairs: list[tuple[str, Any]]) -> Json:
    if len(dict(pairs)) < len(pairs):
        raise ValueError("a key is given twice")
    return dict(pairs)


def parse(line: bytes) -> Json:
    try:
        event = json.loads(line.decode("utf-8-sig"), object_pairs_hook=without_duplicates)
    except ValueError:
        return {}
    return event if isinstance(event, dict) else {}


def first_bad(events: list[Json]) -> int:
    """The first seq that does not hold, or 0."""
    latest = {
        entry["seq"]: entry["content_hash"]
        for event in events
        if event.get("kind") == "content.redacted"
        for entry in event["data"]["events"]
        if entry["seq"] < event["seq"]
    }
    prev, end = "0" * 64, 0
    for seq, event in enumerate(events, 1):
        end = event.get("end", 0) if seq > end else end
        sealed = {key: value for key, value in event.items() if key not in ("hash", "content")}
        content_hash = digest(event["content"]) if "content" in event else None
        if not (
            (event.get("seq"), event.get("prev"), event.get("hash")) == (seq, prev, digest(sealed))
            and (event.get("kind") == "journal.created") == (seq == 1)
            and event.get("end") == end >= seq
            and content_hash == latest.get(seq, event.get("content_hash"))
        ):
            return seq
        prev = event["hash"]
    return 0 if events and end == len(events) else len(events) + 1


def main(path: str) -> None:
    with open(path, "rb") as export:
        events = [parse(line) for line in export if line.strip()]
    if bad := first_bad(events):
        sys.exit(f"first bad seq {bad}")
    print(events[-1]["hash"])


if __name__ == "__main__":
    main(sys.argv[1]) if len(sys.argv) == 2 else sys.exit(__doc__)
