# libcurl is slow to load and large, so this is the only program that links it.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(kettle-url ${sources})
target_link_libraries(kettle-url PRIVATE kettle_platform CURL::libcurl)
target_precompile_headers(kettle-url REUSE_FROM ${KETTLE_PRECOMPILED})
set_target_properties(kettle-url PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${KETTLE_HELPER_DIR})
add_dependencies(kettle_process kettle-url)
