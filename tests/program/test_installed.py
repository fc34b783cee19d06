"""The tree that `cmake --install` makes, after it has been moved."""

import json
import re
import subprocess
import sys

import jsonschema
import numpy as np
import pytest
import yaml
from support import BUILD, MM, ROOT, UTM, read_csv, skip_if_sanitized, stillpoint, tool, write_las


@pytest.fixture(scope="module")
def tree(tmp_path_factory):
    folder = tmp_path_factory.mktemp("installed")
    tool("cmake", "--install", BUILD, "--prefix", folder / "first")
    return (folder / "first").rename(folder / "moved here")


def run(*command):
    return subprocess.run(command, capture_output=True, text=True, env={}, cwd="/", check=True).stdout


def test_nothing_leads_back_to_the_build(tree):
    binaries = [tree / "bin/stillpoint", tree / "bin/stillpoint-view", *tree.glob("lib/**/*.so")]
    assert f"{BUILD}/" not in run("/usr/bin/ldd", *binaries)
    assert [path for path in tree.glob("lib/cmake/*/*") if str(ROOT) in path.read_text()] == []
    assert "x_icp" in run(tree / "bin/stillpoint", "stages")


def test_the_python_package_finds_its_libraries_and_plugins(tree):
    skip_if_sanitized()
    packages = next(tree.glob("lib/python*/site-packages"))
    script = "import sys; sys.path.insert(0, sys.argv[1]); import stillpoint; print(*stillpoint.stages())"
    assert "x_icp" in run(sys.executable, "-c", script, packages).split()
    assert (packages / "stillpoint/py.typed").exists()


@pytest.mark.parametrize("pipeline", ["default", "m3c2"])
def test_a_ramp_from_0_to_10_cm_is_right_at_every_point(tmp_path, tree, pipeline):
    rng = np.random.default_rng(0)
    (x, y), (u, v) = 4 * rng.random((2, 2, 40_000))
    scans = np.array([np.c_[x, y, 0 * x], np.c_[u, v, 0.025 * u]]) + 0.2 * MM * rng.normal(size=(2, 40_000, 3)) + UTM
    files = [write_las(tmp_path / f"{k}.laz", points, "EPSG:32633") for k, points in enumerate(scans)]
    options = "--no-align", "--format", "csv", "-c", pipeline
    run(tree / "bin/stillpoint", "compare", *files, "-o", tmp_path / "out", *options)
    error = read_csv(tmp_path / "out/change.csv")["displacement"] - 0.025 * x
    assert np.isnan(error).mean() < 0.01
    assert np.nanmax(abs(error)) < 1 * MM


@pytest.fixture(scope="module")
def schema(tree):
    content = json.loads((tree / "share/stillpoint/pipeline.schema.json").read_text())
    validator = jsonschema.validators.validator_for(content)
    validator.check_schema(content)
    return validator(content)


def test_the_schema_takes_the_pipelines_that_are_shipped_shown_or_written(tmp_path, tree, schema):
    stillpoint("demo", cwd=tmp_path)
    files = [*tree.glob("share/stillpoint/config/*.yaml"), tmp_path / "stillpoint-demo/pipeline.yaml"]
    manual = "".join(page.read_text() for page in tree.glob("share/doc/stillpoint/docs/*.md"))
    shown = [
        block for block in re.findall(r"^```yaml\n(.*?)^```", manual, re.M | re.S) if re.search("^stages:", block, re.M)
    ]
    for text in [file.read_text() for file in files] + [block for block in shown if "my_icp" not in block]:
        schema.validate(yaml.safe_load(text))


@pytest.mark.parametrize(
    "text",
    [
        "stages: [normal]",
        "stages: [{normals: {raduis: 1}}]",
        "stages: [{icp: {loss: softly}}]",
        "{tolerence: 1mm, stages: [normals]}",
    ],
)
def test_the_schema_refuses_what_the_program_does(tmp_path, schema, text):
    (tmp_path / "mine.yaml").write_text(text)
    assert "mine.yaml:1" in stillpoint("compare", "a", "b", "-o", tmp_path, "-c", tmp_path / "mine.yaml", status=2)
    assert not schema.is_valid(yaml.safe_load(text))


@pytest.mark.parametrize(
    ("typed", "offered"),
    [
        ("com", ["compare"]),
        ("series st", ["status"]),
        ("compare a.laz b.laz --tol", ["--tolerance"]),
        ("compare --format l", ["laz", "las"]),
        ("compare -c m", ["m3c2", "multiscale"]),
        ("compare --set regions.min_a", ["regions.min_area="]),
        ("compare be", []),  # Left to the shell, which offers files.
    ],
)
def test_bash_completes(tree, typed, offered):
    script = """source "$1/share/bash-completion/completions/stillpoint"
        COMP_WORDS=("$1/bin/stillpoint") COMP_LINE="stillpoint $2" COMP_POINT=999
        _stillpoint; echo "${COMPREPLY[@]}"
    """
    assert run("/bin/bash", "-c", script, "-", tree, typed).split() == offered


def test_every_command_has_examples_and_the_version_is_the_recipes():
    commands = re.findall(r"^  ([a-z]+)  +[A-Z]", stillpoint("--help").split("SUBCOMMANDS")[1], re.M)
    assert {"compare", "series", "evaluate"} <= set(commands)
    for command in commands:
        assert f"stillpoint {command}" in stillpoint(command, "--help").split("Examples:")[1]
    assert yaml.safe_load((ROOT / "recipe/recipe.yaml").read_text())["package"]["version"] in stillpoint("--version")
