kettle_test(negotiator_test SOURCES *.cpp USES kettle_actors)
