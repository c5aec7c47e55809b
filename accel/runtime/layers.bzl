"""The runtime's directories, and which of them may depend on which."""

load("@rules_cc//cc:cc_library.bzl", "cc_library")
load("@rules_cc//cc:cc_test.bzl", "cc_test")

# A directory is visible only to those after it.
_LAYERS = [
    "device",
    "address",
    "trace",
    "queue",
    "sync",
    "memory",
    "pool",
    "access_policy",
    "module",
    "transfer",
    "graph",
    "api",
]

def runtime_layer(name, deps, test_deps = [], test_attributes = {}, visibility = [], **kwargs):
    """Defines a directory's library, and NAME_test from its *_test.cc files.

    Args:
      name: The directory's name.
      deps: The library's dependencies, besides //accel/support and Abseil.
      test_deps: Further dependencies of the test.
      test_attributes: Further attributes of the test.
      visibility: Packages outside the runtime that may use the library.
      **kwargs: Further attributes of the library.
    """
    tests = native.glob(["*_test.cc"], allow_empty = True)
    cc_library(
        name = name,
        srcs = native.glob(["*.cc"], exclude = tests),
        hdrs = native.glob(["*.h"]),
        visibility = visibility + [
            "//accel/runtime/{}:__pkg__".format(layer)
            for layer in _LAYERS[_LAYERS.index(name) + 1:]
        ],
        deps = deps + [
            "//accel/support",
            "@deps//:absl",
        ],
        **kwargs
    )
    if tests:
        cc_test(
            name = name + "_test",
            size = "small",
            srcs = tests,
            deps = test_deps + [
                name,
                "@deps//:gtest_main",
            ],
            **test_attributes
        )
