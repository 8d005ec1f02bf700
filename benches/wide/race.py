"""Contestants take turns, so that a busy machine slows them alike, and the best round counts."""

from collections.abc import Callable, Mapping

LONG_MS = 500
"""A job this long is steady enough after one round."""


def race(timers: Mapping[str, Callable[[], float]], rounds: int) -> dict[str, float]:
    """Each timer plays a round, and gives the CPU milliseconds that a job took."""
    best = {name: timer() for name, timer in timers.items()}
    for _ in range(rounds - 1):
        best |= {name: min(ms, timers[name]()) for name, ms in best.items() if ms < LONG_MS}
    return best


def print_table(title: str, columns: list[str], rows: Mapping[str, list[str]]) -> None:
    print(f"\n| {title} | {' | '.join(columns)} |\n| --- |{' --: |' * len(columns)}")
    for name, cells in rows.items():
        print(f"| {name} | {' | '.join(cells)} |")


def figure(value: float | None, unit: str = "") -> str:
    if value is None:
        return ""
    return (f"{value:,.0f}" if value >= 100 else f"{value:.3g}") + unit
