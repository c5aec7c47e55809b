load("@rules_cc//cc:cc_library.bzl", "cc_library")
load(":prefix.bzl", "PREFIX")

cc_library(
    name = "vulkan",
    hdrs = glob([
        "prefix/include/vk_video/*.h",
        "prefix/include/vulkan/*.h",
    ]),
    includes = ["prefix/include"],
    linkopts = [
        PREFIX + "/lib/libvulkan.so",
        "-Wl,-rpath,{}/lib".format(PREFIX),
    ],
    visibility = ["//visibility:public"],
)
