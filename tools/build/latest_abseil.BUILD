load("@rules_cc//cc:cc_library.bzl", "cc_library")
load(":prefix.bzl", "PREFIX")

cc_library(
    name = "absl",
    hdrs = glob(["prefix/include/absl/**"]),
    includes = ["prefix/include"],
    linkopts = ["-Wl,--push-state,--as-needed"] + [
        PREFIX + library.removeprefix("prefix")
        for library in glob(["prefix/lib/libabsl_*.so"])
    ] + [
        "-Wl,--pop-state",
        PREFIX + "/lib/libstdc++.so",  # The copy that these libraries use.
        "-Wl,-rpath,{}/lib".format(PREFIX),
    ],
    visibility = ["//visibility:public"],
)
