import numpy as np
import pytest

from nightbench_schemas.codec import CodecError, Decoder, VersionError, compress, decompress, encode


@pytest.mark.parametrize(
    "array",
    [
        np.arange(6, dtype=np.float16).reshape(2, 3).T,
        np.empty((0, 3)),
        np.array([1, 2], ">i4"),
        np.array([(1, 0.5)], [("key", "<u8"), ("value", "<f8")]),
    ],
    ids=["transposed", "empty", "big-endian", "records"],
)
def test_arrays_come_back_in_order(array):
    decoder = Decoder(encode({"unit": "µs"}, [np.array([True]), array]))
    assert decoder.header == {"unit": "µs"}
    assert decoder.array(bool, 1).tolist() == [True]
    assert np.array_equal(decoder.array(array.dtype, *array.shape), array)


def test_the_layout_is_that_of_stored_snapshots():
    assert encode({"a": 1}, [np.array([2], np.int32)]) == b'\7\0\0\0\0\0\0\0{"a":1}\2\0\0\0'


@pytest.mark.parametrize("kept", [0, 9, -1])
def test_data_that_is_cut_off_is_refused(kept):
    with pytest.raises(CodecError):
        Decoder(encode({}, [np.zeros(2)])[:kept]).array(np.float64, 2)


def test_another_version_is_told_from_damage():
    data = compress(b"v1", b"content", level=1)
    assert decompress(b"v1", data) == b"content"
    with pytest.raises(VersionError):
        decompress(b"v2", data)
    with pytest.raises(CodecError, match="checksum"):
        decompress(b"v1", data.replace(b"content", b"contest"))
