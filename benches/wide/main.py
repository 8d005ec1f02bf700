"""main.py [ROW...] < PLAYERS: has the players race on each row, and prints tables.

Each line of PLAYERS is a name, a tab and a command. That command reads lines of `MS PATH`. For
each, it repeats the workload at PATH for that much CPU time, checks the outcomes, and prints the
milliseconds that one took.
"""

import os
import random
import shlex
import struct
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from subprocess import PIPE, Popen
from tempfile import TemporaryDirectory

from race import figure, print_table, race
from wire import compact
from workloads import TARGETED, WIDE, Workload

ROUNDS, ROUND_MS = 4, 25
JIT_ROUND_MS, JIT_WARM_UP_MS = 100, 1000
TOO_SLOW_MS = 200
"""A peer that takes longer on the small size sits out the large one."""

PEER_OF = {
    "Rust": "rig",
    "Python": "tool_runner",
    "Python async": "tool_runner",
    "Node": "toolRunner",
    "Node wasm": "toolRunner",
}
HAS_JIT = {"Node", "Node wasm", "toolRunner", "Kotlin"}

Times = dict[str, float]


class Player:
    def __init__(self, process: "Popen[str]") -> None:
        self._process = process

    def play(self, ms: int, path: Path) -> float:
        assert self._process.stdin
        assert self._process.stdout
        print(ms, path, file=self._process.stdin, flush=True)
        if not (line := self._process.stdout.readline()):
            sys.exit(f"{self._process.args!r} failed on {path.stem}")
        return float(line)


def can_play(name: str, work: Workload) -> bool:
    if name == "rig" and work.follows == "input":
        return False
    if name in PEER_OF.values():
        return work.job == "run" and not work.checkpoints
    return name != "C" or not (work.sockets or work.job in ("check", "repair"))


@contextmanager
def staged(name: str, work: Workload) -> Iterator[Path]:
    """The workload as a file, with the image and the server that it needs."""
    with TemporaryDirectory() as scratch, ExitStack() as stack:
        path, image, script = (Path(scratch, it) for it in (f"{name}.json", "png", "script"))
        url = ""
        if work.image_size:
            head = b"\x89PNG\r\n\x1a\n" + struct.pack(">I4sII", 13, b"IHDR", 1500, 1500)
            image.write_bytes(head + random.Random(0).randbytes(work.image_size - len(head)))
        if work.sockets:
            options = {"delta_size": work.framing.delta_size, "check": False, "record": False}
            script.write_text(compact({"replies": work.script, "cycle": True, **options}))
            command = [os.environ["TOOLTURN_SCRIPTED_SERVER"], str(script)]
            server = stack.enter_context(Popen(command, stdin=PIPE, stdout=PIPE, text=True))
            assert server.stdout
            url = server.stdout.readline().strip()
        path.write_bytes(compact(work.data(str(image) if work.image_size else "", url)).encode())
        yield path


def measure(players: dict[str, Player], title: str, work: Workload) -> Times:
    print(title, file=sys.stderr)
    with staged(title, work) as path:
        timers = {
            name: partial(player.play, JIT_ROUND_MS if name in HAS_JIT else ROUND_MS, path)
            for name, player in players.items()
            if can_play(name, work)
        }
        return race(timers, ROUNDS)


def measure_sizes(players: dict[str, Player], row: str) -> tuple[Times, Times]:
    if row in TARGETED:
        return {}, measure(players, row, TARGETED[row])
    size, workload = WIDE[row]
    small = measure(players, f"{row}-{size // 10}", workload(size // 10))
    slow = {peer for peer in PEER_OF.values() if small.get(peer, 0) > TOO_SLOW_MS}
    rest = {name: player for name, player in players.items() if name not in slow}
    return small, measure(rest, f"{row}-{size}", workload(size))


def warm_up(players: dict[str, Player]) -> None:
    size, workload = WIDE["parallel"]
    with staged("warm-up", workload(size // 10)) as path:
        for name in HAS_JIT & set(players):
            players[name].play(JIT_WARM_UP_MS, path)


def report(names: list[str], results: dict[str, tuple[Times, Times]]) -> None:
    def with_growth(name: str, small: Times, large: Times) -> str:
        growth = f" ({large[name] / small[name]:.0f}x)" if name in small and name in large else ""
        return figure(large.get(name)) + growth

    def lead(name: str, sizes: tuple[Times, Times]) -> str:
        ratios = (ms[PEER_OF[name]] / ms[name] for ms in sizes if PEER_OF[name] in ms)
        return ", ".join(figure(ratio, "x") for ratio in ratios)

    cells = {row: [with_growth(name, *sizes) for name in names] for row, sizes in results.items()}
    print_table("CPU ms, large (growth)", names, cells)
    if rivals := [name for name in names if PEER_OF.get(name) in names]:
        cells = {row: [lead(name, sizes) for name in rivals] for row, sizes in results.items()}
        played = {row: leads for row, leads in cells.items() if any(leads)}
        print_table("Peer over toolturn: small, large", rivals, played)


def main(rows: list[str]) -> None:
    if unknown := set(rows) - {*WIDE, *TARGETED}:
        sys.exit(f"No row {', '.join(unknown)}. Choose from: {', '.join([*WIDE, *TARGETED])}")
    with ExitStack() as stack:
        players = {}
        for line in sys.stdin:
            name, command = line.split("\t")
            process = Popen(shlex.split(command), stdin=PIPE, stdout=PIPE, text=True)
            players[name] = Player(stack.enter_context(process))
        warm_up(players)
        report(list(players), {row: measure_sizes(players, row) for row in rows or WIDE})


if __name__ == "__main__":
    main(sys.argv[1:])
