"""hf-nat installed away from the checkout. Its dependencies are this environment's."""

import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PIP = [sys.executable, "-m", "pip", "--quiet", "--disable-pip-version-check"]
OFFLINE = ["--no-deps", "--no-index", "--no-build-isolation"]


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, timeout=600, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    folder = tmp_path_factory.mktemp("repository")
    for name in ("hf_nat", "trainers"):
        shutil.copytree(ROOT / name, folder / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("setup.cfg", "pyproject.toml", "README.md"):
        shutil.copy(ROOT / name, folder)
    for step in (
        ["init"],
        ["add", "."],
        ["-c", "user.name=test", "-c", "user.email=test@example.org", "commit", "-m", "All"],
    ):
        run("git", *step, cwd=folder)
    return folder


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_it_trains_and_translates(source, repository, corpus_folder, tmp_path):
    package = f"git+{repository.as_uri()}"
    if source == "wheel":
        run(*PIP, "wheel", *OFFLINE, "--wheel-dir", tmp_path, repository)
        [package] = tmp_path.glob("*.whl")
        assert all(name.startswith("hf_nat") for name in zipfile.ZipFile(package).namelist())
    run(*PIP, "install", *OFFLINE, "--target", tmp_path / "site", package)

    away = {"cwd": tmp_path, "env": os.environ | {"PYTHONPATH": str(tmp_path / "site")}}
    assert str(tmp_path) in run(sys.executable, "-c", "import hf_nat; print(hf_nat.__file__)", **away)
    command = tmp_path / "site" / "bin" / "hf-nat"
    flags = [
        "--source-lang",
        "src",
        "--target-lang",
        "tgt",
        "--steps",
        "2",
        "--finetune-epochs",
        "0",
        "--keep-best",
        "0",
    ]
    run(command, "train", "--data", corpus_folder, "--output-dir", "model", *flags, **away)
    assert run(command, "translate", "model", input="old cats sing\n7\n", **away).endswith("\n7\n")


def test_help_imports_nothing_heavy():
    program = "import sys, hf_nat.cli; print({'torch', 'numpy', 'transformers', 'datasets'} & set(sys.modules))"
    assert run(sys.executable, "-c", program) == "set()\n"
