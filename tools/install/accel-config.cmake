# The package configuration for find_package(accel). It defines:
#
#   accel::accel    the library
#   accel::gemm     the library for matrix multiplication, and accel::accel
#   accel::headers  only the headers, for a plugin
#   accel::cli      the `accel` command
#   accel_add_kernel_bundle()

if(CMAKE_VERSION VERSION_LESS 4.4)
  set(accel_FOUND FALSE)
  set(accel_NOT_FOUND_MESSAGE "accel needs CMake 4.4, not ${CMAKE_VERSION}")
  return()
endif()
if(TARGET accel::accel)
  return()
endif()

get_filename_component(_accel_prefix "${CMAKE_CURRENT_LIST_DIR}/../../.." ABSOLUTE)

add_library(accel::headers INTERFACE IMPORTED)
target_include_directories(accel::headers INTERFACE "${_accel_prefix}/include")
target_compile_features(accel::headers INTERFACE cxx_std_20)

add_library(accel::accel SHARED IMPORTED)
set_target_properties(accel::accel PROPERTIES IMPORTED_LOCATION "${_accel_prefix}/lib/libaccel.so")
target_link_libraries(accel::accel INTERFACE accel::headers)

add_library(accel::gemm SHARED IMPORTED)
set_target_properties(accel::gemm PROPERTIES IMPORTED_LOCATION "${_accel_prefix}/lib/libaccel_gemm.so")
target_link_libraries(accel::gemm INTERFACE accel::accel)

add_executable(accel::cli IMPORTED)
set_target_properties(accel::cli PROPERTIES IMPORTED_LOCATION "${_accel_prefix}/bin/accel")

unset(_accel_prefix)

# Adds the target `name`, which compiles one file of kernels into `name`.accel
# in the current binary directory.
#
#   accel_add_kernel_bundle(name source
#     [TARGETS sm_90 gfx942 ...]  By default, current GPUs of each vendor and the CPU
#     [DEPENDS file ...]          Generated headers, and those included through a macro
#     [OPTIONS flag ...])         Flags for every compiler
function(accel_add_kernel_bundle name source)
  cmake_parse_arguments(PARSE_ARGV 2 arg "" "" "TARGETS;DEPENDS;OPTIONS")
  if(arg_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR "accel_add_kernel_bundle: unknown arguments: ${arg_UNPARSED_ARGUMENTS}")
  endif()
  set(bundle "${CMAKE_CURRENT_BINARY_DIR}/${name}.accel")
  list(TRANSFORM arg_TARGETS PREPEND "--target=")
  add_custom_command(
    OUTPUT "${bundle}"
    COMMAND accel::cli compile "${source}" -o "${bundle}" --depfile "${bundle}.d"
            ${arg_TARGETS} -- ${arg_OPTIONS}
    DEPFILE "${bundle}.d"
    DEPENDS "${source}" ${arg_DEPENDS} "$<TARGET_FILE:accel::cli>"
    WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}"
    COMMENT "Compiling kernels ${source}"
    VERBATIM)
  add_custom_target("${name}" ALL DEPENDS "${bundle}")
endfunction()
