"""Runs the manual's Python samples, with NumPy and PyTorch installed."""

import os
import pathlib

import pytest
import samples
from samples import Sample

TEST_DIRECTORY = pathlib.Path("tests/docs").absolute()
SITE = pathlib.Path("integrations/python/site").absolute()


@pytest.mark.parametrize("sample", samples.select("python"), ids=str)
def test_sample(sample: Sample, tmp_path: pathlib.Path) -> None:
    sample.skip_if_marked()
    if "compile" in sample.options:
        compile(sample.code, str(sample), "exec")
        return
    context = "" if "import accel" in sample.code else "from context import *"
    program = f"{context}\n{sample.with_hidden_code()}"
    command = [os.environ["SAMPLES_PYTHON"], "-P", "-c", program]
    environment = {"PYTHONPATH": f"{SITE}:{TEST_DIRECTORY}"}
    sample.check_output(
        samples.run(*command, directory=tmp_path, environment=environment)
    )
