"""The repositories that build accel, for a WORKSPACE and for MODULE.bazel."""

load(":compilers.bzl", "QUICK_FLAGS")
load(":repositories.bzl", "conda_environment")
load(":rule_stubs.bzl", "define_rule_stubs")
load(":toolchain_repository.bzl", "toolchain_repository")

def _describe_environment(pins, build_file = None):
    return conda_environment, dict(
        build_file = Label(build_file) if build_file else None,
        pins = Label("//tools/env:" + pins),
    )

# Maps a repository's name to its rule and attributes.
_REPOSITORIES = {
    "compression_libraries": _describe_environment("compression_libraries.txt", ":compression_libraries.BUILD"),
    "cuda_tools": _describe_environment("cuda_tools.txt"),
    "deps": _describe_environment("build.txt", ":deps.BUILD"),
    "gcc": (toolchain_repository, dict(compiler = "gcc")),
    "kernel_compilers": _describe_environment("kernel_compilers.txt"),
    "kernel_libraries": _describe_environment("kernel_libraries.txt", ":kernel_libraries.BUILD"),
    "llvm_headers": _describe_environment("llvm_headers.txt", ":llvm_headers.BUILD"),
    "ptx_compiler": _describe_environment("ptx_compiler.txt"),
    "quick": (toolchain_repository, dict(compiler = "clang", flags = QUICK_FLAGS)),
    "spirv_tools": _describe_environment("spirv_tools.txt"),
}

def _accel_extension_impl(ctx):
    for name, (rule, attributes) in _REPOSITORIES.items():
        rule(name = name, **attributes)
    return ctx.extension_metadata(reproducible = True)

accel_extension = module_extension(
    doc = "Defines the compilers and libraries that build accel.",
    implementation = _accel_extension_impl,
)

# buildifier: disable=unnamed-macro
def accel_repositories():
    """Defines the compilers and libraries that build accel. Registers no toolchain.

    A workspace that needs the real rules_cc (0.1 or later) or rules_shell
    defines it before this call. Otherwise it gets a stub.
    """
    define_rule_stubs(["rules_cc", "rules_shell"])
    for name, (rule, attributes) in _REPOSITORIES.items():
        mapped_name = Label("@" + name).repo_name
        if native.existing_rule(mapped_name):
            fail(("accel needs a repository @{0}, and the workspace already has one. Add " +
                  'repo_mapping = {{"@{1}": "@accel_{1}"}} to the rule that fetches accel.').format(mapped_name, name))
        rule(name = mapped_name, **attributes)

# buildifier: disable=unnamed-macro
def accel_offline_rules():
    """Defines stubs for the rule sets that Bazel would download for its own BUILD files."""
    define_rule_stubs(["bazel_skylib", "rules_cc", "rules_python"])
