kettle_test(slot_test SOURCES *.cpp USES kettle_actors)
