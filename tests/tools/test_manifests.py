import pytest

from nirb_tools import load_manifest, network_settings
from nirb_tools.runner.forward import forward_model
from nirb_tools.runner.manifest import built_in_studies

BOMB = "a: &a [1, 1, 1, 1, 1, 1, 1, 1, 1, 1]\n" + "".join(
    f"{new}: &{new} [{', '.join([f'*{old}'] * 10)}]\n"
    for old, new in zip("abcdefgh", "bcdefghi", strict=True)
)


@pytest.mark.parametrize("name", built_in_studies())
def test_the_books_studies_take_the_path_of_any_other_simulator(name):
    manifest = load_manifest(name)
    model = forward_model(manifest)
    assert model.call.module.startswith("nirb_cases.")
    assert all("nirb_cases" in path.parts for path in model.sources if path.suffix == ".py")
    quick, full = manifest.profile("quick"), manifest.profile("full")
    assert quick.training_runs <= full.training_runs and quick.settings != full.settings
    for field, network in manifest.networks.items():
        assert f"--field {field}" in network.command and network_settings(name, field)["layers"]


def test_a_bare_exponent_is_a_number(study):
    assert load_manifest(study).parameters[1].high == 1e21


@pytest.mark.parametrize(
    "old, new, cause",
    [
        ("training_runs", "trainng_runs", "'trainng_runs' \\(is it 'training_runs'"),
        ("scale: log", "scal: log", "parameters.b.scal"),
        ("[1, 2]", "[2, 1]", "'a'.*low first"),
        ("[1, 2]", "[one, 2]", "parameters.a.range"),
        ("  a:", "  b:", "'b' is given twice"),
        ("  a:", "  time:", "'time' cannot name a parameter"),
        ("solver:solve", "{command: x, output: y, uneven_ends: true}", "goes with 'times: last'"),
        ("solver:solve", "{command: x, output: y, environment: {OMP_NUM_THREADS: all}}", "whole"),
        ("runs: 5", "runs: 5000000", "training_runs"),
        ("solver:solve", "[" * 30 + "]" * 30, "past the limit"),
        ("forward", BOMB + "forward", "past the limit"),
        ("forward", "#" * 1_000_000 + "\nforward", "larger than the limit"),
    ],
    ids=lambda text: text[:20],
)
def test_a_bad_manifest_is_refused_with_its_cause(study, old, new, cause):
    study.write_text(study.read_text().replace(old, new))
    with pytest.raises(ValueError, match=cause):
        load_manifest(study)
