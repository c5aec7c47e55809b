"""The type stub, and the wheel."""

import ast
import enum
import inspect
import os
import pathlib
import re
import subprocess
import sys
import venv
import zipfile
from typing import Any

import pytest

import accel
from accel import _accel

STUB = pathlib.Path(_accel.__file__).with_name("_accel.pyi")
# Attributes that the stub does not declare.
IMPLIED = {"__doc__", "__module__", "__init__", "__new__", "__del__", "__repr__"}


def describe_parameters(function: ast.FunctionDef) -> object:
    """Returns the names, kinds and defaults of the parameters, without types."""
    arguments = function.args
    if function.name in ("__getitem__", "__buffer__", "__release_buffer__"):
        return len(arguments.posonlyargs + arguments.args)
    names = [
        [argument.arg for argument in group if argument.arg != "self"]
        for group in (arguments.posonlyargs, arguments.args, arguments.kwonlyargs)
    ]
    defaults = [
        default and ast.unparse(default)
        for default in (*arguments.defaults, *arguments.kw_defaults)
    ]
    return names, arguments.vararg is not None, defaults


def format_default(value: object) -> str:
    if isinstance(value, enum.Enum):
        return f"{type(value).__name__}.{value.name}"
    return repr(value)


def describe_runtime(name: str, value: Any) -> object:
    if isinstance(value, enum.EnumType):
        return {member: int(number) for member, number in value.__members__.items()}  # type: ignore[var-annotated]
    if inspect.isclass(value) or inspect.ismodule(value):
        return {
            key: describe_runtime(key, member)
            for key, member in vars(value).items()
            if key not in IMPLIED and (inspect.isclass(value) or key[0] != "_")
        }
    if isinstance(value, property):
        return "property"
    if hasattr(value, "__nb_signature__"):
        ((text, _, defaults),) = value.__nb_signature__
        text = re.sub(r"\\=?(\d+)", lambda m: format_default(defaults[int(m[1])]), text)
        text = text.replace("(arg: object, /)", "(self)")
    else:
        text = f"def {name}{inspect.signature(value)}"
    return describe_stub(ast.parse(f"{text}: ...").body[0])


def describe_stub(node: ast.AST) -> object:
    if isinstance(node, ast.FunctionDef):
        is_property = "property" in map(ast.unparse, node.decorator_list)
        return "property" if is_property else describe_parameters(node)
    assert isinstance(node, ast.Module | ast.ClassDef)
    members: dict[str, object] = {}
    for child in node.body:
        if isinstance(child, ast.Assign):
            members[ast.unparse(child.targets[0])] = ast.literal_eval(child.value)
        elif isinstance(child, ast.FunctionDef | ast.ClassDef) and (
            isinstance(node, ast.ClassDef) or child.name[0] != "_"
        ):
            members[child.name] = describe_stub(child)
    return members


def test_stub_matches_the_module() -> None:
    stub = describe_stub(ast.parse(STUB.read_text()))
    assert stub == describe_runtime("_accel", _accel)
    assert isinstance(stub, dict) and set(stub) < set(accel.__all__)


@pytest.fixture(scope="module")
def wheel() -> pathlib.Path:
    (path,) = pathlib.Path(os.environ["ACCEL_WHEELS"]).glob("*.whl")
    return path.absolute()


def copy_without_passes(wheel: pathlib.Path, directory: pathlib.Path) -> pathlib.Path:
    """Omits kernel_passes, which runs only with Clang and loads its LLVM library."""
    copy = directory / wheel.name
    with zipfile.ZipFile(wheel) as source, zipfile.ZipFile(copy, "w") as output:
        for name in source.namelist():
            content = source.read(name)
            if name.endswith("/RECORD"):
                content = re.sub(rb".*/kernel_passes,.*\n", b"", content)
            if not name.endswith("/kernel_passes"):
                output.writestr(name, content)
    return copy


def test_wheel_matches_its_platform_tag(
    wheel: pathlib.Path, tmp_path: pathlib.Path
) -> None:
    pytest.importorskip("auditwheel")
    assert wheel.name.startswith(f"accel-{accel.__version__}-cp312-abi3-manylinux_2_28")
    audited = copy_without_passes(wheel, tmp_path)
    command = [sys.executable, "-P", "-m", "auditwheel", "show", str(audited)]
    report = " ".join(subprocess.check_output(command, text=True).split())
    glibc_match = re.search(
        r'consistent with .*? tag: "manylinux_2_(\d+)_x86_64"', report
    )
    assert glibc_match and int(glibc_match[1]) <= 28, report


def test_readme_example_runs_in_a_new_environment(
    wheel: pathlib.Path, tmp_path: pathlib.Path
) -> None:
    (example,) = re.findall(
        r"```python\n(.*?)```", pathlib.Path("README.md").read_text(), re.DOTALL
    )
    environment = {key: os.environ[key] for key in os.environ if key != "PYTHONPATH"}
    venv.create(tmp_path / "first", symlinks=True)
    pip = [sys.executable, "-m", "pip", "--python", tmp_path / "first/bin/python"]
    install = ["install", "--quiet", "--no-index", "--no-compile", wheel]
    subprocess.run([*pip, *install], check=True, env=environment)  # type: ignore[list-item]
    moved = (tmp_path / "first").rename(tmp_path / "moved")
    program = example + "print(accel.list_backends()[0].plugin_path)"
    output = subprocess.check_output(
        [moved / "bin/python", "-c", program], cwd=tmp_path, env=environment, text=True
    )
    printed, plugin = output.splitlines()
    assert f"# {printed}" in example
    assert pathlib.Path(plugin).is_relative_to(moved.resolve())
