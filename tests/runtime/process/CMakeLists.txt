add_executable(process_stand_in programs/stand_in.cpp)
target_link_libraries(process_stand_in PRIVATE kettle_process)

kettle_test(process_test SOURCES *.cpp USES kettle_process NEEDS process_stand_in kettle-keeper)
target_compile_definitions(process_test PRIVATE
  KEEPER_PROGRAM="$<TARGET_FILE:kettle-keeper>" STAND_IN_PROGRAM="$<TARGET_FILE:process_stand_in>")
