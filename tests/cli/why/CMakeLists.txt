kettle_test(cli_why_test SOURCES *.cpp USES kettle_cli)
