from tests.verdicts.lab import Lab, bench_id, case, check_id, commit, failing, findings, sha


def test_cases_are_grouped_by_the_commit_that_touched_them_or_else_by_op():
    commits = [commit("docs", "README.md"), commit("both", "lib/gemm.py", "lib/conv.py"), commit("misc", "lib/util.py")]
    report = Lab(24).night(slow={0: 1.2, 4: 1.5, 1: 1.1, 9: 1.15, 2: 1.3}, commits=commits)
    assert [finding.cases for finding in report.findings] == [
        [bench_id(4), bench_id(0)],
        [bench_id(2)],
        [bench_id(9), bench_id(1)],
    ]
    first = report.findings[0]
    assert (first.suspects, set(first.commit_range)) == ([sha("both")], {sha("both"), sha("misc"), sha("docs")})
    assert first.suspect_details[0].paths == ["lib/gemm.py", "lib/conv.py"]
    assert (first.first_bad.commit, first.last_good.commit, first.blame) == (sha(7), sha(6), "kernel")
    assert first.title.startswith("test_conv[4] slowed from ")
    assert first.title.endswith(", with 1 more case")
    assert case(report, 0).finding == first.id


def test_many_unexplained_slowdowns_make_few_findings():
    report = Lab(40).night(slow={index: 2 - index / 10 for index in range(8)})
    assert sorted(len(finding.cases) for finding in report.findings) == [1, 1, 1, 5]


def test_the_range_starts_at_the_cases_last_reading():
    lab = Lab(tests=2)
    everything = [bench_id(index) for index in range(16)]
    lab.night(without=everything, commits=[commit("culprit", "lib/gemm.py")])
    lab.nights(40, without=everything)
    (finding,) = findings(lab.night(slow={0: 2}), "regression")
    assert (finding.suspects[0], len(finding.suspects), finding.last_good.commit) == (sha("culprit"), 42, sha(6))


def test_a_change_just_over_the_bar_of_a_short_history_has_too_little_evidence():
    certainties = [Lab(runs=1, noise=0).night(slow={0: factor}).findings[0].certainty for factor in (1.025, 1.5)]
    assert certainties == ["insufficient", "observed"]


def test_a_fresh_failure_leads_unless_a_kernel_is_many_times_slower():
    def order(factor):
        lab = Lab(tests=2)
        lab.night(slow={0: factor})
        return [finding.kind for finding in lab.night(slow={0: factor}, edit={check_id(0): failing()}).findings]

    assert (order(1.5), order(22)) == (["failure", "regression"], ["regression", "failure"])
