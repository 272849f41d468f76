kettle_test(cli_run_test SOURCES *.cpp USES kettle_cli)
