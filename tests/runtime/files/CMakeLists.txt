kettle_test(files_test SOURCES *.cpp USES kettle_files)
