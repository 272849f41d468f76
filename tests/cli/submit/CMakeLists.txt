kettle_test(submit_verb_test SOURCES *.cpp USES kettle_test_pool)
