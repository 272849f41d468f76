kettle_test(submit_test SOURCES *.cpp USES kettle_submit)
