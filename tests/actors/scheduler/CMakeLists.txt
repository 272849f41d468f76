kettle_test(scheduler_test SOURCES *.cpp USES kettle_actors)
