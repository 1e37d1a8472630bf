"""What pyproject.toml, constraints.txt, the README and `make` say about versions and platforms."""

import os
import re
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name
from packaging.version import Version

from scripts.platforms import PLATFORMS, refusal, this_machine

ROOT = Path(__file__).parents[2]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
DECLARED = sorted({*PROJECT["dependencies"]}.union(*PROJECT["optional-dependencies"].values()))
PINS = [Requirement(line) for line in (ROOT / "constraints.txt").read_text("utf-8").splitlines() if line[0] != "#"]
# The pin is what transformers needs. CI also tests this version, which a plain install brings.
ALSO_TESTED = {"tokenizers": "1.0"}
BREAKS_IN_MINOR_RELEASES = {"dagster", "dagster-webserver", "sqlglot"}


def first_untested(name, tested):
    if tested.major > 2000:
        return f"{tested.major + 2}"
    if tested.major == 0 or name in BREAKS_IN_MINOR_RELEASES:
        return f"{tested.major}.{tested.minor + 1}"
    return f"{tested.major + 1}"


@pytest.mark.parametrize("requirement", list(map(Requirement, DECLARED)), ids=lambda requirement: requirement.name)
def test_each_dependency_has_a_floor_and_ends_with_the_series_that_was_tested(requirement):
    name = canonicalize_name(requirement.name)
    pinned = [Version(one.version) for pin in PINS if canonicalize_name(pin.name) == name for one in pin.specifier]
    assert pinned and all(version in requirement.specifier for version in pinned)
    bounds = {one.operator: one.version for one in requirement.specifier}
    if "==" not in bounds:
        assert bounds.keys() == {">=", "<"}
        assert bounds["<"] == first_untested(name, max(*pinned, Version(ALSO_TESTED.get(name, "0"))))


def test_the_readme_and_the_package_name_the_platforms_and_pythons_whose_wheels_ci_resolves():
    listed = [
        line[2:] for line in (ROOT / "README.md").read_text("utf-8").splitlines() if re.match("- .*, with Python", line)
    ]
    assert listed == [platform.describe() for platform in PLATFORMS]
    admitted = SpecifierSet(PROJECT["requires-python"]).filter(f"3.{minor}" for minor in range(30))
    assert set(admitted) == {python for platform in PLATFORMS for python in platform.pythons}


@pytest.mark.parametrize(
    ("machine", "message"),
    [
        (("Linux", "x86_64", "2.36", "3.10"), "needs Python 3.11 to 3.14 here, and this is 3.10"),
        (("Linux", "aarch64", "2.41", "3.15"), "needs Python 3.11 to 3.14"),
        (("Darwin", "arm64", "26.1", "3.14"), "PYTHON=python3.13"),
        (("Darwin", "x86_64", "15.2", "3.12"), "not built for Darwin on x86_64"),
        (("Darwin", "arm64", "13.6.1", "3.12"), "(version 13.6.1)"),
        (("Linux", "x86_64", "2.17", "3.12"), "(glibc 2.17)"),
        (("Linux", "x86_64", "", "3.12"), "(no glibc)"),
        (("Windows", "win-arm64", "10.0.26100", "3.12"), "Windows 10 or later on x86-64"),
    ],
)
def test_another_platform_or_python_is_told_what_it_needs(machine, message):
    assert message in refusal(*machine)


def test_supported_machines_pass():
    machines = [this_machine(), ("Darwin", "arm64", "14.0", "3.11"), ("Windows", "win-amd64", "10.0.19045", "3.13")]
    assert [refusal(*machine) for machine in machines] == [None] * 3


@pytest.mark.skipif(os.name == "nt", reason="The Makefile is for POSIX systems")
def test_make_demo_refuses_before_it_installs_anything(tmp_path):
    (tmp_path / "sitecustomize.py").write_text("import platform; platform.machine = lambda: 'riscv64'")
    # `false` stands in for pip, so that a check which is missing fails at once too.
    command = ["make", "demo", f"PYTHON={sys.executable}", f"VENV={tmp_path / 'venv'}", "INSTALL=false"]
    environment = os.environ | {"PYTHONPATH": str(tmp_path)}
    done = subprocess.run(command, cwd=ROOT, env=environment, capture_output=True, text=True)
    assert done.returncode and "on riscv64" in done.stderr and not (tmp_path / "venv").exists()
