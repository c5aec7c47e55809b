"""Precompiles common.h and common_llvm.h. Parsing them would be half the cost of a typical file."""

load(":compilers.bzl", "get_compiler_command", "get_prefix")

def get_header_cache(ctx):
    """Returns the directory that contains every precompiled header."""
    return get_prefix(ctx, "@deps").dirname.get_child("precompiled")

def precompile_header(ctx, command, llvm = False):
    """Precompiles common.h or common_llvm.h.

    Args:
      ctx: The repository context.
      command: The compiler, and the flags that files will be compiled with.
      llvm: Whether to precompile common_llvm.h.

    Returns:
      The path to pass to `-include`.
    """
    header = Label(":common_llvm.h" if llvm else ":common.h")
    ctx.watch(header)
    result = ctx.execute([Label(":precompile.sh"), get_header_cache(ctx), header] + command + [
        "-std=c++23",
        "-DNDEBUG",
        "-fPIC",
        "-w",
        "-isystem{}/include".format(get_prefix(ctx, "@llvm_headers" if llvm else "@deps")),
    ])
    if result.return_code:
        fail("cannot precompile {}:\n{}".format(header.name, result.stderr))
    return result.stdout.strip()

def _clang_header_impl(ctx):
    header = precompile_header(ctx, get_compiler_command(ctx, "clang") + ctx.attr.flags, ctx.attr.llvm)
    ctx.file("header.bzl", "FLAGS = {}\n".format(["-fPIC", "-include-pch", header + ".gch"]))
    ctx.file("BUILD.bazel")

clang_header = repository_rule(
    doc = "Precompiles a header for rules that run Clang directly. `FLAGS` in `header.bzl` includes it.",
    implementation = _clang_header_impl,
    attrs = {
        "flags": attr.string_list(doc = "Must match the flags of the files that include it."),
        "llvm": attr.bool(doc = "Selects common_llvm.h instead of common.h."),
    },
)
