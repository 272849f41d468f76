kettle_test(store_test SOURCES *.cpp USES kettle_store)
