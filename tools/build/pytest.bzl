"""Python tests."""

load("@python//:prefix.bzl", "PREFIX")
load("@rules_shell//shell:sh_test.bzl", "sh_test")

def accel_pytest(name, srcs, data = [], imports = [], prefix = PREFIX, env = {}, args = [], tags = [], **kwargs):
    """Runs pytest on `srcs`, in the runfiles root.

    Args:
      name: The name of the test.
      srcs: The test files. `--test_filter` selects from them as pytest's `-k` does.
      data: Other files that the tests read or import, such as a `conftest.py`.
      imports: Directories to import from, relative to the workspace.
      prefix: The `PREFIX` of a `conda_environment` that has Python and pytest.
      env: As for `sh_test`.
      args: Arguments for pytest.
      tags: As for `sh_test`.
      **kwargs: Passed to `sh_test`.
    """
    sh_test(
        name = name,
        srcs = [Label("//tools/build:pytest.sh")],
        args = [prefix + "/bin/python"] + args + ["$(rootpath {})".format(src) for src in srcs],
        data = srcs + data,
        env = {"PYTHONPATH": ":".join(imports)} | env,
        tags = tags + ["no_sanitizers"],
        **kwargs
    )
