import re

import pytest
from pydantic import ValidationError

from benchmarks.openapi import check_api
from nightbench_schemas.api import UploadFields


def test_no_request_gets_a_5xx_or_an_answer_that_the_document_does_not_describe(postgres, tmp_path):
    """On PostgreSQL, which refuses values that SQLite takes."""
    bounds = ["--phases", "examples,fuzzing", "--max-examples", "3", "--generation-deterministic", "--no-shrink"]
    result = check_api(tmp_path, postgres.create_database(), *bounds, capture_output=True)
    assert result.returncode == 0, result.stdout + result.stderr
    assert re.search(r"Selected: (\d+)/\1\s+Tested: \1\b", result.stdout), result.stdout


def test_a_wrong_method_is_told_all_the_right_ones(api):
    assert api.request("PUT", "/projects/kernels/runs").headers["allow"] == "GET, POST, DELETE"


@pytest.mark.parametrize("number", ["20260403", "2026", "-1.5"])
def test_a_number_is_not_taken_for_a_date(number):
    with pytest.raises(ValidationError, match="it must be a date"):
        UploadFields(date=number)
