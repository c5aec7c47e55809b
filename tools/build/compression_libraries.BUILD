load("@rules_cc//cc:cc_library.bzl", "cc_library")
load(":prefix.bzl", "PREFIX")

package(default_visibility = ["//visibility:public"])

# The archives are link options, which is the form that fuzz.bzl reads.

cc_library(
    name = "zlib",
    hdrs = [
        "prefix/include/zconf.h",
        "prefix/include/zlib.h",
    ],
    includes = ["prefix/include"],
    linkopts = [PREFIX + "/lib/libz.a"],
)

cc_library(
    name = "zstd",
    hdrs = [
        "prefix/include/zstd.h",
        "prefix/include/zstd_errors.h",
    ],
    includes = ["prefix/include"],
    linkopts = [PREFIX + "/lib/libzstd.a"],
)
