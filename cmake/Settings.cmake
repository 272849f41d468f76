set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_CXX_FLAGS_RELEASE "-O2")

# Messages are aggregates, and a field that is left out is meant to keep its default.
add_compile_options(-Wall -Wextra -Wpedantic -Werror -Wno-missing-field-initializers)
# g++ 12 reports these in std::variant, std::optional and std::string code that is sound.
add_compile_options("$<$<CXX_COMPILER_ID:GNU>:-Wno-maybe-uninitialized;-Wno-restrict>")
add_compile_options(-ffunction-sections -fdata-sections)
add_link_options(-Wl,--gc-sections -Wl,--as-needed)
include_directories(${PROJECT_SOURCE_DIR})

if(KETTLE_SANITIZE)
  # Instrumented code is slow to optimise.
  set(CMAKE_CXX_FLAGS_RELEASE "-Og -g1")
  add_compile_options(-fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer)
  # Its false warnings are many, and the ordinary build gives the true ones.
  add_compile_options(-w)
  # As a shared library beside ASan's, UBSan ignores `log_path`.
  add_link_options(-fsanitize=address,undefined -static-libasan -static-libubsan)
endif()

find_program(CCACHE ccache)
if(CCACHE)
  set(CMAKE_CXX_COMPILER_LAUNCHER env CCACHE_BASEDIR=${PROJECT_SOURCE_DIR} CCACHE_NOHASHDIR=1
      CCACHE_SLOPPINESS=pch_defines,time_macros,include_file_mtime,include_file_ctime ${CCACHE})
endif()
# ccache needs this to see a precompiled header.
add_compile_options($<$<CXX_COMPILER_ID:GNU>:-fpch-preprocess>)
find_program(MOLD mold)
if(MOLD)
  add_link_options(-fuse-ld=mold)
endif()

# The build tree has the shape of an installed one, since `kettle` finds its helpers relative to itself.
set(KETTLE_BIN_DIR ${PROJECT_BINARY_DIR}/bin)
set(KETTLE_HELPER_DIR ${PROJECT_BINARY_DIR}/libexec/kettle)
set(KETTLE_COMPAT_DIR ${PROJECT_BINARY_DIR}/compat)

# kettle_library(NAME SOURCES glob... [EXCEPT regex] [USES target...])
function(kettle_library name)
  cmake_parse_arguments(PARSE_ARGV 1 ARG "" "EXCEPT" "SOURCES;USES")
  file(GLOB sources CONFIGURE_DEPENDS ${ARG_SOURCES})
  if(ARG_EXCEPT)
    list(FILTER sources EXCLUDE REGEX ${ARG_EXCEPT})
  endif()
  add_library(${name} STATIC ${sources})
  target_link_libraries(${name} PUBLIC ${ARG_USES})
  target_precompile_headers(${name} REUSE_FROM ${KETTLE_PRECOMPILED})
endfunction()

# Parsing the standard headers is a third of the work of compiling a file, so all libraries share one copy.
set(KETTLE_STANDARD_HEADERS <algorithm> <any> <array> <charconv> <chrono> <cmath> <deque> <filesystem> <functional>
    <map> <memory> <optional> <set> <span> <string> <unordered_map> <variant> <vector>)

# kettle_precompile(NAME header...): a target for `target_precompile_headers(... REUSE_FROM NAME)`.
function(kettle_precompile name)
  file(CONFIGURE OUTPUT ${name}.cpp CONTENT "")
  add_library(${name} OBJECT ${CMAKE_CURRENT_BINARY_DIR}/${name}.cpp)
  target_precompile_headers(${name} PRIVATE ${KETTLE_STANDARD_HEADERS} ${ARGN})
endfunction()
