kettle_test(platform_test SOURCES *.cpp USES kettle_platform)
