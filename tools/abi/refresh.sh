#!/usr/bin/env bash
# Rewrites baseline.txt from the headers. A removed line is an ABI break.
set -euo pipefail

cd "$(dirname "$0")/../.."
python=$(tools/env/install.sh tools/env/python.txt)/bin/python
clang=$(tools/env/install.sh tools/env/kernel_compilers.txt)/bin/clang-22
baseline=$(ACCEL_CLANG=$clang "$python" -I tools/abi/describe.py .)
echo "$baseline" >tools/abi/baseline.txt
