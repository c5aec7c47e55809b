"""The C++ toolchain's tools and flags."""

load("@bazel_tools//tools/cpp:unix_cc_toolchain_config.bzl", "cc_toolchain_config")
load("@rules_cc//cc/toolchains:cc_toolchain.bzl", "cc_toolchain")
load(":compilers.bzl", "TRIPLE")

def pinned_toolchain(name, prefix, driver, include_directories):
    """Defines a cc_toolchain that uses the pinned GCC's libraries and tools.

    Args:
      name: The target's name.
      prefix: The directory in which GCC is installed.
      driver: The script to run instead of `gcc`.
      include_directories: The directories of the headers that `driver` adds.
    """
    native.filegroup(name = "no_files")
    cc_toolchain(
        name = name,
        all_files = driver,
        compiler_files = driver,
        dwp_files = ":no_files",
        linker_files = driver,
        objcopy_files = ":no_files",
        strip_files = ":no_files",
        toolchain_config = name + "_config",
        visibility = ["//visibility:public"],
    )
    tools = {
        tool: "{}/bin/{}-{}".format(prefix, TRIPLE, tool)
        for tool in "ar cpp gcov ld llvm-cov nm objcopy objdump strip".split(" ")
    }
    cc_toolchain_config(
        name = name + "_config",
        abi_libc_version = "local",
        abi_version = "local",
        compile_flags = [
            "-Wall",
            "-Wextra",
            "-Werror",
        ],
        compiler = "gcc",
        cpu = "k8",
        cxx_builtin_include_directories = include_directories + [prefix],
        cxx_flags = [
            "-std=c++23",
            "-Wno-cpp",  # Abseil includes <ciso646>.
            "-fno-semantic-interposition",
        ],
        dbg_compile_flags = ["-g"],
        host_system_name = "local",
        link_flags = [
            "-specs=builtin.specs",  # Keeps the prefix out of RPATH.
            "-static-libgcc",
            "-pthread",
        ],
        link_libs = [
            "-l:libstdc++.a",
            "-lm",
            "-ldl",
        ],
        opt_compile_flags = [
            "-O2",
            "-DNDEBUG",
            "-ffunction-sections",
            "-fdata-sections",
        ],
        opt_link_flags = ["-Wl,--gc-sections"],
        target_libc = "glibc",
        target_system_name = "local",
        tool_paths = tools | {"gcc": driver},
        toolchain_identifier = "conda",
    )
