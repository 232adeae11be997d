"""What docs/interface.md promises is there."""

import importlib
import re

import pytest

from onnxbench import cli
from onnxbench.commands.usage import COMMANDS
from support.project import ROOT

PAGE = (ROOT / "docs" / "interface.md").read_text()


def listed_under(heading):
    """Return the names in the first column of the table under a heading."""
    section = PAGE.split(f"\n## {heading}\n")[1].split("\n## ")[0]
    return set(re.findall(r"`(\w+)`", " ".join(re.findall(r"^\| (.*?) \|", section, re.M))))


def test_every_listed_name_can_be_imported():
    listed = re.findall(r"^\| `(onnxbench[\w.]*)` \| (.*?) \|", PAGE, re.M)
    assert len(listed) > 10
    for module, names in listed:
        for name in re.findall(r"`(\w+)`", names):
            assert hasattr(importlib.import_module(module), name), (module, name)


def test_the_listed_rules_are_the_workflow_s():
    text = "".join(path.read_text() for path in (ROOT / "Snakefile", *ROOT.glob("rules/*.smk")))
    defined = re.findall(r"^(?:rule|checkpoint|use rule \w+ as) (\w+)", text, re.M)
    assert set(defined) == listed_under("Snakemake rules")


def test_the_listed_commands_are_the_program_s():
    assert set(COMMANDS) == listed_under("Commands")


def test_links_between_the_pages_lead_somewhere():
    for page in (ROOT / "README.md", ROOT / "config" / "README.md", *ROOT.glob("docs/*.md")):
        for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            path = page.parent / target if target else page
            assert path.exists(), (page.name, target)
            if anchor:
                titles = re.findall(r"^#+ (.*)", path.read_text().lower(), re.M)
                known = [re.sub(r"[^\w -]", "", title).replace(" ", "-") for title in titles]
                assert anchor in known, (page.name, target, anchor)


@pytest.mark.parametrize("name", COMMANDS)
def test_each_command_s_help_has_two_examples_that_parse(name, capsys):
    with pytest.raises(SystemExit):
        cli.main([name, "--help"])
    examples = re.findall(r"^  onnxbench (.*)", capsys.readouterr().out, re.M)
    assert len(examples) == 2
    for example in examples:
        given = example.split()[1:]
        cli._parsers(name, [])[1][name].parse_intermixed_args(given)
