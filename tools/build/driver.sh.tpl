#!/bin/sh
# Bazel calls this in the place of gcc.
case " $* " in
  # Files that the precompiled headers do not suit.
  *".c -o "* | *" -march="* | *" -fno-sanitize=all "*)
    exec %{gcc} "$@" ;;
  *" -DACCEL_NO_PRECOMPILED_HEADER "*)
    exec %{compiler} "$@" %{flags} -fPIC ;;
  # Optimising a test takes longer than running it. Its header is also the one
  # that suits other unoptimised code.
  *" -DACCEL_TEST_CODE "* | *" -O0 "*)
    exec %{test_compiler} "$@" %{test_flags} -fPIC -O0 -DACCEL_TEST_CODE %{test_header_flags} ;;
  *" -DACCEL_LLVM_CODE "*)
    exec %{compiler} "$@" %{flags} -fPIC %{llvm_header_flags} ;;
  *" -c "*)
    exec %{compiler} "$@" %{flags} -fPIC %{header_flags} ;;
  *)
    exec %{gcc} %{link_flags} "$@" ;;
esac
