from dataclasses import dataclass

import numpy as np

from nightbench_schemas import codec
from nightbench_verdicts.columns import Table, column


@dataclass(eq=False)
class Older(Table):
    value: np.ndarray = column(np.float64, 1.5)


@dataclass(eq=False)
class Newer(Table):
    remark: np.ndarray = column(object, None)
    value: np.ndarray = column(np.float64, np.nan)


def test_a_table_opens_without_a_column_of_texts_that_was_added_since():
    decoder = codec.Decoder(codec.encode(*Older.blank(2).encode()))
    table = Newer.decode(decoder.header, decoder)
    assert (table.remark.tolist(), table.value.tolist()) == ([None, None], [1.5, 1.5])
