"""The pages on access and operations keep up with the code."""

from pathlib import Path

from nightbench_service.auth.access import GRANTS
from nightbench_service.config import PREFIX, Config

DOCS = Path(__file__).parents[2] / "docs"
ROWS = {
    "read": "read a private project",
    "upload_pull_request": "upload a pull request's run",
    "upload": "upload a branch's run",
    "queue": "queue, cancel",
    "work": "claim jobs",
    "triage": "triage findings",
    "admin": "change settings",
}


def test_every_setting_of_the_service_is_listed():
    page = (DOCS / "operations.md").read_text()
    assert [name for name in Config.model_fields if f"`{PREFIX}{name.upper()}`" not in page] == []


def test_the_table_of_roles_is_what_the_service_grants():
    lines = (DOCS / "access.md").read_text().splitlines()

    def cells(start):
        return [
            cell.strip(" `") for cell in next(line for line in lines if line.startswith(f"| {start}")).split("|")[2:-1]
        ]

    roles = cells("may |")
    stated = {role: {name for name, row in ROWS.items() if cells(row)[place]} for place, role in enumerate(roles)}
    assert stated == GRANTS
