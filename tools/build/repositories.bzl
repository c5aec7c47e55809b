"""Repository rules. Only micromamba downloads anything."""

_RUN_SCRIPT = """#!/bin/sh
cd "${{BUILD_WORKING_DIRECTORY:-.}}" && PATH="{prefix}/bin:$PATH" exec "$@"
"""

_ENVIRONMENT_BUILD = """load("@rules_shell//shell:sh_binary.bzl", "sh_binary")
load("{macros}", "prefix_variable")
{template}
exports_files(glob(
    ["prefix/licenses/**", "prefix/share/doc/*/LICENSE*", "prefix/share/licenses/**"],
    allow_empty = True,
))

sh_binary(
    name = "run",
    srcs = ["run.sh"],
    visibility = ["//visibility:public"],
)

prefix_variable(
    name = "prefix_variable",
    prefix = {prefix},
    visibility = ["//visibility:public"],
)
"""

def _conda_environment_impl(ctx):
    ctx.watch(ctx.attr.pins)
    template = ctx.read(ctx.attr.build_file) if ctx.attr.build_file else ""
    result = ctx.execute([ctx.attr._install, ctx.attr.pins], timeout = 3600)
    if result.return_code:
        fail("cannot install {}:\n{}".format(ctx.attr.pins, result.stderr))
    prefix = result.stdout.strip()
    ctx.symlink(prefix, "prefix")
    ctx.file("prefix.bzl", "PREFIX = {}\n".format(repr(prefix)))
    ctx.file("run.sh", _RUN_SCRIPT.format(prefix = prefix))
    ctx.file("BUILD.bazel", _ENVIRONMENT_BUILD.format(
        macros = Label(":prefix_variable.bzl"),
        prefix = repr(prefix),
        template = template,
    ))

conda_environment = repository_rule(
    doc = """Installs pinned conda-forge packages when a target first needs them.

The repository contains `prefix/` (the environment), `prefix.bzl` (its absolute
path, as `PREFIX`) and `:run`, which runs a program from it. Loading `prefix.bzl`
installs the packages for every target of a BUILD file; `:prefix_variable` does
so for one.""",
    implementation = _conda_environment_impl,
    environ = ["ACCEL_BUILD_CACHE", "XDG_CACHE_HOME"],
    attrs = {
        "build_file": attr.label(),
        "pins": attr.label(mandatory = True),
        "_install": attr.label(default = "//tools/env:install.sh"),
    },
)

_HEADERS_BUILD = """load("@rules_cc//cc:cc_library.bzl", "cc_library")

cc_library(
    name = "headers",
    hdrs = glob(["include/**"], allow_empty = True),
    defines = {defines},
    includes = ["include"],
    visibility = ["//visibility:public"],
)
"""

def _system_headers_impl(ctx):
    root = ctx.getenv(ctx.attr.root_variable) or "/usr"
    directory = ctx.path("{}/include/{}".format(root, ctx.attr.directory))
    ctx.watch(directory)
    if directory.exists:
        # A copy, because GCC resolves symlinks and Bazel then rejects the path.
        ctx.watch_tree(directory)
        ctx.file("include/.keep")
        result = ctx.execute(["cp", "-RL", directory, "include/" + ctx.attr.directory])
        if result.return_code:
            fail(result.stderr)
    defines = ["HAVE_" + ctx.name.upper()] if directory.exists else []
    ctx.file("BUILD.bazel", _HEADERS_BUILD.format(defines = repr(defines)))

system_headers = repository_rule(
    doc = "Exposes one directory of system headers as `:headers`. Defines HAVE_<NAME> if it exists.",
    implementation = _system_headers_impl,
    attrs = {
        "directory": attr.string(doc = "The path relative to `include/`."),
        "root_variable": attr.string(doc = "The environment variable that overrides the prefix /usr."),
    },
)
