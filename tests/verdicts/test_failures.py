import pytest

from nightbench_verdicts.failures import FailedCase, diagnose, signature

RIVAL_TRACEBACK = """
    def baseline_fn(q):
>       return attend(q, table=1)
E       TypeError: unexpected keyword

benchmarks/bench_attention.py:46: TypeError
"""
OWN_TRACEBACK = "mylib/kernels/gemm.py:12: in launch\n    run()\nE   TypeError: unexpected keyword"
OUT_OF_MEMORY = "CUDA out of memory. GPU 0 has a total capacity of 139.8 GiB. {}And this process has 9 GiB"


@pytest.mark.parametrize(
    ("scene", "blame"),
    [
        (FailedCase("OSError: [Errno 28] No space left on device"), "machine"),
        (FailedCase("RuntimeError: CUDA error: CUDA-capable device(s) is/are busy or unavailable"), "machine"),
        (FailedCase("worker 'gw3' was killed while running it"), "machine"),
        (FailedCase("exited", fault="oom_killed"), "machine"),
        (FailedCase(OUT_OF_MEMORY.format("Process 12 has 120.5 GiB memory in use. ")), "machine"),
        (FailedCase(OUT_OF_MEMORY.format("")), "unattributed"),
        (FailedCase("AssertionError: assert 'No space left on device' in log"), "kernel"),
        (FailedCase("ValueError: x", "    # retried on: No space left on device\nE   ValueError: x"), "unattributed"),
        (FailedCase("", "Traceback (most recent call last):\nOSError: No space left on device"), "machine"),
        (FailedCase("Tensor-likes are not close!", subject_timed=True, rivals=["torch"]), "kernel"),
        (FailedCase("CUDA error: an illegal memory access", subject_timed=True, rivals=["torch"]), "kernel"),
        (FailedCase("Failed: 7 of 16 elements differ from the reference"), "kernel"),
        (FailedCase("crashed with SIGSEGV", fault="crash"), "kernel"),
        (FailedCase("TypeError: unexpected keyword", OWN_TRACEBACK, "", ["mylib"], True, ["torch"]), "kernel"),
        (FailedCase("TypeError: unexpected keyword", RIVAL_TRACEBACK, subject_timed=True), "rival"),
        (FailedCase("TypeError: unexpected keyword", RIVAL_TRACEBACK), "unattributed"),
        (FailedCase("ModuleNotFoundError: No module named 'flash_attn'", rivals=["flash-attn"]), "rival"),
        (FailedCase("ModuleNotFoundError: No module named 'torch'", rivals=["torch"]), "unattributed"),
        (FailedCase("KeyError: 1", "/ci/mylib/tests/test_a.py:3: KeyError", packages=["mylib"]), "unattributed"),
        (FailedCase("KeyError: 1", '  File "/ci/mylib/mylib/a.py", line 3, in f', packages=["mylib"]), "kernel"),
        (FailedCase(""), "unattributed"),
    ],
)
def test_attribution_comes_with_its_evidence(scene, blame):
    failure = diagnose(scene)
    assert (failure.blame, bool(failure.evidence)) == (blame, blame != "unattributed")
    assert failure.summary


@pytest.mark.parametrize(
    ("first", "second", "same"),
    [
        ("max error 0.25 at (1, 2)", "max error 1.5e-03 at (7, 8, 9)", True),
        ("bad pointer 0x7f3a in /tmp/a1/x.so", "bad pointer 0x11 in /var/b/y.so", True),
        ("error is nan", "error is 0.3", True),
        ("no kernel for float16", "no kernel for float32", False),
        ("TypeError: x", "ValueError: x", False),
    ],
)
def test_signatures_ignore_what_differs_between_shapes(first, second, same):
    assert (signature(first) == signature(second)) == same


def test_the_summary_is_the_first_line_without_pytests_prefix():
    assert diagnose(FailedCase("\nFailed: 7 elements differ\nmore")).summary == "7 elements differ"
