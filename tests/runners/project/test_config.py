import re
from pathlib import Path

import pytest

from nightbench_runners.project.config import BuiltinConfig, Config, ConfigError, Suite, find_config, read_config
from tests.support.shared_data import ROOT

SUITE = '[suites.a]\npytest = "tests"\n'


def read(tmp_path, text):
    (tmp_path / "nightbench.toml").write_text(text)
    return find_config(tmp_path)


def test_strings_stand_for_lists(tmp_path):
    config = read(tmp_path, """setup = "make all"\n[suites.a]\npytest = "tests -k 'a or b'"\n""")
    assert config.setup == ["make all"]
    assert config.suites["a"].pytest == ["tests", "-k", "a or b"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("[suites", "not valid TOML"),
        ("", "suites: Field required"),
        (SUITE + "timout = 3", "suites.a.timout: no such setting"),
        (SUITE + 'command = "x"', "exactly one of"),
        ("[suites.a]", "exactly one of"),
        (SUITE + "timeout = 0", "suites.a.timeout"),
        (SUITE + 'results = "*.xml"', "go with `command`"),
        ('[suites.a]\ncommand = "x"\ncase_timeout = 1', "use `timeout`"),
        ('[suites.a]\nscripts = "/etc"', "relative to the repository"),
        ('[suites."../a"]\npytest = ""', "suites.../a"),
        ('[suites.a]\npytest = "\'open"', "No closing quotation"),
        ('image = "--privileged"\n' + SUITE, "image"),
        (SUITE + '[checks]\nbusy = "maybe"', "checks.busy"),
    ],
)
def test_a_mistake_is_named_with_its_file(tmp_path, text, cause):
    with pytest.raises(ConfigError, match=r"nightbench\.toml") as raised:
        read(tmp_path, text)
    assert cause in str(raised.value)


def test_without_a_file_the_builtin_suites_run_but_a_named_file_must_exist(tmp_path):
    assert isinstance(find_config(tmp_path), BuiltinConfig)
    with pytest.raises(ConfigError, match=r"other\.toml: No such file"):
        find_config(tmp_path, tmp_path / "other.toml")
    with pytest.raises(ConfigError, match="is not a folder"):
        find_config(tmp_path / "absent")


def test_suites_keep_the_order_of_the_file(tmp_path):
    config = read(tmp_path, SUITE.replace(".a", ".z") + SUITE)
    assert list(config.chosen(["a", "z"])) == ["z", "a"]
    with pytest.raises(ConfigError, match="no suite 'b'; the suites are z, a"):
        config.chosen(["b"])


def test_the_docs_name_every_setting_and_their_examples_are_valid(tmp_path):
    page = (ROOT / "docs" / "suites.md").read_text()
    assert [name for name in {**Config.model_fields, **Suite.model_fields} if f"`{name}`" not in page] == []
    examples = re.findall(r"```toml\n(.*?)```", page, re.DOTALL)
    assert examples
    for example in examples:
        assert read(tmp_path, example if "[suites." in example else example + SUITE).suites
    assert read_config(Path(ROOT, "examples/kernels/nightbench.toml")).subject == "minikernels"
