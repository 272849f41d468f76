kettle_test(registrar_test SOURCES *.cpp USES kettle_actors)
