# add_subdirectory() this folder, and link toolturn::toolturn.
cmake_minimum_required(VERSION 3.20)
project(toolturn LANGUAGES C)

set(TOOLTURN_RUST_TARGET "" CACHE STRING "A Rust target such as thumbv7em-none-eabihf; empty for the host")
set(TOOLTURN_CARGO_TARGET_DIR "${CMAKE_CURRENT_BINARY_DIR}/cargo" CACHE PATH "Where cargo builds")
set(TOOLTURN_FEATURES "default" CACHE STRING "The core's features, such as toolturn/rich-content")
find_program(TOOLTURN_CARGO cargo REQUIRED)

# Small for a microcontroller, and fast for anything else.
set(profile c)
if(TOOLTURN_RUST_TARGET MATCHES "-none")
  set(profile firmware)
endif()
if(TOOLTURN_RUST_TARGET)
  set(target_option --target ${TOOLTURN_RUST_TARGET})
endif()
set(library "${TOOLTURN_CARGO_TARGET_DIR}/${TOOLTURN_RUST_TARGET}/${profile}/${CMAKE_STATIC_LIBRARY_PREFIX}toolturn_c${CMAKE_STATIC_LIBRARY_SUFFIX}")
cmake_path(NORMAL_PATH library)

add_custom_target(toolturn_cargo ALL
  COMMAND "${TOOLTURN_CARGO}" rustc --locked --package toolturn-c --crate-type staticlib
          --no-default-features "--features=${TOOLTURN_FEATURES}"
          --profile ${profile} ${target_option} --target-dir "${TOOLTURN_CARGO_TARGET_DIR}"
  WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}"
  BYPRODUCTS "${library}"
  USES_TERMINAL VERBATIM)

add_library(toolturn::toolturn STATIC IMPORTED GLOBAL)
set_target_properties(toolturn::toolturn PROPERTIES
  IMPORTED_LOCATION "${library}"
  INTERFACE_INCLUDE_DIRECTORIES "${CMAKE_CURRENT_SOURCE_DIR}/include")
add_dependencies(toolturn::toolturn toolturn_cargo)
