"""Runs clang-tidy as build actions, so that its results are cached."""

load("@bazel_tools//tools/build_defs/cc:action_names.bzl", "ACTION_NAMES")
load("@bazel_tools//tools/cpp:toolchain_utils.bzl", "find_cpp_toolchain", "use_cpp_toolchain")
load("@deps//:prefix.bzl", GCC_PREFIX = "PREFIX")
load("@lint//:prefix.bzl", LINT_PREFIX = "PREFIX")
load("@lint_header//:header.bzl", HEADER_FLAGS = "FLAGS")
load("@lint_llvm_header//:header.bzl", LLVM_HEADER_FLAGS = "FLAGS")
load("@lint_test_header//:header.bzl", TEST_HEADER_FLAGS = "FLAGS")
load("@rules_cc//cc/common:cc_common.bzl", "cc_common")
load("@rules_cc//cc/common:cc_info.bzl", "CcInfo")
load("//tools/build:compilers.bzl", "get_clang_target_flags")

# clang-tidy allocates hundreds of megabytes. Huge pages reduce its page faults.
_HUGE_PAGES = {"GLIBC_TUNABLES": "glibc.malloc.hugetlb=1:glibc.malloc.top_pad=67108864"}

_HEADER_EXTENSIONS = ["h", "hpp"]

def _get_copts(ctx):
    """Returns the target's `copts`, without optimisation levels."""
    return [
        flag
        for option in ctx.rule.attr.copts
        for flag in ctx.tokenize(ctx.expand_make_variables("copts", option, {}))
        if not flag.startswith("-O")
    ]

def _get_compile_flags(ctx, context, source):
    toolchain = find_cpp_toolchain(ctx)
    features = cc_common.configure_features(ctx = ctx, cc_toolchain = toolchain)
    return cc_common.get_memory_inefficient_command_line(
        feature_configuration = features,
        action_name = ACTION_NAMES.c_compile if source.extension == "c" else ACTION_NAMES.cpp_compile,
        variables = cc_common.create_compile_variables(
            feature_configuration = features,
            cc_toolchain = toolchain,
            user_compile_flags = _get_copts(ctx),
            include_directories = context.includes,
            quote_include_directories = context.quote_includes,
            system_include_directories = context.system_includes,
            preprocessor_defines = depset(ctx.rule.attr.local_defines, transitive = [context.defines]),
        ),
    )

def _get_header_flags(flags):
    """Returns the flags that include the precompiled header that suits `flags`."""
    if "-DACCEL_TEST_CODE" in flags:
        return TEST_HEADER_FLAGS
    return LLVM_HEADER_FLAGS if "-DACCEL_LLVM_CODE" in flags else HEADER_FLAGS

def _check_file(ctx, context, file):
    """Registers the action that lints `file`, and returns its output."""
    flags = _get_compile_flags(ctx, context, file) + get_clang_target_flags(GCC_PREFIX)
    flags += [
        "-Wthread-safety",  # An error, like every warning.
        "-Wno-unknown-warning-option",
        "-Wno-unused-function",  # Its caller may be in a library's skipped body.
    ]
    if file.extension in _HEADER_EXTENSIONS:
        flags.append("-xc++-header")
    if file.extension != "c" and not _get_copts(ctx):
        flags += _get_header_flags(flags)
    stamp = ctx.actions.declare_file("_tidy/{}/{}.ok".format(ctx.label.name, file.path))
    ctx.actions.run_shell(
        command = '"$@" && touch "{}"'.format(stamp.path),
        arguments = [
            LINT_PREFIX + "/bin/clang-tidy",
            "--quiet",
            "--config-file=" + ctx.file._config.path,
            file.path,
            "--",
        ] + flags,
        inputs = depset([file, ctx.file._config], transitive = [context.headers]),
        outputs = [stamp],
        env = _HUGE_PAGES,
        mnemonic = "ClangTidy",
        progress_message = "Linting " + file.path,
    )
    return stamp

def _clang_tidy_impl(target, ctx):
    if ctx.rule.kind not in ["cc_binary", "cc_library", "cc_test"]:
        return []
    context = cc_common.merge_compilation_contexts(compilation_contexts = [
        dep[CcInfo].compilation_context
        for dep in [target] + getattr(ctx.rule.attr, "implementation_deps", [])
    ])
    files = [file for file in ctx.rule.files.srcs + getattr(ctx.rule.files, "hdrs", []) if file.is_source]
    groups = {
        file.path: [_check_file(ctx, context, file)]
        for file in files
        if file.extension in ["c", "cc"]
    }
    stamps = [stamp for group in groups.values() for stamp in group]
    for header in files:
        if header.extension in _HEADER_EXTENSIONS:
            source = header.path.removesuffix(header.extension) + "cc"
            groups[header.path] = groups.get(source) or [_check_file(ctx, context, header)]
    return [OutputGroupInfo(clang_tidy = stamps, **groups)]

clang_tidy = aspect(
    doc = """Checks a target's sources, and the headers that they include.

The output group `clang_tidy` checks them all. A group that is named after one
of the target's files checks that file.""",
    implementation = _clang_tidy_impl,
    attrs = {
        "_config": attr.label(default = "//tools/lint:config.yaml", allow_single_file = True),
    },
    fragments = ["cpp"],
    toolchains = use_cpp_toolchain(),
)
