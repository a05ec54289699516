cmake_minimum_required(VERSION 3.22)
project(refit VERSION 0.1.0 LANGUAGES C CXX)

option(REFIT_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)
option(REFIT_STRICT "Treat warnings as errors" OFF)
option(REFIT_TESTS "Build the unit tests" OFF)

set(CMAKE_C_STANDARD 17)
set(CMAKE_CXX_STANDARD 17)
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
add_link_options(-Wl,-z,relro,-z,now,--as-needed)
if(REFIT_STRICT)
  add_compile_options(-Werror)
endif()
if(REFIT_SANITIZE)
  add_compile_options(-fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_link_options(-fsanitize=address,undefined)
endif()

find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)
pkg_check_modules(LINKED REQUIRED IMPORTED_TARGET yaml-0.1 libdeflate re2 libutf8proc)
# These cost milliseconds at every start, so only their headers are used: see base/library.h.
pkg_check_modules(LOADED REQUIRED libcurl libarchive libcrypto libxcrypt)

file(GLOB_RECURSE SOURCES CONFIGURE_DEPENDS src/*.c src/*.cc)
list(REMOVE_ITEM SOURCES ${PROJECT_SOURCE_DIR}/src/cli/main.c)
add_library(refit_library STATIC ${SOURCES})
target_include_directories(refit_library PUBLIC src)
target_include_directories(refit_library SYSTEM PUBLIC ${LOADED_INCLUDE_DIRS})
target_link_libraries(refit_library PUBLIC PkgConfig::LINKED Threads::Threads m ${CMAKE_DL_LIBS})

add_executable(refit src/cli/main.c)
target_link_libraries(refit PRIVATE refit_library)
install(TARGETS refit)

if(REFIT_TESTS)
  enable_testing()
  pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)
  file(GLOB TESTS CONFIGURE_DEPENDS tests/unit/*_test.c)
  foreach(source ${TESTS})
    get_filename_component(name ${source} NAME_WE)
    add_executable(${name} ${source})
    target_link_libraries(${name} PRIVATE refit_library PkgConfig::CMOCKA)
    add_test(NAME ${name} COMMAND ${name} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
  endforeach()
endif()
