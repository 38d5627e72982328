from nightbench_schemas.verdict_settings import CaseRule, VerdictSettings
from nightbench_verdicts.ab.thresholds import min_change_rules, min_changes, resolutions

IDS = ["k::gemm", "k::gemm_small", "k::relu"]
SETTINGS = VerdictSettings(
    min_change=0.005,
    rules=[
        CaseRule(pattern="*gemm*", min_change=0.002),
        CaseRule(pattern="*small", min_change=0.05),
        CaseRule(pattern="*relu", experimental=True),
    ],
)


def test_settings_make_the_measuring_finer_and_never_coarser():
    assert min_changes(IDS, SETTINGS) == [0.002, 0.05, 0.005]
    assert resolutions(IDS, SETTINGS, 0.01) == [0.002, 0.01, 0.005]
    assert resolutions(IDS, VerdictSettings(), 0.1) == [0.1] * 3


def test_a_workers_rules_give_every_case_the_same_threshold_as_the_settings():
    received = VerdictSettings(rules=[rule.model_dump() for rule in min_change_rules(SETTINGS)])
    assert min_changes(IDS, received) == min_changes(IDS, SETTINGS)
    assert min_change_rules(VerdictSettings()) == []
