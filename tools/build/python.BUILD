load("@rules_cc//cc:cc_library.bzl", "cc_library")

package(default_visibility = ["//visibility:public"])

cc_library(
    name = "headers",
    hdrs = glob(["prefix/include/python3.12/**"]),
    includes = ["prefix/include/python3.12"],
)

cc_library(
    name = "dlpack",
    hdrs = ["prefix/include/dlpack/dlpack.h"],
    includes = ["prefix/include"],
)

NANOBIND = "prefix/lib/python3.12/site-packages/nanobind/"

cc_library(
    name = "nanobind",
    srcs = [NANOBIND + "src/nb_combined.cpp"],
    hdrs = glob([
        NANOBIND + "include/**",
        NANOBIND + "ext/robin_map/include/**",
    ]),
    copts = [
        "-fno-strict-aliasing",
        "-fvisibility=hidden",
        "-w",
    ],
    # One build then serves every Python from 3.12 on.
    defines = ["Py_LIMITED_API=0x030C0000"],
    includes = [
        NANOBIND + "ext/robin_map/include",
        NANOBIND + "include",
    ],
    textual_hdrs = glob([NANOBIND + "src/*"]),
    deps = [":headers"],
)
