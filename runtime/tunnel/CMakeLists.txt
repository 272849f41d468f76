# OpenSSL is slow to load, so `kettle` leaves TLS to this, and starts it only for a remote node.
add_executable(kettle-tunnel main.cpp)
target_link_libraries(kettle-tunnel PRIVATE kettle_link)
target_precompile_headers(kettle-tunnel REUSE_FROM ${KETTLE_PRECOMPILED})
set_target_properties(kettle-tunnel PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${KETTLE_HELPER_DIR})
