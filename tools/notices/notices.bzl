"""The licences of third-party code that accel ships."""

load("@rules_cc//cc/common:cc_info.bzl", "CcInfo")

NoticeInfo = provider(
    "One project's notice.",
    fields = {
        "covers": "The labels of its libraries.",
        "text": "The file that contains the notice.",
    },
)

_WRITE_NOTICE = r"""
printf '%s\n%s\n%s\n\n' "$1" "$2" "$1" >"$3"
sed --separate '$G' "${@:4}" >>"$3"
"""

def _notice_impl(ctx):
    text = ctx.actions.declare_file(ctx.label.name + ".txt")
    ctx.actions.run_shell(
        command = _WRITE_NOTICE,
        arguments = ["=" * 80, ctx.attr.title, text.path] + [file.path for file in ctx.files.texts],
        inputs = ctx.files.texts,
        outputs = [text],
        mnemonic = "Notice",
    )
    return [NoticeInfo(covers = ctx.attr.covers, text = text)]

notice = rule(
    doc = "One project's licence, for an `install_tree`.",
    implementation = _notice_impl,
    attrs = {
        "covers": attr.string_list(doc = "Its libraries, such as `@deps//:json`."),
        "texts": attr.label_list(allow_files = True, mandatory = True),
        "title": attr.string(doc = "The project's name, and the files that contain its code.", mandatory = True),
    },
)

_LibrariesInfo = provider("The external C++ libraries that a target depends on.", fields = ["labels"])

_EDGES = ["deps", "implementation_deps", "srcs"]

def _libraries_impl(target, ctx):
    label = target.label
    if label.repo_name:
        is_library = CcInfo in target and label.repo_name != "bazel_tools"
        return [_LibrariesInfo(labels = depset(["@{}//:{}".format(label.repo_name, label.name)] if is_library else []))]
    return [_LibrariesInfo(labels = depset(transitive = [
        dependency[_LibrariesInfo].labels
        for edge in _EDGES
        for dependency in getattr(ctx.rule.attr, edge, [])
        if _LibrariesInfo in dependency
    ]))]

libraries_aspect = aspect(implementation = _libraries_impl, attr_aspects = _EDGES)

def write_notices(ctx, output, notices, binaries):
    """Joins notices into one file, and fails if a library has none.

    Args:
      ctx: The rule context.
      output: The file to write.
      notices: `notice` targets.
      binaries: Targets, with `libraries_aspect`.
    """
    covered = [label for notice in notices for label in notice[NoticeInfo].covers]
    for binary in binaries:
        for label in binary[_LibrariesInfo].labels.to_list():
            if label not in covered:
                fail("{} contains code of {}, which none of `notices` covers".format(binary.label, label))
    texts = [notice[NoticeInfo].text for notice in notices]
    ctx.actions.run_shell(
        command = 'cat "${@:2}" >"$1"',
        arguments = [file.path for file in [output] + texts],
        inputs = texts,
        outputs = [output],
        mnemonic = "Notice",
    )

# The third-party code in libaccel and its plugins.
LIBRARY_NOTICES = [
    Label(":" + name)
    for name in ["abseil", "boost", "cuda", "gcc", "json", "llvm", "rocm", "xxhash", "zlib", "zstd"]
]
