import pytest

from tests.client.helpers import command_runner


@pytest.fixture
def nightbench(capsys):
    """The command in this process, which saves the second that a new one spends on imports."""
    return command_runner(capsys)
