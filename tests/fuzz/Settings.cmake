# The top folder includes this, since the code under test needs the instrumentation too.
option(KETTLE_FUZZ "Build the libFuzzer programs, under ASan and UBSan (needs clang++)" OFF)

if(KETTLE_FUZZ)
  if(NOT CMAKE_CXX_COMPILER_ID MATCHES Clang)
    message(FATAL_ERROR "KETTLE_FUZZ needs libFuzzer: configure with -DCMAKE_CXX_COMPILER=clang++")
  endif()
  add_compile_options(-fsanitize=fuzzer-no-link,address,undefined -fno-sanitize-recover=all -gline-tables-only)
  add_link_options(-fsanitize=address,undefined)
endif()
