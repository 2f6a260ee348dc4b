#!/usr/bin/env python3
"""Rebuilds a saved file from what `daicho export` printed, as docs/journal-format.md describes.

saved.py EXPORT SEQ    prints the exact bytes that the event at SEQ captured
"""

import base64
import json
import sys
from typing import Any

Json = dict[str, Any]


def events(export: str, wanted: set[int]) -> dict[int, Json]:
    with open(export, encoding="utf-8-sig") as lines:
        every = (json.loads(line) for line in lines if line.strip())
        return {event["seq"]: event for event in every if event["seq"] in wanted}


def own_bytes(event: Json) -> bytes:
    content = event.get("content", {})
    return base64.b64decode(content["base64"]) if "base64" in content else str(content.get("text", "")).encode()


def saved(export: str, seq: int) -> bytes:
    event = events(export, {seq}).get(seq, {})
    if event.get("kind") not in ("file.captured", "file.patched"):
        raise ValueError(f"event {seq} is not a saved file")
    pieces = event.get("content", {}).get("pieces")
    if not pieces:
        return own_bytes(event)
    sources = events(export, {source for source, _, _ in pieces}) | {0: event}
    held = {source: own_bytes(found) for source, found in sources.items()}
    if any(start + length > len(held.get(source, b"")) for source, start, length in pieces):
        raise ValueError(f"the pieces of event {seq} do not fit the events that they name")
    return b"".join(held[source][start : start + length] for source, start, length in pieces)


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    try:
        sys.stdout.buffer.write(saved(sys.argv[1], int(sys.argv[2])))
    except (OSError, ValueError) as error:
        sys.exit(f"error: {error}")
