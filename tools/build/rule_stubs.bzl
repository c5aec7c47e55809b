"""Offline replacements for rule sets, which forward to Bazel's built-in rules."""

_RULE = """
def {0}(**kwargs):
    if hasattr(native, "{0}"):
        getattr(native, "{0}")(**kwargs)
"""

def _stub_repository_impl(ctx):
    for path, rules in ctx.attr.rules.items():
        ctx.file(path, "".join([_RULE.format(rule) for rule in rules]))
    for path, symbol in ctx.attr.symbols.items():
        # A file cannot read a built-in symbol that it also defines.
        ctx.file(symbol + ".bzl", "BUILT_IN = {}\n".format(symbol))
        ctx.file(path, 'load("//:{0}.bzl", "BUILT_IN")\n{0} = BUILT_IN\n'.format(symbol))
    for path in ctx.attr.rules.keys() + ctx.attr.symbols.keys() + ["."]:
        ctx.file((path.rpartition("/")[0] or ".") + "/BUILD.bazel")

_stub_repository = repository_rule(
    implementation = _stub_repository_impl,
    attrs = {
        "rules": attr.string_list_dict(doc = "Maps a .bzl file to the rules that it exports."),
        "symbols": attr.string_dict(doc = "Maps a .bzl file to the provider or module that it exports."),
    },
)

_CC_RULES = ["cc_binary", "cc_import", "cc_library", "cc_test"]

_STUBS = {
    "bazel_skylib": dict(rules = {"bzl_library.bzl": ["bzl_library"]}),
    "rules_cc": dict(
        rules = {"cc/{}.bzl".format(rule): [rule] for rule in _CC_RULES} | {
            "cc/defs.bzl": _CC_RULES + ["cc_proto_library", "cc_toolchain", "cc_toolchain_suite"],
            "cc/toolchains/cc_toolchain.bzl": ["cc_toolchain"],
        },
        symbols = {
            "cc/common/cc_common.bzl": "cc_common",
            "cc/common/cc_info.bzl": "CcInfo",
        },
    ),
    "rules_python": dict(rules = {"python/defs.bzl": ["py_binary", "py_test"]}),
    "rules_shell": dict(rules = {
        "shell/{}.bzl".format(rule): [rule]
        for rule in ["sh_binary", "sh_library", "sh_test"]
    }),
}

# buildifier: disable=unnamed-macro
def define_rule_stubs(names):
    """Defines a stub for each rule set in `names` that the workspace does not define."""
    for name in names:
        if not native.existing_rule(name):
            _stub_repository(name = name, **_STUBS[name])
