"""Seeded properties: what is written reads back the same, and no damage to a file causes a crash."""

import gzip
import json
import random
import re
from datetime import UTC, datetime

import pytest

from nightbench_schemas.ceilings import Ceilings
from nightbench_schemas.meta import Commit, Meta
from nightbench_schemas.metrics import NUMBER_METRICS, TEXT_METRICS, Metric
from nightbench_schemas.summary import Coverage
from nightbench_snapshots.build import SnapshotBuilder
from nightbench_snapshots.errors import SnapshotError
from nightbench_snapshots.packed import pack, unpack_snapshot
from nightbench_snapshots.read import read_path
from nightbench_snapshots.write import write_snapshot
from tests.snapshots import helpers
from tests.snapshots.helpers import SHA_A, SHA_B, as_bytes, case, comparable, properties, read, suite

AWKWARD = [
    "::",
    "]]>",
    "<&\"'",
    "\r\n",
    "\t",
    " ",
    "\0",
    "\ud800",
    "\x1b[31m",
    "µ🙂",
    "\x85",
    "\u2028",
    "a",
    "1",
    "[",
    "\\",
]
SHAS = [SHA_A, SHA_B, "1234567", "12e4567"]


class Maker(random.Random):
    """Random snapshots, rich in the text and numbers that formats get wrong."""

    def text(self):
        return "".join(self.choices(AWKWARD, k=self.randrange(5)))

    def word(self):
        return "w" + "".join(self.choices('abcXYZ019-./é<&"', k=self.randint(1, 8)))

    def several(self, make, most=2):
        return list(dict.fromkeys(make() for _ in range(self.randint(0, most))))

    def some_of(self, **values):
        return {name: value for name, value in values.items() if self.random() < 0.6}

    def number(self):
        value = self.choice([0.0, 1.0, self.randrange(2**53), 10 ** self.uniform(-9, 9), 10 ** self.uniform(-3, 2)])
        return self.choice([value, format(value, self.choice([".4f", "g", ".3e", ".0f", ""]))])

    def moment(self):
        return datetime.fromtimestamp(self.uniform(1e9, 2e9), UTC)

    def properties(self):
        values = {name: self.text() for name in self.several(self.word)}
        for who in self.sample(["k", "torch-ref", "relu_jit", "baseline", "subject"], self.randrange(3)):
            values |= {f"{who}_{name}": self.number() for name in ("latency_ms", *self.sample(NUMBER_METRICS, 3))}
            [name], text = self.sample(TEXT_METRICS, 1), f"w{self.text()}"
            values[f"{who}_{name}"] = json.dumps([{"name": self.word(), "ms": 1.5}]) if name == "kernels" else text
        return values

    def meta(self):
        scalars = [self.word(), "12", "true", -3, False, 700.0, self.random()]
        fields = self.some_of(
            commit=self.choice(SHAS),
            dirty=self.random() < 0.5,
            branch=self.word(),
            pr=self.randint(1, 9999),
            date=self.moment(),
            environment={"gpu": self.word(), **{name: self.choice(scalars) for name in self.several(self.word, 4)}},
            packages={name: self.word() for name in self.several(self.word)},
            disturbed=self.several(self.word),
            metrics={self.word(): Metric(unit="MiB", better="higher")},
            ceilings=Ceilings(source="measured", bandwidth_tbs=4.3, tflops={"bf16": 790}),
        )
        return Meta(**fields)

    def snapshot(self):
        builder = SnapshotBuilder()
        for _ in range(self.randint(1, 8)):
            builder.add(
                self.choice(["a::b", "a::c", self.text()]),
                self.choice(["test", "benchmark", "compile"]),
                self.choice(["passed", "failed", "skipped"]),
                flaky=self.random() < 0.2,
                **self.some_of(
                    seconds=self.random(), message=self.text(), details=self.text(), properties=self.properties()
                ),
            )
        commits = [
            Commit(
                sha=sha, parents=self.sample(SHAS, 2), subject=self.word(), **self.some_of(committed_at=self.moment())
            )
            for sha in self.sample(SHAS, self.randrange(3))
        ]
        snapshot = builder.build(self.meta(), commits)
        snapshot.coverage = self.choice([None, Coverage(line_rate=1 / 3, lines_covered=1, lines_valid=3)])
        snapshot.started_at = self.choice([None, self.moment().timestamp()])
        snapshot.incomplete, snapshot.warnings = self.several(self.word), self.several(self.word)
        return snapshot


def test_write_then_read_returns_the_same_snapshot(tmp_path):
    for seed in range(200):
        snapshot = Maker(seed).snapshot()
        write_snapshot(snapshot, tmp_path / str(seed))
        assert comparable(read_path(tmp_path / str(seed))) == comparable(snapshot), f"seed {seed}"
        assert comparable(unpack_snapshot(pack(snapshot))) == comparable(snapshot), f"seed {seed}"


JUNIT = suite(
    properties(
        {"commit": SHA_A, "date": "2026-05-01", "nightbench.meta": '{"suites": ["a"], "environment": {"n": 1}}'}
    ),
    case(
        "a", attributes='time="1.5" status="run"', baseline_tag="r", baseline_latency_ms="0.0025", k_latency_ms="1e-3"
    ),
    case("b", '<failure message="x">y<![CDATA[z]]></failure><system-out>&amp;</system-out>', k_error="no", k_flops=8),
    attributes='name="pytest" tests="2" timestamp="2026-05-01T03:00:00+02:00"',
)
META = {"commit": SHA_A, "date": "2026-05-01T03:00:00+02:00", "pr": 3, "dirty": False, "not_run": ["a"], "note": "n"}
META |= {"environment": {"cuda": "13.0", "power_limit_w": 700.0}, "packages": {"a": "1"}, "incomplete": ["why"]}
META |= {"metrics": {"m": {"unit": "B"}}, "ceilings": {"tflops": {"fp16": 9.5}}, "format_version": 1, "suites": ["s"]}
ROW = {"name": "BM", "run_type": "iteration", "real_time": 1.5, "time_unit": "us", "bytes_per_second": 1e9, "hits": 2}
STATS = {"fullname": "a.py::b", "extra_info": {"flops": 8}, "stats": {"median": 0.1, "rounds": 2, "data": [0.1, 0.2]}}
JSON_SAMPLES = {
    "meta.json": META,
    "commits.json": [{"sha": SHA_A, "parents": [SHA_B], "committed_at": "2026-05-01", "subject": "s", "paths": ["p"]}],
    "google.json": helpers.google(ROW, ROW, {**ROW, "name": "BM_mean", "run_type": "aggregate"}, num_cpus=2),
    "pytest.json": helpers.pytest_benchmark(STATS, commit_info={"id": SHA_A, "dirty": True}, datetime="2026-05-01"),
    "nvbench.json": helpers.nvbench(helpers.nvbench_state("s", cold__time__gpu__mean="1e-6", gmem__reads__In="8")),
}
SAMPLES = {
    **{name: as_bytes(content) for name, content in JSON_SAMPLES.items()},
    "junit.xml": JUNIT.encode(),
    "utf16.xml": JUNIT.encode("utf-16"),
    "coverage.xml": b'<coverage line-rate="0.5" lines-covered="1" lines-valid="2"><packages/></coverage>',
    "passes.log": helpers.pass_report(("a(k)", 0.1, 0.1), ("b", 0.2, 0.2)).encode(),
    "a.zip": helpers.zipped({"junit.xml": JUNIT, "meta.json": META}),
    "a.tar": helpers.tarred({"é" * 60 + ".xml": JUNIT}, [("link", "x")]).rstrip(b"\0") + bytes(2048),
    "a.xml.gz": gzip.compress(JUNIT.encode(), mtime=0),
}
SPLINTERS = [b"\0", b"\xff", b"\xed\xa0\x80", b"\\ud800", b"\\u0000", b"&#0;", b"<", b"&", b'"', b"[", b"{", b",", b"-"]
SPLINTERS += [b"]]>", b"<![CDATA[", b"</testsuite>", b"<testcase>", b"e999", b"9" * 400, b"NaN", b"\x1b[", b"_", b"\n"]
ODD_VALUES = [
    None,
    True,
    -1,
    0,
    1e308,
    5e-324,
    10**400,
    float("nan"),
    "",
    "\0\ud800",
    "x" * 9000,
    "1e999",
    "²",
    "٣",
    "1_0",
]
ODD_VALUES += [
    [],
    [None],
    [[1]],
    {},
    {"\0": {"\ud800": []}},
    "0001-01-01T00:00+23:00",
    "9999-12-31 23:59 -0800",
    "0e9999",
]


def mutated(data, rng):
    for _ in range(rng.choice([1, 1, 2, 5])):
        start = rng.randrange(len(data) + 1)
        end = start + rng.choice([0, 1, 1, 4, 30])
        source = rng.randrange(len(data) + 1)
        middle = rng.choice([b"", rng.randbytes(end - start), rng.choice(SPLINTERS), data[source : source + 40]])
        data = data[:start] + middle + data[end:] if rng.random() < 0.9 else data[:start]
    return data


def with_each_value_replaced(content, odd):
    yield odd
    if isinstance(content, dict):
        for key, value in content.items():
            yield from ({**content, key: changed} for changed in with_each_value_replaced(value, odd))
    elif isinstance(content, list | tuple):
        for index, value in enumerate(content):
            yield from ([*content[:index], new, *content[index + 1 :]] for new in with_each_value_replaced(value, odd))


def result_or_clear_error(name, data):
    """Whether it could be read. Either way the outcome can be stored and shown."""
    try:
        snapshot = read({name: data})
    except SnapshotError as error:
        message = str(error)
    else:
        assert comparable(unpack_snapshot(pack(snapshot))) == comparable(snapshot)
        assert snapshot.cases or snapshot.incomplete
        everything = json.dumps(list(comparable(snapshot)["cases"].values()), allow_nan=False, ensure_ascii=False)
        everything += snapshot.summary().model_dump_json() + snapshot.meta.model_dump_json()
        assert not re.search(rb"(?<!\\)\\u0000", everything.encode())
        return True
    assert message.isprintable()
    assert re.search(r"\.(xml|json|log|zip|tar|gz)\b.*: \S", message), message
    return False


@pytest.mark.parametrize("name", SAMPLES)
def test_mutated_files_give_a_result_or_a_clear_error(name):
    rng = random.Random(name)
    assert result_or_clear_error(name, SAMPLES[name])
    for _ in range(300):
        result_or_clear_error(name, mutated(SAMPLES[name], rng))


@pytest.mark.parametrize("name", JSON_SAMPLES)
def test_any_json_value_anywhere_gives_a_result_or_a_clear_error(name):
    changed = [content for odd in ODD_VALUES for content in with_each_value_replaced(JSON_SAMPLES[name], odd)]
    assert {result_or_clear_error(name, json.dumps(content)) for content in changed} == {True, False}


def test_any_text_in_any_xml_attribute_gives_a_result():
    odd_texts = [str(odd) for odd in ODD_VALUES if str(odd).isprintable() and "'" not in str(odd)]
    for value in re.finditer(r'="([^"]*)"', JUNIT):
        for odd in odd_texts:
            assert result_or_clear_error("junit.xml", JUNIT[: value.start(1)] + odd + JUNIT[value.end(1) :])
