load("@rules_cc//cc:cc_library.bzl", "cc_library")
load(":prefix.bzl", "PREFIX")

package(default_visibility = ["//visibility:public"])

cc_library(
    name = "hsa_headers",
    hdrs = glob(["prefix/include/hsa/*.h"]),
    includes = ["prefix/include"],
)

# Makes AMD's runtime a dependency, whether or not anything calls it.
cc_library(
    name = "amdhip64",
    linkopts = [
        "-Wl,--push-state,--no-as-needed,{}/lib/libamdhip64.so.6,--pop-state".format(PREFIX),
        "-Wl,-rpath,{}/lib".format(PREFIX),
    ],
)
