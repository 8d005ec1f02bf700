"""Contestants take turns, so that a busy machine slows them alike, and the best round counts."""

from collections.abc import Callable, Mapping


def race(timers: Mapping[str, Callable[[], float]], rounds: int) -> dict[str, float]:
    """Each timer plays a round, and gives the CPU milliseconds that a job took."""
    played = [{name: timer() for name, timer in timers.items()} for _ in range(rounds)]
    return {name: min(times[name] for times in played) for name in timers}


def print_table(title: str, columns: list[str], rows: Mapping[str, list[str]]) -> None:
    print(f"\n| {title} | {' | '.join(columns)} |\n| --- |{' --: |' * len(columns)}")
    for name, cells in rows.items():
        print(f"| {name} | {' | '.join(cells)} |")


def figure(value: float | None, unit: str = "") -> str:
    if value is None:
        return ""
    return (f"{value:,.0f}" if value >= 100 else f"{value:.3g}") + unit
