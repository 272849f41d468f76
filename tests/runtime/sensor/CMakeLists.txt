kettle_test(sensor_test SOURCES *.cpp USES kettle_sensor)
