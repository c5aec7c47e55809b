"""Embeds files in a program as read-only data."""

load("@rules_cc//cc:cc_library.bzl", "cc_library")

_HEADER = """#pragma once

#include <span>
#include <string_view>
#include <utility>

namespace {namespace} {{
{result} {function}();
}}
"""

_DEFINITION = """#include "{header}"

namespace {namespace} {{
{result} {function}() {{
  {body}
}}
}}
"""

# String literals, because users' compilers build this source and GCC 13 has no
# #embed, and because Bazel cannot track a file that .incbin reads.
_WRITE_SOURCE = r"""
set -eo pipefail
exec >"$1"
index=0
for file in "${@:3}"; do
  echo "alignas(256) static const char kFile$((index++))[] = \"\""
  od -An -v -to1 -w64 "$file" | tr ' ' '\\' | sed 's/.*/"&"/'
  echo ';'
done
echo "$2"
"""

_VIEW = "{{kFile{0}, sizeof(kFile{0}) - 1}}"
_NAMED = "std::pair<std::string_view, std::string_view>"

def _get_name(file, root):
    _, separator, name = file.short_path.rpartition("/" + root + "/")
    return name if separator else file.basename

def _embedding_impl(ctx):
    files = ctx.files.srcs
    namespace, _, function = ctx.attr.function.rpartition("::")
    if not namespace:
        fail("function must name its namespace, as in accel::FillBundle")
    if ctx.attr.named:
        result = "std::span<const {}>".format(_NAMED)
        body = "static const {} files[] = {{{}}};\n  return files;".format(_NAMED, ", ".join([
            '{{"{}", {}}}'.format(_get_name(file, ctx.attr.root), _VIEW.format(index))
            for index, file in enumerate(files)
        ]))
    else:
        result = "std::string_view"
        body = "return {};".format(_VIEW.format(0))
    names = {"function": function, "namespace": namespace, "result": result}
    ctx.actions.write(ctx.outputs.header, _HEADER.format(**names))
    definition = _DEFINITION.format(body = body, header = ctx.outputs.header.basename, **names)
    ctx.actions.run_shell(
        command = _WRITE_SOURCE,
        arguments = [ctx.outputs.source.path, definition] + [file.path for file in files],
        inputs = files,
        outputs = [ctx.outputs.source],
        mnemonic = "Embed",
        use_default_shell_env = True,
    )

_embedding = rule(
    implementation = _embedding_impl,
    attrs = {
        "function": attr.string(),
        "header": attr.output(),
        "named": attr.bool(),
        "root": attr.string(),
        "source": attr.output(),
        "srcs": attr.label_list(allow_files = True),
    },
)

def _embed(name, srcs, function, named, root = "", testonly = False, **kwargs):
    _embedding(
        name = name + "_embedding",
        srcs = srcs,
        function = function,
        header = name + ".h",
        named = named,
        root = root,
        source = name + ".cc",
        testonly = testonly,
    )
    cc_library(
        name = name,
        srcs = [name + ".cc"],
        hdrs = [name + ".h"],
        # The precompiled headers' standard, as users' older compilers spell it.
        copts = ["-std=c++2b"],
        testonly = testonly,
        **kwargs
    )

def accel_embedded_file(name, src, function, **kwargs):
    """A cc_library whose header, `<package>/<name>.h`, declares `std::string_view function()`.

    Args:
      name: Of the library and its header.
      src: The file. Its bytes are aligned to 256 and followed by a zero.
      function: A name in a namespace, such as `accel::FillBundle`.
      **kwargs: Passed to `cc_library`.
    """
    _embed(name, [src], function, named = False, **kwargs)

def accel_embedded_files(name, srcs, function, root = "", **kwargs):
    """Like accel_embedded_file, but `function` returns pairs of base name and content.

    Args:
      name: Of the library and its header.
      srcs: The files.
      function: A name in a namespace.
      root: The name of a directory. A file under it is named by its path from there.
      **kwargs: Passed to `cc_library`.
    """
    _embed(name, srcs, function, named = True, root = root, **kwargs)
