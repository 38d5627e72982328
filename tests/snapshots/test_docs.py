import re
from pathlib import Path

from nightbench_schemas.limits import Limits
from nightbench_schemas.mapping import ColumnMapping
from nightbench_schemas.meta import Meta
from nightbench_schemas.metrics import NUMBER_METRICS, TEXT_METRICS
from nightbench_snapshots.files import SUFFIXES
from nightbench_snapshots.formats.mapped import COMMIT_COLUMNS, DATE_COLUMNS, GPU_COLUMNS
from nightbench_snapshots.formats.meta_json import ENVIRONMENT_KEYS
from tests.snapshots.helpers import read, readings
from tests.support.shared_data import ROOT

PAGE = (ROOT / "docs" / "snapshots.md").read_text(encoding="utf-8")


def examples(language):
    return re.findall(rf"```{language}\n(.*?)```", PAGE, re.DOTALL)


def test_every_name_and_limit_is_on_the_page():
    names = [*NUMBER_METRICS, *TEXT_METRICS, *Meta.model_fields, *ENVIRONMENT_KEYS, *SUFFIXES]
    assert [name for name in names if f"`{name}`" not in PAGE] == []
    assert [name for name, value in Limits() if f"| {value:,} " not in PAGE] == []


def test_the_example_files_make_a_snapshot():
    (report,), (meta, commits) = examples("xml"), examples("json")
    snapshot = read({"results.xml": report, "meta.json": meta, "commits.json": commits})
    assert (list(readings(snapshot)), snapshot.summary().warnings) == (["mylib", "torch"], [])
    assert (snapshot.meta.commit, list(snapshot.meta.metrics)) == (snapshot.commits[0].sha, ["peak_memory"])


def test_the_python_example_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    exec(examples("python")[0], {})
    assert Path("out/bench_results.xml").is_file()


def test_the_example_mapping_reads_a_table_and_every_key_is_explained():
    page = (ROOT / "docs" / "formats.md").read_text(encoding="utf-8")
    (mapping,) = re.findall(r"```toml\n(.*?)```", page, re.DOTALL)
    content = "M,N,K,bias,dtype,outdtype,us,tflops,bw\n1,2,3,False,bf16,bf16,8,4,5\n"
    snapshot = read({"nightbench.toml": mapping, "bf16_tuned_gemm.csv": content})
    assert readings(snapshot) == {"subject": {"latency_ms": 0.008, "tflops": 4}}
    names = [*ColumnMapping.model_fields, *GPU_COLUMNS, *DATE_COLUMNS, *COMMIT_COLUMNS]
    assert [name for name in names if f"`{name}`" not in page] == []
