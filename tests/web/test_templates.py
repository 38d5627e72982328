"""Every page in real Chromium: light on a desktop, then dark on a phone."""

import re

import pytest

from nightbench_schemas.meta import Meta
from nightbench_snapshots.build import SnapshotBuilder
from tests.support.browser import DESKTOP, LAPTOP, PHONE, Visitor
from tests.support.kernels import SPILLING, kernel, launching
from tests.support.nights import bench_id, commit, sha
from tests.support.service import ADMIN_TOKEN
from tests.web.every_page import ROUTES, address_of, values_of

PAGES = f"""
    / /docs /workers /signin /showcase /showcase/runs /showcase/runs/{{bad}} /showcase/findings
    /showcase/findings/{{regression}} /showcase/findings/{{failure}} /showcase/case?id={bench_id("gemm")}
    /showcase/compare /showcase/compare/{sha(3)}...main /showcase/pull/12 /showcase/rivals /showcase/roofline
    /showcase/compile /showcase/health /showcase/jobs /showcase/signoff/{sha(7)} /showcase/triage
    /showcase/digest?since=2026-01-01 /showcase/commits/{sha(7)}
"""
# The reference has over a hundred folded tables that are all alike, and axe-core takes long over them.
UNFOLD = "document.querySelectorAll('details').forEach((part, at) => (at < 12 ? (part.open = true) : part.remove()))"
LONG_RIVALS = ("flashinfer-fp8-blockscale-sm90-persistent", "torch_compile_max_autotune_no_cudagraphs", "Aa" * 30)


def is_listed(route):
    return any(re.fullmatch(re.sub(r"\{\w+\}", "[^/]+", route), page.partition("?")[0]) for page in PAGES.split())


@pytest.fixture(scope="module")
def admin(chromium, site):
    with Visitor(chromium, site.url) as visitor:
        visitor.context.request.post("/signin", form={"token": ADMIN_TOKEN})
        yield visitor


@pytest.mark.parametrize("path", PAGES.split())
def test_a_page_is_accessible_in_both_themes_and_fits_a_phone(admin, ids, path):
    admin.page.set_viewport_size(DESKTOP)
    admin.page.emulate_media(color_scheme="light")
    page = admin.open(path.format_map(ids))
    page.evaluate(UNFOLD)
    assert admin.violations() == []
    assert admin.cut_off() == []
    page.emulate_media(color_scheme="dark")
    admin.resize(PHONE)
    assert admin.violations() == []
    assert admin.cut_off() == []
    assert admin.faults == []


def test_every_other_page_fits_a_phone(admin, site, ids):
    """But for a person's own page, which the tests of signing in look at."""
    values = values_of(site.api, "showcase")
    admin.page.set_viewport_size(PHONE)
    for route in ROUTES:
        if not is_listed(route) and route != "/settings":
            admin.open(address_of(route, values))
            assert (route, admin.cut_off(), admin.faults) == (route, [], [])


def test_long_names_wide_tables_and_close_roofs_fit_a_laptop_and_a_phone(admin, site, project):
    for number, launched in enumerate([kernel(), kernel(), SPILLING], 1):
        builder = SnapshotBuilder()
        for place, dtype in enumerate(("float8_e4m3fn", "bfloat16", "float32")):
            timed = {"op": "gemm", "ours_latency_ms": launched["ms"], "ours_dtype": dtype}
            work = {"ours_flops": 10 ** (10 - 3 * place), "ours_bytes": 1e7}
            rivals = {f"{name}_{key}": 0.1 for name in LONG_RIVALS for key in ("latency_ms", "ratio")}
            properties = timed | work | rivals | launching(launched | {"grid": [131072, 1024, 64]})
            builder.add(f"bench::gemm[{dtype}]", "benchmark", "passed", properties=properties)
        meta = Meta(commit=sha(number), environment={"gpu": "NVIDIA H200", "driver": f"580.{number}"})
        site.api.upload(builder.build(meta, [commit(number, number - 1)]), project, imported=True)
    for path in ("case?id=bench::gemm[float32]", "roofline", "rivals"):
        admin.page.set_viewport_size(LAPTOP)
        admin.open(f"/{project}/{path}")
        assert (path, admin.cut_off()) == (path, [])
        for screen in (PHONE, LAPTOP):
            admin.resize(screen)
            assert (path, admin.cut_off()) == (path, [])
    assert admin.page.locator("#cases .capped").first.inner_text() in LONG_RIVALS


@pytest.mark.parametrize(
    ("harm", "fault"),
    [
        ("document.querySelector('.stacked').classList.remove('stacked')", "cut by"),
        ("document.querySelector('h1').style.width = '600px'", "the page is wider than the screen"),
        ("document.querySelector('h2').style.margin = '0 -30px'", "outside its card"),
        ("document.querySelector('.legendtext').textContent = 'a long name '.repeat(9)", "cut in a chart"),
    ],
)
def test_what_is_cut_off_is_found(admin, ids, harm, fault):
    admin.page.set_viewport_size(PHONE)
    admin.open("/showcase/compile" if "legend" in harm else "/showcase/triage").evaluate(harm)
    assert any(found.startswith(fault) for found in admin.cut_off())


def test_axe_does_find_faults(admin):
    admin.open("/signin").evaluate("document.querySelector('button.primary').textContent = ''")
    assert [violation.partition(":")[0] for violation in admin.violations()] == ["button-name"]
