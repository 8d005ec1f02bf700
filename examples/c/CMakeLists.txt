cmake_minimum_required(VERSION 3.20)
project(invoices LANGUAGES C)

if(NOT TARGET toolturn::toolturn)
  add_subdirectory(../../bindings-c toolturn)
endif()
find_package(CURL 7.83 REQUIRED)

add_executable(invoices invoices.c)
target_link_libraries(invoices PRIVATE toolturn::toolturn CURL::libcurl)
