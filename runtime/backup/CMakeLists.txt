# `kettle backup` becomes this program, because SQLite is slow to load.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(kettle-backup ${sources})
target_link_libraries(kettle-backup PRIVATE kettle_store kettle_client)
target_precompile_headers(kettle-backup REUSE_FROM ${KETTLE_PRECOMPILED})
set_target_properties(kettle-backup PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${KETTLE_HELPER_DIR})
add_dependencies(kettle_process kettle-backup)
