kettle_test(machine_test SOURCES *.cpp USES kettle_actors)
