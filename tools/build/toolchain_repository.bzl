"""A repository that contains one C++ toolchain and its precompiled headers."""

load(":compilers.bzl", "QUICK_FLAGS", "get_compiler_command", "get_prefix")
load(":precompiled_header.bzl", "get_header_cache", "precompile_header")

_BUILD = """
load("{macros}", "pinned_toolchain")

pinned_toolchain(
    name = "cc",
    driver = "driver.sh",
    include_directories = {include_directories},
    prefix = "{prefix}",
)
"""

def _get_header_flags(ctx, command, llvm = False):
    if ctx.attr.abseil:
        command = command + ["-isystem{}/include".format(get_prefix(ctx, ctx.attr.abseil))]
    return "-include " + precompile_header(ctx, command, llvm)

def _toolchain_repository_impl(ctx):
    compiler = get_compiler_command(ctx, ctx.attr.compiler)
    flags = ctx.attr.flags

    # Clang compiles GoogleTest's templates in half of GCC's time.
    test_compiler = get_compiler_command(ctx, "clang")
    test_flags = flags if ctx.attr.compiler == "clang" else QUICK_FLAGS
    resource_directory = "{}/lib/clang/22".format(get_prefix(ctx, "@kernel_compilers"))
    link_flags = []
    if ctx.attr.runtime:
        link_flags = [
            "{}/lib/linux/libclang_rt.{}-x86_64.so".format(resource_directory, ctx.attr.runtime),
            "-Wl,-rpath,{}/lib/linux".format(resource_directory),
        ]

    # The configurations for testing use the kernel passes of the exec configuration.
    builds_passes = not ctx.attr.runtime and not ctx.attr.abseil
    ctx.template("driver.sh", Label(":driver.sh.tpl"), {
        "%{compiler}": " ".join(compiler),
        "%{flags}": " ".join(flags),
        "%{gcc}": " ".join(get_compiler_command(ctx, "gcc")),
        "%{header_flags}": _get_header_flags(ctx, compiler + ["-O2"] + flags),
        "%{link_flags}": " ".join(link_flags),
        "%{llvm_header_flags}": _get_header_flags(ctx, compiler + ["-O2"] + flags, llvm = True) if builds_passes else "",
        "%{test_compiler}": " ".join(test_compiler),
        "%{test_flags}": " ".join(test_flags),
        "%{test_header_flags}": _get_header_flags(ctx, test_compiler + test_flags + ["-DACCEL_TEST_CODE"]),
    })
    include_directories = [str(get_header_cache(ctx)), str(get_prefix(ctx, "@llvm_headers")), resource_directory]
    if ctx.attr.abseil:
        include_directories.append(str(get_prefix(ctx, ctx.attr.abseil)))
    ctx.file("BUILD.bazel", _BUILD.format(
        include_directories = include_directories,
        macros = Label(":toolchain.bzl"),
        prefix = get_prefix(ctx, "@deps"),
    ))

toolchain_repository = repository_rule(
    doc = "`:cc` compiles with `compiler` and links with GCC.",
    implementation = _toolchain_repository_impl,
    attrs = {
        "abseil": attr.string(doc = "A repository whose Abseil replaces that of `@deps`."),
        "compiler": attr.string(mandatory = True, values = ["clang", "gcc"]),
        "flags": attr.string_list(doc = "Appended to Bazel's compile flags."),
        "runtime": attr.string(doc = "The Clang sanitizer runtime to link, such as `asan`."),
    },
)
