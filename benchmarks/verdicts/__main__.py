"""Prints the tables of docs/accuracy.md. Exits with 1 if a goal is missed."""

import argparse
from pathlib import Path

from benchmarks.verdicts.ablation import FITTED, ablations, held_out
from benchmarks.verdicts.accuracy import scores
from benchmarks.verdicts.data import read_nights
from benchmarks.verdicts.histories import (
    GOALS,
    LongHistory,
    Shares,
    heavy_tailed_failures,
    mean_of,
    over_last_run,
    read_histories,
)
from benchmarks.verdicts.rules import NIGHTBENCH, SIMPLE_RULES
from benchmarks.verdicts.speed import costs

MOST_RED_ON_CUDA_JL = 0.04
MOST_FAILED_NIGHTS = 3


def print_row(*cells: str) -> None:
    print(f"| {' | '.join(cells)} |", flush=True)


def print_header(*cells: str) -> None:
    print()
    print_row(*cells)
    print_row(*["---"] * len(cells))


def print_shares(label: str, shares: Shares, *more: str) -> None:
    print_row(label, *(format(shares[name], ".1%") if name in shares else "" for name in GOALS), *more)


def print_histories(histories: list[LongHistory]) -> bool:
    """Returns whether a goal is missed."""
    print_header("history", *GOALS)
    by_history = {one.name: one.shares() for one in histories}
    for name, shares in by_history.items():
        print_shares(name, shares)
    print_shares("mean", mean := mean_of(by_history.values()))
    met = {name: least <= mean[name] <= most for name, (least, most) in GOALS.items()}
    goals = {name: f"≥ {least:.0%}" if least else f"≤ {most:.0%}" for name, (least, most) in GOALS.items()}
    print_row("goal", *(goal if met[name] else f"{goal} (missed)" for name, goal in goals.items()))
    print_shares("10% over the last run, mean", mean_of(one.shares_of(over_last_run) for one in histories))
    red, failed = by_history["cuda_jl"]["red for nothing"], [heavy_tailed_failures(seed) for seed in range(3)]
    print(f"\nRed for nothing on cuda_jl: {red:.1%} (goal ≤ {MOST_RED_ON_CUDA_JL:.0%}).")
    print(f"Failed nights of 150 under heavy-tailed noise, by seed: {failed} (goal ≤ {MOST_FAILED_NIGHTS}).")
    noisier = {f"{scale:.0%}": heavy_tailed_failures(0, scale=scale) for scale in (0.03, 0.05)}
    print(f"The same with more noise: {noisier}.")
    return not all(met.values()) or red > MOST_RED_ON_CUDA_JL or max(failed) > MOST_FAILED_NIGHTS


def print_held_out(histories: list[LongHistory]) -> None:
    print_header("held out", *GOALS, "fitted on the others")
    rows = list(held_out(histories))
    for name, parameters, shares in rows:
        print_shares(name, shares, ", ".join(f"{one} {getattr(parameters, one):.2g}" for one in FITTED))
    print_shares("mean", mean_of(shares for _, _, shares in rows), "")


def print_ablations(histories: list[LongHistory], folder: Path) -> None:
    print_header("without", *GOALS, "failed nights of 150", "flagged on TileOPs")
    nights = [night for night in read_nights(folder).values() if len(night.cases)]
    for rule, shares, *counts in ablations(histories, nights):
        print_shares(rule, shares, *map(str, counts))


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.verdicts", description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds tileops/, histories/ and h200-repeats.csv")
    parser.add_argument("--held-out", action="store_true", help="only fit on all histories but one, in turn")
    parser.add_argument("--ablate", action="store_true", help="only switch off each rule in turn")
    arguments = parser.parse_args()
    folder = arguments.data
    if not (folder / "tileops").is_dir() or not (folder / "h200-repeats.csv").is_file():
        parser.error(f"{folder} lacks tileops/ or h200-repeats.csv")

    if not (folder / "histories").is_dir() or not (folder.resolve().parent / "hindsight.py").is_file():
        parser.error(f"{folder} lacks histories/, or has no hindsight.py beside it")

    histories = read_histories(folder)
    if arguments.held_out:
        print_held_out(histories)
    if arguments.ablate:
        print_ablations(histories, folder)
    if arguments.held_out or arguments.ablate:
        return 0
    rules, missed = [NIGHTBENCH, *SIMPLE_RULES], print_histories(histories)
    print_header("work", "goal", *rules)
    for score in scores(folder):
        goal = f"≥ {score.at_least:.0%}" if score.at_least else "" if score.at_most is None else f"≤ {score.at_most}"
        figures = [format(score.by_rule[rule], ",.0f" if score.at_least is None else ".0%") for rule in rules]
        print_row(score.work, goal if score.met else f"{goal} (missed)", *figures)
        missed |= not score.met
    print_header("work", "cost")
    for row in costs(folder):
        print_row(*row)
    return int(missed)


if __name__ == "__main__":
    raise SystemExit(main())
