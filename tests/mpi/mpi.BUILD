load("@rules_cc//cc:cc_library.bzl", "cc_library")
load(":prefix.bzl", "PREFIX")

cc_library(
    name = "mpi",
    hdrs = glob(["prefix/include/mpi*.h"]),
    defines = ["MPICH_SKIP_MPICXX"],
    includes = ["prefix/include"],
    linkopts = [
        PREFIX + "/lib/libmpi.so",
        "-Wl,-rpath,{}/lib".format(PREFIX),
    ],
    visibility = ["//visibility:public"],
)
