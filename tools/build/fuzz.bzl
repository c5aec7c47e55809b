"""libFuzzer tests. GCC cannot instrument for it, so they are built with the pinned Clang."""

load("@deps//:prefix.bzl", GCC = "PREFIX")
load("@fuzz_header//:header.bzl", HEADER_FLAGS = "FLAGS")
load("@kernel_compilers//:prefix.bzl", CLANG = "PREFIX")
load("@rules_cc//cc/common:cc_info.bzl", "CcInfo")
load(":compilers.bzl", "get_clang_target_flags")

_SourcesInfo = provider("A target's transitive C++ sources.", fields = ["files"])

def _sources_impl(_, ctx):
    sources = [file for file in getattr(ctx.rule.files, "srcs", []) if file.extension == "cc"]
    deps = getattr(ctx.rule.attr, "deps", [])
    return [_SourcesInfo(files = depset(sources, transitive = [dep[_SourcesInfo].files for dep in deps]))]

_sources = aspect(implementation = _sources_impl, attr_aspects = ["deps"])

_CLANG = CLANG + "/bin/clang++-22"

_FLAGS = get_clang_target_flags(GCC) + ["-fsanitize=fuzzer,address"]

def _accel_fuzz_test_impl(ctx):
    library = ctx.attr.library
    context = library[CcInfo].compilation_context
    objects = []
    for source in library[_SourcesInfo].files.to_list():
        objects.append(ctx.actions.declare_file("{}_objects/{}.o".format(ctx.label.name, source.short_path)))
        arguments = ctx.actions.args()
        arguments.add_all(_FLAGS + ["-std=c++23", "-O0", "-gline-tables-only", "-DNDEBUG", "-w"])
        arguments.add_all(HEADER_FLAGS)
        arguments.add_all(context.quote_includes, before_each = "-iquote")
        arguments.add_all(context.system_includes, before_each = "-isystem")
        arguments.add_all(["-c", source, "-o", objects[-1]])
        ctx.actions.run(
            executable = _CLANG,
            arguments = [arguments],
            inputs = depset([source], transitive = [context.headers]),
            outputs = [objects[-1]],
            mnemonic = "FuzzCompile",
        )

    program = ctx.actions.declare_file(ctx.label.name)
    arguments = ctx.actions.args()
    arguments.add_all(_FLAGS + ["-fuse-ld=lld", "-static-libstdc++", "-static-libgcc", "-o", program])
    arguments.add_all(objects)
    for linker_input in library[CcInfo].linking_context.linker_inputs.to_list():
        arguments.add_all(linker_input.user_link_flags)
    ctx.actions.run(
        executable = _CLANG,
        arguments = [arguments],
        inputs = objects,
        outputs = [program],
        mnemonic = "FuzzLink",
    )
    return [DefaultInfo(executable = program)]

accel_fuzz_test = rule(
    doc = "Builds a library that defines LLVMFuzzerTestOneInput, and its dependencies, with ASan.",
    implementation = _accel_fuzz_test_impl,
    attrs = {"library": attr.label(aspects = [_sources], providers = [CcInfo])},
    test = True,
)
