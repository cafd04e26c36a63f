import re
import subprocess
import sys

import pytest

from tests.support.installation import ROOT


@pytest.fixture
def pip(installation, tmp_path):
    """Runs pip in a new environment outside the checkout, whose `satelit` command `installation` then uses."""
    programs = tmp_path / "environment/bin"
    subprocess.run([sys.executable, "-m", "venv", programs.parent], check=True)
    installation.program = [programs / "satelit"]
    installation.environment.pop("PYTHONPATH", None)

    def run(*arguments):
        subprocess.run([programs / "pip", "--quiet", *arguments], cwd=tmp_path, check=True, timeout=600)

    return run


@pytest.fixture
def install(pip, tmp_path):
    """The package's own metadata decides what is installed with it; the lock decides only the versions."""
    versions = tmp_path / "versions.txt"
    versions.write_text("\n".join(re.findall(r"^\S+==[^\\\n]+", (ROOT / "requirements.txt").read_text(), re.MULTILINE)))
    return lambda source: pip("install", "--no-compile", "--constraint", versions, source)


@pytest.fixture
def wheel(pip, tmp_path):
    pip("wheel", "--no-deps", "--wheel-dir", "dist", ROOT)
    [built] = tmp_path.glob("dist/*.whl")
    return built
