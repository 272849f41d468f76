kettle_test(cli_test SOURCES capacity_test.cpp framework_test.cpp listing_test.cpp wait_test.cpp USES kettle_cli kettle_test_pool)
