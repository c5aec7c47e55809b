"""Lays out the files of an installation."""

load("@bazel_tools//tools/cpp:toolchain_utils.bzl", "find_cpp_toolchain", "use_cpp_toolchain")
load("@patchelf//:prefix.bzl", PATCHELF_PREFIX = "PREFIX")
load("@rules_cc//cc/common:cc_info.bzl", "CcInfo")
load("//tools/notices:notices.bzl", "NoticeInfo", "libraries_aspect", "write_notices")

# DT_RPATH rather than DT_RUNPATH, so that an older libstdc++ on
# LD_LIBRARY_PATH cannot displace the one that is installed.
_STAGE_BINARY = """
strip=$1 patchelf=$2 source=$3 output=$4 search_path=$5
"$strip" --strip-unneeded -o "$output" "$source" && chmod u+w "$output" &&
  if [ -n "$search_path" ]; then
    "$patchelf" --force-rpath --set-rpath "$search_path" "$output"
  fi
"""

def _stage_binary(ctx, source, directory):
    output = ctx.actions.declare_file("/".join([ctx.label.name, directory, source.basename]))
    search_paths = ctx.attr.search_paths
    ctx.actions.run_shell(
        command = _STAGE_BINARY,
        arguments = [
            find_cpp_toolchain(ctx).strip_executable,
            PATCHELF_PREFIX + "/bin/patchelf",
            source.path,
            output.path,
            search_paths.get(source.basename) or search_paths.get(directory, ""),
        ],
        inputs = [source],
        outputs = [output],
        mnemonic = "StageBinary",
    )
    return output

def _stage_file(ctx, source, path):
    output = ctx.actions.declare_file(ctx.label.name + "/" + path)
    ctx.actions.symlink(output = output, target_file = source)
    return output

def _install_tree_impl(ctx):
    headers = depset(transitive = [
        library[CcInfo].compilation_context.headers
        for library in ctx.attr.headers
    ])
    files = [_stage_file(ctx, h, "include/" + h.short_path) for h in headers.to_list()] + [
        _stage_file(ctx, file, directory + "/" + file.basename)
        for target, directory in ctx.attr.files.items()
        for file in target.files.to_list()
    ] + [
        _stage_binary(ctx, binary, directory)
        for target, directory in ctx.attr.binaries.items()
        for binary in target.files.to_list()
    ]
    if ctx.attr.notices:
        path = "/".join([ctx.label.name, ctx.attr.notices_directory, "THIRD_PARTY_NOTICES.txt"])
        files.append(ctx.actions.declare_file(path))
        write_notices(ctx, files[-1], ctx.attr.notices, ctx.attr.binaries)
    return [DefaultInfo(files = depset(files))]

install_tree = rule(
    doc = "Builds the directory `name`.",
    implementation = _install_tree_impl,
    attrs = {
        "binaries": attr.label_keyed_string_dict(
            doc = "ELF files, which are stripped, and the directory of each.",
            allow_files = True,
            aspects = [libraries_aspect],
        ),
        "files": attr.label_keyed_string_dict(
            doc = "Other files, and the directory of each.",
            allow_files = True,
        ),
        "headers": attr.label_list(
            doc = "Libraries whose headers, including transitive ones, are installed under `include`.",
            providers = [CcInfo],
        ),
        "notices": attr.label_list(
            doc = "The notices of all third-party code in `binaries`, if the tree is distributed.",
            providers = [NoticeInfo],
        ),
        "notices_directory": attr.string(default = "."),
        "search_paths": attr.string_dict(
            doc = "Maps the base name of a binary, or else its directory, to its RPATH.",
        ),
    },
    toolchains = use_cpp_toolchain(),
)
