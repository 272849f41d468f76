kettle_test(config_test SOURCES *.cpp USES kettle_config)
