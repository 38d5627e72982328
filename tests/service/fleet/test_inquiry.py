"""Confirmation and bisection, on graphs whose truth is known."""

import itertools
import random

import pytest

from nightbench_schemas.ab import AbCase
from nightbench_schemas.investigation import Step
from nightbench_service.fleet.bisection import Range
from nightbench_service.fleet.inquiry import Inquiry
from nightbench_service.fleet.marks import Symptom, confirm, mark
from tests.service.fleet.world import World, line
from tests.support.nights import sha


def investigate(world, good, bad, symptoms=None):
    if symptoms is None:
        readings = {case: [world.state(case, sha(name)) for name in (good, bad)] for case in world.effects}
        symptoms = {
            case: Symptom(before=before, after=after, metric="latency_ms") for case, (before, after) in readings.items()
        }
    inquiry, steps = Inquiry(Range(sha(good), world.between(good, bad)), sha(bad), symptoms), []
    while wanted := inquiry.next_measurement():
        step = Step(job_id=len(steps), kind=wanted.kind, base=wanted.base, commit=wanted.commit, result="pending")
        step.method = wanted.method
        steps.append(inquiry.take(step, wanted.cases, world.measure(wanted)))
        assert len(steps) < 100
    return inquiry.conclusion(ended=True), steps


@pytest.mark.parametrize("effect", [1.05, "breaks"])
def test_sixteen_commits_take_at_most_seven_steps_wherever_the_culprit_and_the_unbuildable_are(effect):
    for culprit, broken in itertools.permutations(range(1, 17), 2):
        if broken == 16:
            continue
        found, steps = investigate(World(line(16), {"a": {culprit: effect}}, [broken]), 0, 16)
        assert len(steps) <= 7, (culprit, broken)
        if broken == culprit - 1:
            assert (found["commit"], found["culprits"][0].candidates) == (None, [sha(culprit), sha(broken)])
            assert "of which 1 does not build" in found["summary"]
        else:
            assert (found["state"], found["commit"]) == ("confirmed", sha(culprit)), (culprit, broken)


def timed_commits(steps):
    return [step.commit for step in steps if step.method == "timing"]


@pytest.mark.parametrize("culprit", range(1, 17))
def test_only_the_commit_at_which_the_kernels_changed_is_timed(culprit):
    found, steps = investigate(World(line(16), {"a": {culprit: 1.05}}, recompiled=[culprit]), 0, 16)
    assert (found["commit"], len(steps) <= 6) == (sha(culprit), True)
    assert timed_commits(steps) == [*dict.fromkeys([sha(16), sha(culprit)])]


@pytest.mark.parametrize("recompiled", [[], [2], [15], [2, 6, 7, 11, 15], range(1, 17)])
def test_kernels_that_change_for_other_reasons_never_move_the_blame(recompiled):
    """Where the culprit is not among them, it slows the case through an argument."""
    for culprit in range(1, 17):
        found, steps = investigate(World(line(16), {"a": {culprit: 1.05}}, recompiled=recompiled), 0, 16)
        assert (found["commit"], sha(culprit) in timed_commits(steps)) == (sha(culprit), True)
        assert len(timed_commits(steps)) <= 6


def test_a_long_broken_stretch_is_stepped_over():
    found, steps = investigate(World(line(100), {"a": {90: 1.1}}, range(20, 80)), 0, 100)
    assert (found["commit"], len(steps) <= 12) == (sha(90), True)


def test_cases_with_different_causes_are_each_pinned():
    world = World(line(16), {"a": {3: 1.5}, "b": {3: 1.2}, "c": {12: 1.1}})
    found, steps = investigate(world, 0, 16)
    assert [(culprit.cases, culprit.commit) for culprit in found["culprits"]] == [
        (["a", "b"], sha(3)),
        (["c"], sha(12)),
    ]
    assert (found["commit"], steps[1].result, len(steps)) == (sha(3), "mixed", 8)


def test_a_branch_that_forked_before_a_speed_up_is_not_blamed_for_lacking_it():
    parents = line(5) | {"x": [1], "y": ["x"], "z": ["y"], "merge": [5, "z"], 6: ["merge"]}
    for culprit in ("x", "y", "z", "merge", 4, 5, 6):
        found, _ = investigate(World(parents, {"a": {2: 0.5, culprit: 1.1}}), 3, 6)
        assert found["commit"] == sha(culprit), culprit


@pytest.mark.parametrize("seed", range(30))
def test_any_graph_of_merges_is_bisected(seed):
    chance, parents = random.Random(seed), line(1)
    for number in range(2, 16):
        parents[number] = chance.sample(range(max(number - 5, 0), number), chance.choice((1, 1, 2)))
    names = {sha(name): name for name in parents}
    culprit = names[chance.choice(World(parents, {}).between(0, 15)).sha]
    assert investigate(World(parents, {"a": {culprit: "breaks"}}), 0, 15)[0]["commit"] == sha(culprit)


def test_a_drift_is_pinned_on_no_commit():
    found, _ = investigate(World(line(16), {"a": dict.fromkeys(range(1, 17), 1.01)}), 0, 16)
    assert (found["state"], found["commit"]) == ("confirmed", None)
    assert "built up over several commits" in found["summary"]


def test_a_range_that_the_graph_does_not_cover_is_confirmed_and_not_bisected():
    found, steps = investigate(World(line(16, first=10), {"a": {12: 1.1}}), 0, 16)
    assert (found["state"], found["commit"], len(steps)) == ("confirmed", None, 1)
    assert "not bisected" in found["summary"]


@pytest.mark.parametrize(
    ("effects", "unbuildable", "symptom", "state"),
    [
        ({}, [], Symptom(before=1, after=1.2, metric="latency_ms"), "not_reproduced"),
        ({3: 1.01}, [], Symptom(before=1, after=1.2, metric="latency_ms"), "not_reproduced"),
        ({0: 1.2}, [], Symptom(before=1, after=1.2, metric="latency_ms"), "environment"),
        ({0: 1.2}, [], Symptom(before=1, after=1.2, metric="device_busy_ms"), "not_reproduced"),
        ({3: "breaks"}, [], Symptom(before=1, after=1.2, metric="latency_ms"), "inconclusive"),
        ({}, [], Symptom(), "not_reproduced"),
        ({0: "breaks"}, [], Symptom(), "environment"),
        ({3: "breaks"}, [0], Symptom(), "inconclusive"),
    ],
)
def test_what_is_not_confirmed_is_not_bisected(effects, unbuildable, symptom, state):
    found, steps = investigate(World(line(4), {"a": effects}, unbuildable), 0, 4, {"a": symptom})
    assert (found["state"], found["commit"], len(steps)) == (state, None, 1)


def test_a_wide_interval_decides_nothing_and_a_flaky_test_blames_no_commit():
    passing = {"id": "a", "verdict": "inconclusive", "base_outcome": "passed"}
    wide = AbCase(**passing, head_outcome="passed", change=0.08, low=-0.05, high=0.2)
    assert (confirm(Symptom(before=1, after=1.1), wide), mark(0.1, wide), mark(0.8, wide)) == (
        "unclear",
        "skip",
        "good",
    )
    flaky = AbCase(**passing, head_outcome="failed")
    assert (confirm(Symptom(), flaky), mark(None, flaky)) == ("not_reproduced", "skip")
