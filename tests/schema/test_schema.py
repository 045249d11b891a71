"""`clouni schema`, under an independent validator and an editor's reading of YAML."""

import json
import os
import subprocess
from pathlib import Path

import pytest
from jsonschema import Draft7Validator
from ruamel.yaml import YAML, YAMLError
from ruamel.yaml.constructor import SafeConstructor

ROOT = Path(__file__).parents[2]
CLOUNI = Path(os.environ.get("CARGO_TARGET_DIR", ROOT / "target")) / "debug/clouni"
HEAD = "tosca_definitions_version: tosca_simple_yaml_1_3\n"

# JSON has no dates.
SafeConstructor.add_constructor("tag:yaml.org,2002:timestamp", SafeConstructor.construct_yaml_str)


def clouni(*arguments):
    return subprocess.run([CLOUNI, *arguments], capture_output=True, text=True)


@pytest.fixture(scope="module")
def validator():
    schema = json.loads(clouni("schema").stdout)
    Draft7Validator.check_schema(schema)
    return Draft7Validator(schema)


def mistakes(validator, source):
    document = json.loads(json.dumps(YAML(typ="safe").load(source)))
    return [f"{error.json_path}: {error.message:.200}" for error in validator.iter_errors(document)]


def test_the_examples_the_starters_and_the_built_in_types_pass(validator):
    folders = [ROOT / name for name in ("examples", "src/cli/commands/starters", "src/tosca")]
    files = [file for folder in folders for file in folder.rglob("*.yaml")]
    files = [file for file in files if "\ntosca_definitions_version: t" in "\n" + file.read_text()]
    assert len(files) > 15
    for file in [*files, ROOT / "tests/front_end/everything.yaml"]:
        assert mistakes(validator, file) == [], file


def test_outside_templates_that_clouni_accepts_pass(validator):
    """Where a copy of them lies beside the checkout; else the bundled examples stand in."""
    corpus = ROOT.parent / "shared/corpus"
    files = sorted((corpus if corpus.exists() else ROOT / "examples").rglob("*.y*ml"))
    verdicts = json.loads(clouni("validate", "--json", *files).stdout)["files"]
    accepted = [Path(verdict["file"]) for verdict in verdicts if verdict["valid"]]
    assert len(accepted) > 5
    found, unread = {}, []
    for file in accepted:
        try:
            found[file] = mistakes(validator, file)
        except YAMLError:
            unread.append(file)
    assert {file: wrong for file, wrong in found.items() if wrong} == {}
    assert len(unread) <= len(accepted) // 50, unread


@pytest.mark.parametrize(
    ("node", "place"),
    [
        ("{type: Compute, propertys: {}}", ""),
        ("{type: Compute, properties: {public_adress: auto}}", ".properties"),
        ("{type: Compute, capabilities: {hots: {}}}", ".capabilities"),
        (
            "{type: tosca.nodes.Compute, capabilities: {host: {properties: {num_cpus: many}}}}",
            ".capabilities.host.properties.num_cpus",
        ),
        (
            "{type: Compute, capabilities: {host: {properties: {mem_size: 4}}}}",
            ".capabilities.host.properties.mem_size",
        ),
        (
            "{type: Compute, capabilities: {endpoint: {properties: {initiator: me}}}}",
            ".capabilities.endpoint.properties.initiator",
        ),
        (
            "{type: Compute, properties: {networks: {default: {name: a}}}}",
            ".properties.networks",
        ),
        ("{type: Compute, properties: {image: {get_inptu: a}}}", ".properties.image"),
        ("{type: openstack.nodes.Network, properties: {nmae: a}}", ".properties"),
        ("{type: kubernetes.nodes.Application, properties: {args: a}}", ".properties.args"),
        ("{type: Root, requirements: [{dependency: {nod: a}}]}", ".requirements[0].dependency"),
        (
            "{type: Root, interfaces: {Standard: {create: {implementaton: a.yml}}}}",
            ".interfaces.Standard.create",
        ),
    ],
)
def test_a_mistake_is_found_where_it_is(validator, tmp_path, node, place):
    template = tmp_path / "template.yaml"
    template.write_text(f"{HEAD}topology_template: {{node_templates: {{it: {node}}}}}")
    assert clouni("validate", template).returncode == 2
    places = [mistake.split(": ")[0] for mistake in mistakes(validator, template)]
    assert places == [f"$.topology_template.node_templates.it{place}"]
