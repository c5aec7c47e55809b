workspace(name = "accel")

load("//tools/build:compilers.bzl", "QUICK_FLAGS")
load("//tools/build:precompiled_header.bzl", "clang_header")
load("//tools/build:repositories.bzl", "conda_environment", "system_headers")
load("//tools/build:toolchain_repository.bzl", "toolchain_repository")
load("//tools/build:workspace.bzl", "accel_offline_rules", "accel_repositories")

accel_offline_rules()

accel_repositories()

# The rest is for testing, linting and packaging.

SANITIZER_FLAGS = QUICK_FLAGS + [
    "-gline-tables-only",
    "-fno-sanitize-recover=all",
]

toolchain_repository(
    name = "asan",
    compiler = "clang",
    flags = SANITIZER_FLAGS + [
        "-fsanitize=address,undefined,vptr",
        "-fno-sanitize=function",  # Vendors' functions are called through our own types.
    ],
    runtime = "asan",
)

toolchain_repository(
    name = "tsan",
    compiler = "clang",
    flags = SANITIZER_FLAGS + ["-fsanitize=thread"],
    runtime = "tsan",
)

toolchain_repository(
    name = "strict",
    abseil = "@latest_abseil",
    compiler = "clang",
    flags = QUICK_FLAGS,
)

register_toolchains(
    "//tools/build:asan",
    "//tools/build:tsan",
    "//tools/build:quick",
    "//tools/build:strict",
    "//tools/build:gcc",  # Last, because it always applies.
)

clang_header(
    name = "fuzz_header",
    flags = ["-fsanitize=fuzzer,address"],
)

# clang-tidy traverses the whole AST, so its precompiled headers omit function
# bodies, as clangd's do.
LINT_FLAGS = [
    "-O2",
    "-Xclang=-skip-function-bodies",
]

clang_header(
    name = "lint_header",
    flags = LINT_FLAGS,
)

clang_header(
    name = "lint_llvm_header",
    flags = LINT_FLAGS,
    llvm = True,
)

clang_header(
    name = "lint_test_header",
    flags = LINT_FLAGS + ["-DACCEL_TEST_CODE"],
)

system_headers(
    name = "hip_headers",
    directory = "hip",
    root_variable = "ROCM_PATH",
)

conda_environment(
    name = "gcc13",
    pins = "//tools/env:gcc13.txt",
)

conda_environment(
    name = "latest_abseil",
    build_file = "//tools/build:latest_abseil.BUILD",
    pins = "//tools/env:latest_abseil.txt",
)

conda_environment(
    name = "hip_runtime",
    build_file = "//tests/hip:hip_runtime.BUILD",
    pins = "//tools/env:hip.txt",
)

conda_environment(
    name = "lint",
    pins = "//tools/env:lint.txt",
)

conda_environment(
    name = "packaging",
    pins = "//tools/env:packaging.txt",
)

conda_environment(
    name = "patchelf",
    pins = "//tools/env:patchelf.txt",
)

conda_environment(
    name = "level_zero",
    build_file = "//tools/build:level_zero.BUILD",
    pins = "//tools/env:level_zero.txt",
)

conda_environment(
    name = "intel_opencl",
    pins = "//tools/env:intel_opencl.txt",
)

conda_environment(
    name = "vulkan",
    build_file = "//tests/vulkan:vulkan.BUILD",
    pins = "//tools/env:vulkan.txt",
)

conda_environment(
    name = "python",
    build_file = "//tools/build:python.BUILD",
    pins = "//tools/env:python.txt",
)

conda_environment(
    name = "torch",
    build_file = "//integrations/torch:torch.BUILD",
    pins = "//tools/env:torch.txt",
)

conda_environment(
    name = "mpi",
    build_file = "//tests/mpi:mpi.BUILD",
    pins = "//tools/env:mpi.txt",
)
