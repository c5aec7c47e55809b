cmake_minimum_required(VERSION 4.4)
project(powers C)

find_package(accel 0.1 REQUIRED)

# Without TARGETS, the bundle also has code for current GPUs of each vendor.
accel_add_kernel_bundle(kernels powers.cu TARGETS x86-64 spirv OPTIONS -DBASE=3)

add_executable(powers powers.c)
target_link_libraries(powers PRIVATE accel::accel)
