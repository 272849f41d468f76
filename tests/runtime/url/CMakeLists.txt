kettle_test(url_test SOURCES *.cpp ${PROJECT_SOURCE_DIR}/actors/slot/url_transfer.cpp
            USES kettle_submit NEEDS kettle-url)
target_compile_definitions(url_test PRIVATE URL_PROGRAM="$<TARGET_FILE:kettle-url>")
