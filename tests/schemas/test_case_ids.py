import pytest

from nightbench_schemas.case_ids import label_value, split_settings, steady_id, with_label


@pytest.mark.parametrize(
    ("shape", "first", "second"),
    [
        ("t[<function gelu at {}>]", "0x7f12ab34cd50", "0x10a3c5e20"),
        ("t[<Mock id='{}'>]", "140234567890123", "139876543210987"),
        ("Copy/ptr:{}", "0x55d0c3a1b2c0", "0x7ffd1234abc8"),
        ("t[a.Config@{}]", "1b6d3586", "4554617c"),
        ("t[/tmp/{}/w.bin]", "tmpab_12xyz", "tmp9k2mmq0p"),
        ("t[/tmp/{}/w.bin]", "tmp.Ab12Cd34Ef", "tmp.zZ98yY76xX"),
        ("t[/tmp/pytest-of-{}/w0]", "ci/pytest-3", "root/pytest-12/popen-gw1"),
        ("copy::Device={} N=2^20", "0", "3"),
        ("t[cuda:{}-float16]", "0", "7"),
        ("t[device(type='cuda', index={})]", "1", "2"),
    ],
)
def test_an_accident_of_the_run_is_no_part_of_an_id(shape, first, second):
    assert steady_id(shape.format(first)) == steady_id(shape.format(second))


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("t[<function gelu at 0x7f12ab34cd50>]", "t[<function relu at 0x7f12ab34cd50>]"),
        ("t[0xdeadbeef]", "t[0xcafebabe]"),
        ("t[0x7fffffffffff]", "t[0x7f0000000000]"),
        ("t[1024x7168000000000]", "t[1024x7169000000000]"),
        ("t[cuda:0-cuda:0]", "t[cuda:0-cuda:1]"),
        ("t[num_devices=2]", "t[num_devices=4]"),
        ("t[/tmp/small.bin]", "t[/tmp/large.bin]"),
    ],
)
def test_what_was_chosen_stays_in_it(first, second):
    assert steady_id(first) != steady_id(second)


def test_labels_are_short_and_can_be_taken_off():
    first, second = (label_value(f"image@sha256:{'0' * 63}{digit}") for digit in "12")
    assert (len(first), first != second) == (40, True)
    labelled = with_label(with_label("t[a=1]", f"image={first}"), "tiled")
    assert split_settings(labelled) == ("t[a=1] @tiled", {"image": first})
