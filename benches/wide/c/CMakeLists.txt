cmake_minimum_required(VERSION 3.20)
project(player LANGUAGES C)

set(bindings ../../../bindings-c)
add_subdirectory(${bindings} toolturn)

add_executable(player player.c ${bindings}/tests/support.c)
target_include_directories(player PRIVATE ${bindings}/tests)
target_compile_options(player PRIVATE -Wall -Wextra -Wpedantic -Werror -O2)
target_link_libraries(player PRIVATE toolturn::toolturn)
