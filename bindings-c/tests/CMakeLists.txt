cmake_minimum_required(VERSION 3.20)
project(toolturn_tests LANGUAGES C)

add_subdirectory(.. toolturn)
add_compile_options(-Wall -Wextra -Wpedantic -Werror -g -O1)
add_subdirectory(../../examples/c example)

add_executable(conformance conformance.c describe.c options.c support.c)
add_executable(misuse misuse.c support.c)
add_executable(getters getters.c support.c)
foreach(program conformance misuse getters)
  target_link_libraries(${program} PRIVATE toolturn::toolturn)
endforeach()
