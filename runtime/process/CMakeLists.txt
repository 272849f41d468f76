# There is a keeper for every slot, so it loads no library but libc and links nothing that needs one.
kettle_library(kettle_keeper_support SOURCES keeper/wire.cpp ../platform/linux/process/*.cpp
               USES kettle_clock tl::expected)
add_executable(kettle-keeper keeper/main.cpp keeper/job.cpp keeper/start.cpp
               keeper/meter.cpp keeper/thread_watch.cpp keeper/folder_walk.cpp)
target_link_libraries(kettle-keeper PRIVATE kettle_keeper_support)
target_link_options(kettle-keeper PRIVATE -static-libstdc++ -static-libgcc)
set_target_properties(kettle-keeper PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${KETTLE_HELPER_DIR})

kettle_library(kettle_process SOURCES *.cpp
               USES kettle_context kettle_platform kettle_keeper_support Threads::Threads)
add_dependencies(kettle_process kettle-keeper)
