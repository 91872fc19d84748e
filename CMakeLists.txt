cmake_minimum_required(VERSION 3.16)
project(coreheap VERSION 0.1.0 LANGUAGES C)

option(COREHEAP_TESTS "Build the Criterion suites" OFF)
option(COREHEAP_FUZZ "Build the libFuzzer targets; needs clang" OFF)
option(COREHEAP_WERROR "Treat warnings in the product's source as errors" OFF)
set(COREHEAP_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "" FORCE)
endif()
set(CMAKE_C_STANDARD 17)
set(CMAKE_C_EXTENSIONS ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

add_compile_definitions(_GNU_SOURCE COREHEAP_VERSION="${PROJECT_VERSION}")
set(warnings -Wall -Wextra -Wshadow -Wstrict-prototypes -Wformat=2 -Wvla)
add_compile_options(${warnings})
if(CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64")
  add_compile_options(-mpopcnt) # every address look-up counts bits
endif()
add_link_options(-Wl,--build-id) # the cache keeps the tables of each build apart by it
include_directories(${PROJECT_SOURCE_DIR})
if(COREHEAP_SANITIZE)
  add_compile_options(-fsanitize=${COREHEAP_SANITIZE} -fno-sanitize-recover=all
                      -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${COREHEAP_SANITIZE})
  add_compile_definitions(COREHEAP_SANITIZED)
endif()
if(COREHEAP_FUZZ)
  add_compile_options(-fsanitize=fuzzer-no-link)
endif()

find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(DW REQUIRED IMPORTED_TARGET libdw libelf)
pkg_check_modules(ZSTD REQUIRED IMPORTED_TARGET libzstd)
pkg_check_modules(ZLIB REQUIRED IMPORTED_TARGET zlib)
pkg_check_modules(DEFLATE REQUIRED IMPORTED_TARGET libdeflate)
pkg_check_modules(LZMA REQUIRED IMPORTED_TARGET liblzma)
pkg_check_modules(LZ4 REQUIRED IMPORTED_TARGET liblz4)
pkg_check_modules(JANSSON REQUIRED IMPORTED_TARGET jansson)
pkg_check_modules(SQLITE REQUIRED IMPORTED_TARGET sqlite3>=3.31)
pkg_check_modules(EDIT REQUIRED IMPORTED_TARGET libedit)
pkg_check_modules(MHD REQUIRED libmicrohttpd>=0.9.71)
find_library(IBERTY iberty REQUIRED)

# One library per layer. scripts/layers checks that includes follow the same arrows.
function(add_layer name folder)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*.c)
  list(FILTER sources EXCLUDE REGEX "/main[^/]*\\.c$")
  add_library(${name} STATIC ${sources})
  target_link_libraries(${name} PUBLIC ${ARGN})
  if(COREHEAP_WERROR)
    target_compile_options(${name} PRIVATE -Werror)
  endif()
endfunction()

add_layer(ch_base base Threads::Threads m)
add_layer(ch_formats formats ch_base PkgConfig::ZSTD PkgConfig::ZLIB PkgConfig::LZMA PkgConfig::LZ4)
add_layer(ch_heapwalk heapwalk ch_base)
add_layer(ch_symbols symbols ch_base PkgConfig::DW PkgConfig::ZLIB PkgConfig::LZMA PkgConfig::ZSTD
          PkgConfig::DEFLATE ${IBERTY} ${CMAKE_DL_LIBS})
add_layer(ch_engine src/engine ch_formats ch_heapwalk ch_symbols)
add_layer(ch_query src/query ch_engine)
add_layer(ch_render src/render ch_query PkgConfig::JANSSON PkgConfig::SQLITE PkgConfig::ZLIB)
add_layer(ch_capture src/capture ch_query)
add_layer(ch_web src/web ch_render ${CMAKE_DL_LIBS})
target_include_directories(ch_web SYSTEM PRIVATE ${MHD_INCLUDE_DIRS}) # it is loaded, not linked
add_layer(ch_cli src/cli ch_capture ch_web PkgConfig::EDIT)

file(GLOB descriptions CONFIGURE_DEPENDS descriptions/*.txt)
add_custom_command(OUTPUT descriptions.c DEPENDS descriptions/embed.cmake ${descriptions} VERBATIM
                   COMMAND ${CMAKE_COMMAND} -DOUTPUT=${PROJECT_BINARY_DIR}/descriptions.c
                           -P ${PROJECT_SOURCE_DIR}/descriptions/embed.cmake)
target_sources(ch_engine PRIVATE ${PROJECT_BINARY_DIR}/descriptions.c)

file(GLOB page_files CONFIGURE_DEPENDS src/web/page/*)
add_custom_command(OUTPUT web_assets.c DEPENDS src/web/embed.cmake ${page_files} VERBATIM
                   COMMAND ${CMAKE_COMMAND} -DOUTPUT=${PROJECT_BINARY_DIR}/web_assets.c
                           -P ${PROJECT_SOURCE_DIR}/src/web/embed.cmake)
target_sources(ch_web PRIVATE ${PROJECT_BINARY_DIR}/web_assets.c)

# Every block passes through small functions in many of the engine's files.
if(CMAKE_C_COMPILER_ID STREQUAL "GNU" AND NOT COREHEAP_SANITIZE)
  set_target_properties(ch_engine PROPERTIES INTERPROCEDURAL_OPTIMIZATION ON)
  target_link_options(ch_engine INTERFACE -flto=auto)
  target_compile_options(ch_engine PRIVATE -O3)
endif()

if(COREHEAP_FUZZ)
  # Tracing comparisons helps to guess a file's magic numbers, and only slows a search of memory.
  foreach(layer ch_base ch_heapwalk ch_engine)
    target_compile_options(${layer} PRIVATE -fno-sanitize-coverage=trace-cmp)
  endforeach()
endif()

add_executable(coreheap src/cli/main.c src/cli/main_malloc.c)
target_link_libraries(coreheap PRIVATE ch_cli ${CMAKE_DL_LIBS})
if(COREHEAP_WERROR)
  target_compile_options(coreheap PRIVATE -Werror)
endif()

if(CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64" AND CMAKE_SIZEOF_VOID_P EQUAL 8)
  add_subdirectory(src/recorder)
endif()

include(cmake/install.cmake)
include(cmake/package.cmake)

if(COREHEAP_TESTS OR COREHEAP_FUZZ)
  add_subdirectory(tests)
endif()
