# Compile GLSL with glslang, bake it into a pack and a header, and build a program that reads a variant from the pack.
cmake_minimum_required(VERSION 3.21)
project(baked_shaders C)

find_program(GLSLANG glslang REQUIRED)
find_program(SPVFAST spvfast REQUIRED)
find_path(ZSTD_INCLUDE_DIR zstd.h REQUIRED)
find_library(ZSTD_LIBRARY zstd REQUIRED)

set(sources "${CMAKE_CURRENT_SOURCE_DIR}/../shaders")
set(recipe "${CMAKE_CURRENT_SOURCE_DIR}/shaders.toml")
set(out "${CMAKE_CURRENT_BINARY_DIR}")

foreach(shader mesh.vert mesh.frag blur.comp)
  add_custom_command(
    OUTPUT "${out}/${shader}.spv"
    COMMAND "${GLSLANG}" --quiet --target-env vulkan1.3 "${sources}/${shader}" -o "${out}/${shader}.spv"
    DEPENDS "${sources}/${shader}"
    VERBATIM)
  list(APPEND compiled "${out}/${shader}.spv")
endforeach()

add_custom_command(
  OUTPUT "${out}/shaders.pack" "${out}/shaders.h"
  COMMAND "${SPVFAST}" bake "${recipe}" --shaders "${out}" -o "${out}"
  DEPENDS "${recipe}" ${compiled}
  DEPFILE "${out}/shaders.d"
  VERBATIM)

add_custom_command(
  OUTPUT "${out}/spvpack.h"
  COMMAND "${SPVFAST}" pack --c-reader -o "${out}/spvpack.h"
  VERBATIM)

add_executable(show_variant show_variant.c "${out}/shaders.h" "${out}/spvpack.h")
target_compile_features(show_variant PRIVATE c_std_99)
target_include_directories(show_variant PRIVATE "${out}" "${ZSTD_INCLUDE_DIR}")
target_link_libraries(show_variant PRIVATE "${ZSTD_LIBRARY}")
