"""The pages of the manual, parsed."""

import functools
import pathlib

from markdown_it import MarkdownIt
from markdown_it.token import Token

PAGES = [pathlib.Path("README.md"), *sorted(pathlib.Path("docs").rglob("*.md"))]


@functools.cache
def parse(page: pathlib.Path) -> list[Token]:
    return MarkdownIt().enable("table").parse(page.read_text())
