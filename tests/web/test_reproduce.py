from nightbench_web.reproduce import reproduce_command


def test_the_runners_command_follows_a_checkout():
    command = reproduce_command("0123456789abcdef", {"reproduce": "nightbench run --case a::test_b"})
    assert command == "git checkout 0123456789ab && nightbench run --case a::test_b"


def test_a_case_of_another_harness_has_none():
    assert reproduce_command("0123456789abcdef", {"op": "gemm"}) is None
