"""The manual's code blocks. CONTRIBUTING.md says how to write one."""

import dataclasses
import os
import pathlib
import re
import shlex
import subprocess
from collections.abc import Iterator, Mapping

import manual
import pytest

LANGUAGES = {"c", "cmake", "cpp", "cuda", "json", "python", "sh", "starlark", "text"}
OPTIONS = {"compile", "file", "output", "run", "skip"}
HIDDEN_CODE = re.compile(r"<!-- (before|after)\b:?(.*)-->\s*", re.DOTALL)


@dataclasses.dataclass
class Sample:
    page: pathlib.Path
    line: int  # Of the first line of code.
    language: str
    options: dict[str, str]
    code: str
    before: str = ""
    after: str = ""
    output: str | None = None

    def __str__(self) -> str:
        return f"{self.page}:{self.line}"

    def is_runnable(self) -> bool:
        if self.language == "sh":
            return "run" in self.options
        return self.language in ("c", "cpp", "python") and not self.options

    def with_hidden_code(self) -> str:
        return f"{self.before}\n{self.code}{self.after}"

    def skip_if_marked(self) -> None:
        if "skip" in self.options:
            pytest.skip(f"{self}: {self.options['skip']}")

    def check_output(self, output: str) -> None:
        assert self.output in (None, output), f"{self} printed:\n{output}"


def _parse_fence(page: pathlib.Path, line: int, info: str, code: str) -> Sample:
    language, *words = shlex.split(info) or [""]
    options = {name: value for name, _, value in (w.partition("=") for w in words)}
    sample = Sample(page, line, language, options, code)
    if language not in LANGUAGES:
        raise ValueError(f"{sample}: fence the block as one of {sorted(LANGUAGES)}")
    for name, value in options.items():
        if name not in OPTIONS:
            raise ValueError(f"{sample}: {name} is not one of {sorted(OPTIONS)}")
        if not value and name not in ("output", "run"):
            raise ValueError(f"{sample}: {name} needs a value, such as its reason")
    return sample


def _parse_page(page: pathlib.Path) -> Iterator[Sample]:
    samples: list[Sample] = []
    before = ""
    for token in manual.parse(page):
        if token.type == "html_block":
            if hidden := HIDDEN_CODE.fullmatch(token.content):
                if hidden[1] == "before":
                    before = hidden[2].strip()
                else:
                    samples[-1].after = hidden[2].strip()
        elif token.type in ("fence", "code_block") and token.map:
            sample = _parse_fence(page, token.map[0] + 2, token.info, token.content)
            if "output" not in sample.options:
                sample.before, before = before, ""
                samples.append(sample)
            elif samples and samples[-1].is_runnable():
                samples[-1].output = sample.code
            else:
                raise ValueError(f"{sample}: the block before this output is not run")
    yield from samples


ALL = [sample for page in manual.PAGES for sample in _parse_page(page)]
FILES = [sample for sample in ALL if "file" in sample.options]


def select(*languages: str) -> list[Sample]:
    """Returns the samples in `languages` that are not input files of a command."""
    return [
        sample for sample in ALL if sample.language in languages and sample not in FILES
    ]


def run(
    *command: str | pathlib.Path,
    directory: pathlib.Path,
    environment: Mapping[str, str] | None = None,
) -> str:
    """Runs `command` in `directory` and returns its output. Fails the test on error."""
    cache = {"ACCEL_CACHE_DIR": os.environ["TEST_TMPDIR"]}
    result = subprocess.run(
        command,
        capture_output=True,
        check=False,
        cwd=directory,
        env={**os.environ, **cache, **(environment or {})},
        text=True,
        timeout=200,
    )
    if result.returncode != 0:
        report = f"{command[0]}: status {result.returncode}\n{result.stderr}"
        pytest.fail(report, pytrace=False)
    return result.stdout
