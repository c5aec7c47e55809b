"""Compiles one kernel source file for every backend."""

load("@cuda_tools//:prefix.bzl", CUDA_TOOLS = "PREFIX")
load("@deps//:prefix.bzl", GCC = "PREFIX")
load("@kernel_compilers//:prefix.bzl", COMPILERS = "PREFIX")
load("@ptx_compiler//:prefix.bzl", PTX_COMPILER = "PREFIX")
load("@spirv_tools//:prefix.bzl", SPIRV_TOOLS = "PREFIX")
load(":embed.bzl", _accel_embedded_file = "accel_embedded_file")

accel_embedded_file = _accel_embedded_file

# Points accel at the pinned compilers; also the `env` of tests that compile.
KERNEL_COMPILERS = {
    "ACCEL_CLANG": COMPILERS + "/bin/clang-22",
    "ACCEL_GCC_PREFIX": GCC,
    "ACCEL_NVRTC_LIBRARY": COMPILERS + "/lib/libnvrtc.so.13",
    "ACCEL_PTXAS": CUDA_TOOLS + "/bin/ptxas",
    "ACCEL_PTX_NVRTC_LIBRARY": PTX_COMPILER + "/lib/libnvrtc.so.12",
    "ACCEL_SPIRV_VAL": SPIRV_TOOLS + "/bin/spirv-val",
}

# The `env` of tests that compile the same source repeatedly. Bazel replaces a
# relative HOME with TEST_TMPDIR, where accel then keeps its cache.
CACHING_KERNEL_COMPILERS = KERNEL_COMPILERS | {"HOME": "."}

# The `env` of tests that link LLVM.
LLVM_TEST_ENV = {"LD_LIBRARY_PATH": COMPILERS + "/lib"}

def _compile_kernels_impl(ctx):
    bundle = ctx.actions.declare_file(ctx.label.name + ".accel")
    arguments = ctx.actions.args()
    arguments.add_all([bundle, ctx.file.src, ",".join(ctx.attr.targets)])
    root = ctx.label.workspace_root
    generated_root = (ctx.bin_dir.path + "/" + root).rstrip("/")
    arguments.add_all([root or ".", generated_root], format_each = "-I%s")
    arguments.add_all(ctx.attr.copts)
    ctx.actions.run(
        executable = ctx.file._make_bundle,
        arguments = [arguments],
        inputs = [ctx.file.src, ctx.file._kernel_passes] + ctx.files.hdrs,
        outputs = [bundle],
        env = KERNEL_COMPILERS | {"ACCEL_KERNEL_PASSES": ctx.file._kernel_passes.path},
        mnemonic = "KernelBundle",
        progress_message = "Compiling kernels %{input}",
    )
    return [DefaultInfo(files = depset([bundle]))]

_compile_kernels = rule(
    implementation = _compile_kernels_impl,
    attrs = {
        "copts": attr.string_list(),
        "hdrs": attr.label_list(allow_files = True),
        "src": attr.label(allow_single_file = True, mandatory = True),
        "targets": attr.string_list(),
        "_kernel_passes": attr.label(
            default = ":kernel_passes",
            allow_single_file = True,
            cfg = "exec",
        ),
        "_make_bundle": attr.label(
            default = ":make_bundle",
            allow_single_file = True,
            cfg = "exec",
        ),
    },
)

def _exec_file_impl(ctx):
    ctx.actions.symlink(output = ctx.outputs.out, target_file = ctx.file.src)
    return [DefaultInfo(runfiles = ctx.runfiles([ctx.outputs.out]))]

exec_file = rule(
    doc = "Builds `src` in the exec configuration, so that all target configurations share it.",
    implementation = _exec_file_impl,
    attrs = {
        "out": attr.output(),
        "src": attr.label(allow_single_file = True, cfg = "exec"),
    },
)

def accel_kernel_bundle(name, src, hdrs = [], targets = [], copts = [], **kwargs):
    """Compiles one file in the CUDA dialect into the bundle `<name>.accel`.

    Args:
      name: The name of the target, whose only file is the bundle.
      src: The source file.
      hdrs: The headers that `src` includes, relative to the workspace or to `src`.
      targets: Such as `sm_90`, `compute_75`, `gfx942`, `spirv`, `x86-64` or `x86-64-v3`.
        `default`, or an empty list, selects each vendor's current GPUs and the CPU. `source`
        adds the source code, which any other device compiles at load time.
      copts: Flags for every compiler, one argument each.
      **kwargs: Common rule attributes.
    """
    _compile_kernels(
        name = name + "_compiled",
        src = src,
        copts = copts,
        hdrs = hdrs,
        tags = ["manual"],
        targets = targets,
        testonly = kwargs.get("testonly"),
    )
    exec_file(name = name, src = name + "_compiled", out = name + ".accel", **kwargs)
