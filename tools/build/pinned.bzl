"""Builds accel with its own toolchain and flags, regardless of those of a dependent workspace.

libaccel has a C ABI, so a program need not be compiled with the same ones.
"""

_IS_DEPENDENCY = Label(":pinned.bzl").repo_name != ""

_OPTIONS = {
    "collect_code_coverage": False,
    "compilation_mode": "opt",
    "conlyopt": [],
    "copt": [],
    "custom_malloc": None,
    "cxxopt": [],
    "dynamic_mode": "off",
    "extra_toolchains": [],
    "features": [],
    "force_pic": True,
    "linkopt": [],
    "per_file_copt": [],
}

def _get_option_label(option):
    return "//command_line_option:" + option

def _pin_impl(_, attr):
    if not _IS_DEPENDENCY:
        return {}  # .bazelrc sets the options.
    options = _OPTIONS | {
        "extra_toolchains": [str(Label(":" + attr.toolchain))],
        "features": ["use_" + attr.toolchain],
    }
    return {_get_option_label(option): value for option, value in options.items()}

_pin = transition(
    implementation = _pin_impl,
    inputs = [],
    outputs = [_get_option_label(option) for option in _OPTIONS],
)

def _pinned_files_impl(ctx):
    return [DefaultInfo(files = depset(ctx.files.srcs))]

pinned_files = rule(
    doc = "Provides the files of `srcs`, built by one of the pinned toolchains.",
    implementation = _pinned_files_impl,
    attrs = {
        "srcs": attr.label_list(cfg = _pin),
        "toolchain": attr.string(default = "gcc", values = ["gcc", "quick"]),
    },
)
