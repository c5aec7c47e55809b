"""The SONAMEs of accel's libraries."""

# Increment the number in each release that breaks tools/abi/baseline.txt.
SONAME = "libaccel.so.0"
GEMM_SONAME = "libaccel_gemm.so.0"
