load("@rules_cc//cc:cc_library.bzl", "cc_library")
load(":prefix.bzl", "PREFIX")

package(default_visibility = ["//visibility:public"])

config_setting(
    name = "use_latest_abseil",
    values = {"features": "use_latest_abseil"},
)

alias(
    name = "absl",
    actual = select({
        ":use_latest_abseil": "@latest_abseil//:absl",
        "//conditions:default": ":static_absl",
    }),
)

# tools/env/latest_abseil.txt says why this is an old release.
cc_library(
    name = "static_absl",
    hdrs = glob(["prefix/include/absl/**"]),
    includes = ["prefix/include"],
    linkopts = ["-Wl,--start-group"] + [
        PREFIX + archive.removeprefix("prefix")
        for archive in glob(["prefix/lib/libabsl_*.a"])
    ] + ["-Wl,--end-group"],
)

cc_library(
    name = "cli11",
    hdrs = glob(["prefix/include/CLI/**"]),
    includes = ["prefix/include"],
)

cc_library(
    name = "json",
    hdrs = glob(["prefix/include/nlohmann/**"]),
    includes = ["prefix/include"],
)

cc_library(
    name = "cuda_headers",
    hdrs = ["prefix/targets/x86_64-linux/include/cuda.h"],
    includes = ["prefix/targets/x86_64-linux/include"],
)

# GoogleTest and Benchmark are shared libraries that need this libstdc++.
SHARED_RUNTIME = [
    "-L{}/lib".format(PREFIX),
    "-lstdc++",
    "-lgcc_s",
]

PREFIX_RPATH = ["-Wl,-rpath,{}/lib".format(PREFIX)]

# For an installed program, which ships with `:gtest_libraries`.
cc_library(
    name = "gtest_without_rpath",
    hdrs = glob([
        "prefix/include/gmock/**",
        "prefix/include/gtest/**",
    ]),
    defines = ["ACCEL_TEST_CODE"],  # See driver.sh.tpl.
    includes = ["prefix/include"],
    linkopts = [
        "-lgmock",
        "-lgtest",
    ] + SHARED_RUNTIME,
)

filegroup(
    name = "gtest_libraries",
    srcs = glob([
        "prefix/lib/libgmock.so.*",
        "prefix/lib/libgtest.so.*",
        "prefix/lib/libgtest_main.so.*",
    ]) + [
        "prefix/lib/libgcc_s.so.1",
        "prefix/lib/libstdc++.so.6",
    ],
)

cc_library(
    name = "gtest",
    linkopts = PREFIX_RPATH,
    deps = [":gtest_without_rpath"],
)

cc_library(
    name = "gtest_main",
    linkopts = ["-lgtest_main"],
    deps = [":gtest"],
)

cc_library(
    name = "benchmark",
    hdrs = glob(["prefix/include/benchmark/**"]),
    includes = ["prefix/include"],
    linkopts = ["-lbenchmark"] + SHARED_RUNTIME + PREFIX_RPATH,
)
