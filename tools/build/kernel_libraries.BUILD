load("@rules_cc//cc:cc_library.bzl", "cc_library")

package(default_visibility = ["//visibility:public"])

cc_library(
    name = "boost_context",
    srcs = ["prefix/lib/libboost_context.a"],
    hdrs = glob([
        "prefix/include/boost/config/**",
        "prefix/include/boost/context/**",
    ]) + [
        "prefix/include/boost/config.hpp",
        "prefix/include/boost/cstdint.hpp",
        "prefix/include/boost/detail/workaround.hpp",
        "prefix/include/boost/limits.hpp",
        "prefix/include/boost/version.hpp",
    ],
    includes = ["prefix/include"],
)

cc_library(
    name = "xxhash",
    srcs = ["prefix/lib/libxxhash.a"],
    hdrs = ["prefix/include/xxhash.h"],
    includes = ["prefix/include"],
)
