"""Locates the pinned compilers."""

TRIPLE = "x86_64-conda-linux-gnu"

# Clang leaves warnings to GCC and the linter. It does not optimise, because
# compiling takes far longer than running the tests.
QUICK_FLAGS = [
    "-O0",
    "-w",
]

def get_prefix(ctx, repository):
    """Returns the directory in which `repository`, a conda_environment, is installed."""
    return ctx.path(Label(repository + "//:prefix.bzl")).dirname.get_child("prefix").realpath

def get_clang_target_flags(gcc_prefix):
    """Returns the flags that make Clang use the headers and sysroot of the GCC in `gcc_prefix`."""
    return [
        "--target=" + TRIPLE,
        "--gcc-toolchain={}".format(gcc_prefix),
        "--sysroot={}/{}/sysroot".format(gcc_prefix, TRIPLE),
    ]

def get_compiler_command(ctx, compiler):
    """Returns the command that runs a compiler with the pinned standard library.

    Args:
      ctx: The repository context.
      compiler: "gcc" or "clang".

    Returns:
      A list of the program and its arguments.
    """
    gcc_prefix = get_prefix(ctx, "@deps")
    if compiler == "gcc":
        return ["{}/bin/{}-gcc".format(gcc_prefix, TRIPLE)]
    clang = "{}/bin/clang-22".format(get_prefix(ctx, "@kernel_compilers"))
    return [clang, "-fpch-instantiate-templates"] + get_clang_target_flags(gcc_prefix)
