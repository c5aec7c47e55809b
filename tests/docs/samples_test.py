"""Builds and runs the manual's C, C++, kernel and shell samples, as a user would."""

import os
import pathlib
import re
import shutil

import pytest
import samples
from samples import Sample

TEST_DIRECTORY = pathlib.Path("tests/docs").absolute()
PREFIX = TEST_DIRECTORY / "home/accel"
INCLUDE = re.compile(r"^#include .*", re.MULTILINE)
COMPILERS = {"c": ["gcc", "-std=c11"], "cpp": ["g++", "-std=c++20"]}


def is_program(sample: Sample) -> bool:
    return "int main(" in sample.code


def is_fragment(sample: Sample) -> bool:
    """Fragments of C++ share one program, since its headers are slow to compile."""
    return sample.language == "cpp" and not is_program(sample)


FRAGMENTS = [sample for sample in samples.select("cpp") if is_fragment(sample)]
PROGRAMS = [sample for sample in samples.select("c", "cpp") if not is_fragment(sample)]
KERNELS = [sample for sample in samples.ALL if sample.language == "cuda"]
COMMANDS = [sample for sample in samples.select("sh") if sample.is_runnable()]


def add_line_directive(sample: Sample, code: str) -> str:
    return f'#line {sample.line} "{sample.page}"\n{code}'


def get_includes(sample: Sample) -> str:
    return "".join(f"{line}\n" for line in INCLUDE.findall(sample.code))


def get_statements(sample: Sample) -> str:
    code = add_line_directive(sample, INCLUDE.sub("", sample.code))
    return f"{sample.before}\n{{\n{code}{sample.after}\n}}\n"


def build(language: str, text: str, directory: pathlib.Path, *flags: str) -> None:
    source = directory / f"sample.{language}"
    source.write_text(text)
    samples.run(
        *COMPILERS[language],
        *["-Wall", "-Werror", "-Wno-unused"],
        *[f"-I{PREFIX}/include", f"-I{TEST_DIRECTORY}"],
        *[source.name, "-o", "sample", *flags],
        *[f"-L{PREFIX}/lib", f"-Wl,-rpath,{PREFIX}/lib", "-laccel_gemm", "-laccel"],
        directory=directory,
    )


@pytest.fixture(scope="module")
def fragments(tmp_path_factory: pytest.TempPathFactory) -> pathlib.Path:
    """Builds a program that runs the fragment that its argument names."""
    compiled = [sample for sample in FRAGMENTS if "skip" not in sample.options]
    text = '#include "context.h"\n' + "".join(map(get_includes, compiled))
    dispatch = ""
    for index, sample in enumerate(compiled):
        name = f"Sample{index}"
        text += (
            f"struct {name} : Context {{ void Run() {{{get_statements(sample)}}} }};\n"
        )
        if sample.is_runnable():
            dispatch += f'if (argv[1] == "{sample}"s) return RunSample<{name}>();\n'
    directory = tmp_path_factory.mktemp("fragments")
    build(
        "cpp", f"{text}int main(int, char** argv) {{{dispatch}return 2; }}", directory
    )
    shutil.copy(TEST_DIRECTORY / "context.cu", directory)
    return directory / "sample"


@pytest.mark.parametrize("sample", FRAGMENTS, ids=str)
def test_fragment(sample: Sample, fragments: pathlib.Path) -> None:
    sample.skip_if_marked()
    if sample.is_runnable():
        output = samples.run(fragments, str(sample), directory=fragments.parent)
        sample.check_output(output)


@pytest.mark.parametrize("sample", PROGRAMS, ids=str)
def test_program(sample: Sample, tmp_path: pathlib.Path) -> None:
    sample.skip_if_marked()
    text = add_line_directive(sample, sample.code)
    if not is_program(sample):
        text = f"#include <accel/accel.h>\n{get_includes(sample)}"
        text += f"int main(void) {{{get_statements(sample)}}}"
    if "compile" in sample.options:
        build(sample.language, text, tmp_path, "-c")
    else:
        build(sample.language, text, tmp_path)
        sample.check_output(samples.run("./sample", directory=tmp_path))


@pytest.mark.parametrize("sample", KERNELS, ids=str)
def test_kernel_compiles(sample: Sample, tmp_path: pathlib.Path) -> None:
    sample.skip_if_marked()
    (tmp_path / "sample.cu").write_text(add_line_directive(sample, sample.code))
    targets = "--target=sm_90,gfx942,spirv,x86-64"
    samples.run(
        PREFIX / "bin/accel", "compile", "sample.cu", targets, directory=tmp_path
    )


@pytest.mark.parametrize("page", sorted({sample.page for sample in COMMANDS}), ids=str)
def test_commands(page: pathlib.Path, tmp_path: pathlib.Path) -> None:
    """Runs the commands of `page` in order, in a directory with its files."""
    for file in samples.FILES:
        if file.page == page:
            (tmp_path / file.options["file"]).write_text(file.code)
    environment = {
        "HOME": str(PREFIX.parent),
        "PATH": f"{PREFIX}/bin:{os.environ['PATH']}",
    }
    for sample in COMMANDS:
        if sample.page == page:
            command = ["bash", "-euo", "pipefail", "-c", sample.with_hidden_code()]
            output = samples.run(*command, directory=tmp_path, environment=environment)
            sample.check_output(output)


@pytest.mark.parametrize("sample", samples.FILES, ids=str)
def test_file_is_used_by_a_command(sample: Sample) -> None:
    commands = [command.code for command in COMMANDS if command.page == sample.page]
    assert sample.options["file"] in "".join(commands)
