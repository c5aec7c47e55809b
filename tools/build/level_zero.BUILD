load("@rules_cc//cc:cc_library.bzl", "cc_library")
load(":prefix.bzl", "PREFIX")

package(default_visibility = ["//visibility:public"])

# The loader finds its validation layer and libstdc++ beside this symlink's target.
filegroup(
    name = "loader",
    srcs = ["prefix/lib/libze_loader.so.1"],
)

cc_library(
    name = "opencl",
    hdrs = glob(["prefix/include/CL/**"]),
    includes = ["prefix/include"],
    linkopts = [
        PREFIX + "/lib/libOpenCL.so",
        "-Wl,-rpath,{}/lib".format(PREFIX),
    ],
)
