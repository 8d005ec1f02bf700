"""Prints W1 to W4 as JSON, in the form that both languages read."""

import json
import sys
from pathlib import Path
from typing import Any

sys.path.insert(0, str(Path(__file__).parents[1] / "wide"))
from workloads import TARGETED


def entry(name: str) -> dict[str, Any]:
    work = TARGETED[name.removesuffix("-paced")]
    data, framing = work.data(), work.framing
    script = {"replies": work.script, "delta_size": framing.delta_size, "chunk_size": 1024}
    shared = ("tools", "result", "streams", "follows", "answer", "inputs", "shown")
    return {
        "name": name,
        "script": json.dumps(script),
        "requests": len(work.script),
        "paced": name.endswith("-paced"),
        **{field: data[field] for field in shared},
    }


print(json.dumps([entry(name) for name in ("W1", "W2", "W3", "W3-paced", "W4", "W4-live")]))
