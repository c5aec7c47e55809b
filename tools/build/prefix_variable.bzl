"""Exposes a conda environment's path to attributes such as `env`."""

def _prefix_variable_impl(ctx):
    return [platform_common.TemplateVariableInfo({"PREFIX": ctx.attr.prefix})]

prefix_variable = rule(
    doc = "Defines `$(PREFIX)` for a target that lists this one in `toolchains`.",
    implementation = _prefix_variable_impl,
    attrs = {"prefix": attr.string()},
)
