from tests.snapshots.helpers import case, outcomes, read, readings, suite
from tests.snapshots.tables import params, times

HEADER = "routine,median_time,std_time,tflops,tb_per_sec,backend,top_k,n,top_k,use_cupti,case_tag,repro_command\n"


def flashinfer(*rows):
    return read({"out.csv": HEADER + "\n".join(rows) + "\n"})


def test_back_ends_share_a_case_and_are_all_the_librarys():
    snapshot = flashinfer("mm,0.25,0.01,40,1.5,cudnn,8,64,8,True,None,", "mm,0.5,0.01,nan,0,fa2,8,64,8,False,None,")
    assert (snapshot.cases.id, snapshot.meta.subject) == (["mm[n=64,top_k=8]"], "cudnn,fa2")
    assert readings(snapshot) == {
        "cudnn": {"latency_ms": 0.25, "tflops": 40, "bandwidth_tbs": 1.5, "timing": "cupti"},
        "fa2": {"latency_ms": 0.5, "timing": "cuda-events"},
    }
    assert snapshot.warnings == []


def test_a_command_with_unquoted_commas_is_read():
    assert list(times(flashinfer("mm,0.25,,,,fa2,,64,,True,big,run --shape 1,2,3"))) == [("mm/big[n=64]", "fa2")]


def test_a_column_of_results_is_no_parameter():
    snapshot = read({"a.csv": "routine,median_time,backend,resolved_backend,plan_time_ms,n\nmm,1.5,auto,fa3,0.2,8\n"})
    assert (params(snapshot), snapshot.cases.properties[0]["auto_resolved_backend"]) == ({"n": 8}, "fa3")


def test_a_file_with_only_its_header_is_incomplete():
    assert read({"a.csv": HEADER, "t.xml": suite(case())}).incomplete == ["a.csv: the file holds no benchmarks."]


def test_an_autotuners_choice_is_no_parameter_and_a_failed_check_is_a_failure():
    header = "routine,median_time,backend,n,tactic,relative_l2,refcheck_passed\n"
    snapshot = read({"a.csv": header + "moe,1.5,a,8,17,0.001,True\nmoe,1.5,a,16,3,0.9,False\n"})
    assert outcomes(snapshot) == {"moe[n=8]": "passed", "moe[n=16]": "failed"}
