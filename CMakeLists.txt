cmake_minimum_required(VERSION 3.22)
project(refit VERSION 0.1.0 LANGUAGES C CXX)

option(REFIT_COVERAGE "Guide the fuzz tests by the code that they reach; builds only those" OFF)
option(REFIT_STRICT "Treat warnings as errors" OFF)
option(REFIT_TESTS "Build the unit tests" OFF)

set(CMAKE_C_STANDARD 17)
set(CMAKE_CXX_STANDARD 17)
# Also puts -std on the command line, where clang-tidy finds it.
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()
set(CMAKE_C_FLAGS_RELEASE "-O2 -g1 -U_FORTIFY_SOURCE -D_FORTIFY_SOURCE=2")
set(CMAKE_CXX_FLAGS_RELEASE "${CMAKE_C_FLAGS_RELEASE}")

add_compile_definitions(_GNU_SOURCE REFIT_VERSION="${PROJECT_VERSION}")
add_compile_options(-Wall -Wextra -Wshadow -Wconversion -Wformat=2 -Wundef -Wvla -Wwrite-strings
  -Wno-missing-field-initializers -fstack-protector-strong -fstack-clash-protection
  -fno-semantic-interposition -fvisibility=hidden
  "$<$<COMPILE_LANGUAGE:C>:-Wstrict-prototypes;-Wmissing-prototypes>")
add_link_options(-pie -Wl,-z,relro,-z,now,-z,noexecstack,--as-needed)
if(CMAKE_BUILD_TYPE STREQUAL Release)
  add_compile_options($<$<STREQUAL:${CMAKE_SYSTEM_PROCESSOR},x86_64>:-fcf-protection>
    $<$<STREQUAL:${CMAKE_SYSTEM_PROCESSOR},aarch64>:-mbranch-protection=standard>)
endif()
if(REFIT_STRICT)
  add_compile_options(-Werror)
endif()
if(CMAKE_BUILD_TYPE STREQUAL Sanitize)
  add_compile_options(-Og -g1 -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_link_options(-fsanitize=address,undefined)
endif()

find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)
pkg_check_modules(LINKED REQUIRED IMPORTED_TARGET yaml-0.1 libdeflate re2 libutf8proc)
# These cost milliseconds at every start, so only their headers are used: see base/library.h.
pkg_check_modules(LOADED REQUIRED libcurl libarchive libcrypto libxcrypt nettle libmicrohttpd)

file(GLOB_RECURSE SOURCES CONFIGURE_DEPENDS src/*.c src/*.cc)
list(REMOVE_ITEM SOURCES ${PROJECT_SOURCE_DIR}/src/cli/main.c)
include(src/report/page/embed.cmake)
add_library(refit_library STATIC ${SOURCES} ${PAGE_SOURCE})
target_include_directories(refit_library PUBLIC src)
target_include_directories(refit_library SYSTEM PUBLIC ${LOADED_INCLUDE_DIRS})
target_link_libraries(refit_library PUBLIC PkgConfig::LINKED Threads::Threads m ${CMAKE_DL_LIBS})
if(REFIT_COVERAGE)
  target_compile_options(refit_library PRIVATE -fsanitize-coverage=trace-pc)
endif()

# The schema that editors are given is the one that refit.yaml is held to.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS schemas/refit.schema.json)
file(READ schemas/refit.schema.json SCHEMA HEX)
string(REGEX REPLACE "(..)" "0x\\1," SCHEMA "${SCHEMA}")
file(CONFIGURE OUTPUT generated/refit_schema.inc CONTENT "${SCHEMA}\n")
set_source_files_properties(src/source/platform/definition.c PROPERTIES
  INCLUDE_DIRECTORIES ${PROJECT_BINARY_DIR}/generated)

add_executable(refit src/cli/main.c)
target_link_libraries(refit PRIVATE refit_library)
include(packaging/install.cmake)

if(REFIT_TESTS)
  enable_testing()
  pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)
  file(GLOB TESTS CONFIGURE_DEPENDS tests/unit/*_test.c)
  file(GLOB TEST_HELPERS CONFIGURE_DEPENDS tests/unit/*.c)
  list(REMOVE_ITEM TEST_HELPERS ${TESTS})
  add_library(test_helpers STATIC ${TEST_HELPERS})
  target_link_libraries(test_helpers PUBLIC refit_library PkgConfig::CMOCKA)
  foreach(source ${TESTS})
    get_filename_component(name ${source} NAME_WE)
    add_executable(${name} ${source})
    target_link_libraries(${name} PRIVATE test_helpers)
    add_test(NAME ${name} COMMAND ${name} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
  endforeach()
endif()
