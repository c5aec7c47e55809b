#!/usr/bin/env bash
# Creates a workspace that fetches accel with git, first in WORKSPACE and then
# with bazel_dep, and uses it with the system's compiler and none of accel's
# flags.
#   bazel_consumer.sh            builds and runs the tour
#   bazel_consumer.sh --nobuild  only analyses it
set -euo pipefail

root=$(cd "$(dirname "$0")/../.." && pwd)
temp_directory=$(mktemp -d)
external=$temp_directory/output/external
bazel() {
  "$root/tools/env/bazel.sh" --output_base="$temp_directory/output" \
    --host_jvm_args=-XX:TieredStopAtLevel=1 "$@"
}
trap 'bazel clean --expunge &>/dev/null; rm -rf "$temp_directory"' EXIT

# Prints the example file $1, with the snapshot's URL and commit.
print_example() {
  sed -e "s|/path/to/accel|$temp_directory/accel|" \
    -e "s|COMMIT|$(git -C "$temp_directory/accel" rev-parse HEAD)|" \
    "$root/examples/bazel/$1"
}

# The workspace has a @deps of its own, and cannot download.
configure_workspace() {
  {
    echo 'local_repository(name = "deps", path = "absent")'
    print_example WORKSPACE | sed '/remote =/a repo_mapping = {"@deps": "@accel_deps"},'
    echo 'load("@accel//tools/build:workspace.bzl", "accel_offline_rules")'
    echo 'accel_offline_rules()'
  } >WORKSPACE
  echo 'common --noenable_bzlmod' >mode.bazelrc
}

# Overrides every module that would come from the registry: with the repository
# of that name from the WORKSPACE build, or else with an empty one.
configure_module() {
  local name module
  print_example MODULE.bazel >MODULE.bazel
  : >WORKSPACE
  : >WORKSPACE.bzlmod
  echo "common --registry=file://$temp_directory/modules" >mode.bazelrc
  for name in apple_support buildozer platforms protobuf rules_{cc,java,license,proto,python,shell} zlib; do
    module=$temp_directory/modules/$name
    mkdir -p "$module"
    [[ ! -d $external/$name ]] || cp -RL "$external/$name/." "$module"
    echo "module(name = '$name')" >"$module/MODULE.bazel"
    echo "common --override_module=$name=$module" >>mode.bazelrc
  done
  echo 'use_repo(use_extension("//host:extension.bzl", "host_platform"), "host_platform")' \
    >>"$temp_directory/modules/platforms/MODULE.bazel"
}

# Builds the tour with the given flags, and checks which environments that
# installs.
check_consumer() {
  local image installed expected='build compression_libraries cuda_tools kernel_compilers kernel_libraries llvm_headers ptx_compiler spirv_tools'
  bazel build --show_progress_rate_limit=30 "$@" //examples:tour
  installed=$(readlink "$external"/*/prefix | sed 's|.*/||; s|-.*||' | sort -u | xargs)
  if [[ $installed != "$expected" ]]; then
    echo "A consumer installs the environments ($installed); expected ($expected)" >&2
    exit 1
  fi
  [[ ${1:-} != --nobuild ]] || return 0

  bazel run //examples:tour
  # As in a container image, where runfiles are copies.
  image=$(mktemp -d -p "$temp_directory")
  cp -RL bazel-bin/examples/tour{,.runfiles} "$image"
  bazel clean
  "$image/tour"
}

"$root/tools/release/snapshot.sh" "$temp_directory/accel"
mkdir -p "$temp_directory/consumer/examples"
cd "$temp_directory/consumer"
cp "$root"/examples/{bazel/BUILD.bazel,tour.cc,tour.cu} examples
cat >.bazelrc <<'END'
import %workspace%/mode.bazelrc
common --repository_disable_download
# accel's own code would not compile with this.
build --cxxopt=-Dabsl=0
END

configure_workspace
check_consumer "$@"
configure_module
check_consumer "$@"
