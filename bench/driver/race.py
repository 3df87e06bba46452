"""Chooses a row's peers, and sets tarn against the best of them."""

import dataclasses
import json
import statistics
import sys

from . import BENCH, BenchError
from .contenders import Contender, Lineup
from .rows import Row
from .runner import NoFigure, Runner, Unsupported

RANKING = BENCH / "finalists.json"
FINALISTS = 3
# Enough to leave finalists on a machine that lacks some peers.
RANKED_PEERS = 8
HEAT_ROUNDS = (1, 3)
# The smallest figure that a ratio divides by: a process can end a burst below its start.
LEAST_FIGURE = 0.001


@dataclasses.dataclass(frozen=True)
class Result:
    row: Row
    tarn: float
    floor: float | None
    apr: float | None
    peer_name: str | None  # the best one
    peer: float | None
    rivals: dict[str, float] = dataclasses.field(default_factory=dict)

    @property
    def lead(self) -> float | None:
        """How many times better tarn is than the best peer."""
        if self.peer is None:
            return None
        return max(self.peer, LEAST_FIGURE) / max(self.tarn, LEAST_FIGURE)


def medians(runner: Runner, row: Row, field: dict[str, Contender], rounds: int) -> dict[str, float]:
    """Run the contenders in turn. One that gives no figure drops out, unless it is tarn."""
    runner.prepare(field.values())
    figures: dict[str, list[float]] = {name: [] for name in field}
    for _ in range(rounds):
        for name in list(figures):
            try:
                figures[name].append(runner.measure(field[name], row))
            except NoFigure as cause:
                if name == "tarn" and not isinstance(cause, Unsupported):
                    raise BenchError(f"tarn failed {row.name}: {cause}") from cause
                if not isinstance(cause, Unsupported):
                    print(f"{name} failed {row.name}: {cause}", file=sys.stderr)
                del figures[name]
    return {name: statistics.median(values) for name, values in figures.items()}


def heat(runner: Runner, row: Row, peers: dict[str, Contender]) -> list[str]:
    """Rank the best peers. One noisy figure picks them, and more decide their order."""
    names = list(peers)
    for rounds in HEAT_ROUNDS:
        figures = medians(runner, row, {name: peers[name] for name in names}, rounds)
        names = sorted(figures, key=figures.__getitem__)[:RANKED_PEERS]
    return names


def read_ranking() -> dict[str, list[str]]:
    return dict(json.loads(RANKING.read_text()))


def rank_again(runner: Runner, row: Row, lineup: Lineup) -> None:
    ranking = read_ranking() | {row.name: heat(runner, row, lineup.peers)}
    lines = [f" {json.dumps(name)}: {json.dumps(peers)}" for name, peers in ranking.items()]
    RANKING.write_text("{\n" + ",\n".join(lines) + "\n}\n")


def finalists(runner: Runner, row: Row, peers: dict[str, Contender]) -> list[str]:
    """The best installed peers of the last heat, or of a new one if that names none."""
    if len(peers) == 1:
        return list(peers)
    ranked = [name for name in read_ranking().get(row.name, []) if name in peers]
    return (ranked or heat(runner, row, peers))[:FINALISTS]


def race(runner: Runner, row: Row, lineup: Lineup, rounds: int) -> Result | None:
    """None if tarn's side has no way to do the row, as APR's interface has no limits."""
    names = [*finalists(runner, row, lineup.peers), *row.rivals, "apr"]
    field = {name: lineup.peers[name] for name in names if name in lineup.peers}
    # Resident memory hardly varies, and the floor is only there for scale.
    figures = medians(runner, row, field | {"tarn": lineup.tarn}, rounds if row.is_timed else 1)
    floor = medians(runner, row, {"floor": lineup.floor}, 1) if row.is_timed else {}
    if "tarn" not in figures:
        return None
    tarn = figures.pop("tarn")
    best = min(figures, key=figures.__getitem__, default=None)
    best_figure = figures[best] if best else None
    rivals = {name: figures[name] for name in row.rivals if name in figures}
    return Result(row, tarn, floor.get("floor"), figures.get("apr"), best, best_figure, rivals)
