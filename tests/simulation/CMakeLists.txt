kettle_test(simulation_test SOURCES *.cpp USES kettle_actors)
