#!/usr/bin/env bash
# Prints "PASSED FAILED SKIPPED", the test cases of one `bazel test`.
#   .ci/count_tests.sh BUILD_EVENT_JSON_FILE
set -euo pipefail

PATH=$("$(dirname "$0")/../tools/env/install.sh" \
  "$(dirname "$0")/../tools/env/ci.txt")/bin:$PATH

# A line for each run of a test program: its status and its XML file.
runs=$(jq --raw-output '.testResult // empty
  | [.status, (.testActionOutput[]? | select(.name == "test.xml").uri
               | ltrimstr("file://") | @urid)]
  | @tsv' "$1")

is_failed='failure or error'
is_skipped='skipped or @status="notrun"'
passed=0
failed=0
skipped=0
while IFS=$'\t' read -r status xml; do
  [[ -n $status ]] || continue
  counts=$(xmllint --huge --xpath "concat(count(//testcase), ' ',
    count(//testcase[$is_failed]), ' ',
    count(//testcase[not($is_failed) and ($is_skipped)]))" "$xml") ||
    counts="1 1 0"
  read -r total new_failed new_skipped <<<"$counts"
  passed=$((passed + total - new_failed - new_skipped))
  skipped=$((skipped + new_skipped))
  failed=$((failed + new_failed))
  # A program can fail outside its cases, as with a sanitizer's report at exit.
  if [[ $status != PASSED && $new_failed -eq 0 ]]; then failed=$((failed + 1)); fi
done <<<"$runs"
echo "$passed $failed $skipped"
