"""libaccel and its plugins, as a program's dependency."""

load("@rules_cc//cc/common:cc_common.bzl", "cc_common")
load("@rules_cc//cc/common:cc_info.bzl", "CcInfo")

def _accel_runtime_impl(ctx):
    library = ctx.attr.library[CcInfo]
    (directory,) = [
        linked.dynamic_library.short_path.rpartition("/")[0]
        for linker_input in library.linking_context.linker_inputs.to_list()
        for linked in linker_input.libraries
    ]

    # If runfiles are copies instead of symlinks, libaccel searches beside its copy.
    runfiles = ctx.runfiles(symlinks = {
        "{}/accel/{}".format(directory, plugin.basename): plugin
        for plugin in ctx.files.plugins
    } | {directory.rpartition("/")[0] + "/libexec/accel/kernel_passes": ctx.file.kernel_passes})

    # For <accel/accel.hpp>. Bazel adds the root only for quoted includes.
    root = ctx.label.workspace_root
    includes = cc_common.create_compilation_context(includes = depset([root] if root else []))
    return [
        DefaultInfo(runfiles = runfiles),
        CcInfo(compilation_context = includes, linking_context = library.linking_context),
    ]

accel_runtime = rule(
    doc = "Links `library`, and puts `plugins` and `kernel_passes` where it finds them.",
    implementation = _accel_runtime_impl,
    attrs = {
        "kernel_passes": attr.label(allow_single_file = True),
        "library": attr.label(doc = "Contains only the shared library.", providers = [CcInfo]),
        "plugins": attr.label(allow_files = True),
    },
)
