load("@kernel_compilers//:prefix.bzl", COMPILERS = "PREFIX")
load("@rules_cc//cc:cc_library.bzl", "cc_library")

# A program that links this has no search path for libLLVM: it uses the one of
# whichever Clang 22 is installed. Tests set `env = LLVM_TEST_ENV`.
cc_library(
    name = "llvm",
    hdrs = glob([
        "prefix/include/llvm/**",
        "prefix/include/llvm-c/**",
    ]),
    defines = ["ACCEL_LLVM_CODE"],  # See driver.sh.tpl.
    includes = ["prefix/include"],
    linkopts = [
        COMPILERS + "/lib/libLLVM.so.22.1",
        "-Wl,--allow-shlib-undefined",
        # libLLVM has its own libstdc++.
        "-Wl,--exclude-libs,ALL",
    ],
    visibility = ["//visibility:public"],
)
