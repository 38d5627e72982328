from nightbench_schemas.report import CaseReport
from nightbench_web.sweeps import BY_CASE, MOST_CASES, choose_sweep


def cases(*params):
    return [
        CaseReport(id=own.pop("id", f"c{place}"), outcome="passed", verdict="new", reason="", params=own)
        for place, own in enumerate(params)
    ]


def sweep(of, x=None, through=None, metrics=lambda case: 1):
    return choose_sweep(of, x, through, metrics)


GRID = cases(
    *({"id": f"{m}/{n}/{d}", "N": n, "M": m, "d": d, "K": 8} for m in (64, 4, 16) for n in (1, 2) for d in "ab")
)


def test_the_longest_sweep_goes_across_and_the_others_select():
    found = sweep(GRID)
    assert (found.x, found.points, found.fixed) == ("M", {"4/1/a": 4, "16/1/a": 16, "64/1/a": 64}, {"K": 8})
    assert [choice.value for choice in found.axes] == ["N", "M", BY_CASE]
    assert list(found.selectors) == ["N", "d"]


def test_a_selector_keeps_the_other_selections():
    found = sweep(GRID, "M", "16/2/a")
    assert [(choice.value, choice.case, choice.current) for choice in found.selectors["d"]] == [
        ("a", "4/2/a", True),
        ("b", "4/2/b", False),
    ]
    assert sweep(GRID, "N", "16/2/b").points == {"16/1/b": 1, "16/2/b": 2}


def test_the_default_has_the_most_metrics():
    assert list(sweep(GRID, metrics=lambda case: 1 + case.endswith("2/b")).points) == ["4/2/b", "16/2/b", "64/2/b"]


def test_sizes_that_grow_together_are_one_sweep():
    found = sweep(cases(*({"M": size, "N": size, "K": 2 * size} for size in (1, 2, 4))))
    assert (found.x, len(found.points), found.selectors) == ("M", 3, {})


def test_cases_with_equal_parameters_never_share_a_line():
    found = sweep(cases(*({"id": f"t[M{m}-{way}]", "M": m} for m in (1, 2) for way in ("direct", "tiled"))))
    assert list(found.points) == ["t[M1-direct]", "t[M2-direct]"]
    assert [choice.value for choice in found.selectors["variant"]] == ["direct", "tiled"]


def test_without_a_sweep_the_cases_are_listed_in_parts():
    found = sweep(cases(*({} for _ in range(MOST_CASES + 2))), through=f"c{MOST_CASES + 1}")
    assert (found.x, len(found.points)) == (BY_CASE, 2)
    assert [choice.current for choice in found.selectors["cases"]] == [False, True]
    assert sweep([*GRID, *cases({"id": "odd"})], through="odd").x == BY_CASE


def test_the_librarys_implementations_are_a_selector():
    both = cases(*({"M": m} for m in (1, 2, 1, 2)))
    for case, name in zip(both, ("liger", "liger", "tiled", "tiled"), strict=True):
        case.implementation = name
    assert [choice.value for choice in sweep(both).selectors["implementation"]] == ["liger", "tiled"]
