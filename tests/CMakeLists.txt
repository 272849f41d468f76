find_package(GTest REQUIRED)
kettle_import(RapidCheck::rapidcheck rapidcheck.h rapidcheck)

# Tests are many and small, so they are not worth the optimiser's time.
add_compile_options(-O0)

file(GLOB support_sources CONFIGURE_DEPENDS support/*.cpp)
add_library(kettle_test_support STATIC ${support_sources})
target_link_libraries(kettle_test_support PUBLIC kettle_context kettle_io GTest::gmock GTest::gmock_main)
target_compile_definitions(kettle_test_support PUBLIC
  KETTLE_SOURCE_DIR="${PROJECT_SOURCE_DIR}" KETTLE_BUILD_DIR="${PROJECT_BINARY_DIR}")

# kettle_test(NAME SOURCES glob... [USES target...] [NEEDS program...])
function(kettle_test name)
  cmake_parse_arguments(PARSE_ARGV 1 ARG "" "" "SOURCES;USES;NEEDS")
  file(GLOB sources CONFIGURE_DEPENDS ${ARG_SOURCES})
  add_executable(${name} ${sources})
  target_link_libraries(${name} PRIVATE kettle_test_support ${ARG_USES})
  if(ARG_NEEDS)
    add_dependencies(${name} ${ARG_NEEDS})
  endif()
  add_test(NAME ${name} COMMAND ${name} --gtest_brief=1)
  set_tests_properties(${name} PROPERTIES TIMEOUT 900)
endfunction()

file(GLOB_RECURSE suites CONFIGURE_DEPENDS */CMakeLists.txt)
list(REMOVE_ITEM suites ${CMAKE_CURRENT_LIST_FILE})
foreach(suite ${suites})
  get_filename_component(folder ${suite} DIRECTORY)
  add_subdirectory(${folder})
endforeach()
