load("@rules_cc//cc:cc_library.bzl", "cc_library")

cc_library(
    name = "headers",
    hdrs = glob([
        "prefix/include/ATen/**",
        "prefix/include/c10/**",
        "prefix/include/torch/**",
    ]),
    includes = ["prefix/include"],
    visibility = ["//visibility:public"],
)
