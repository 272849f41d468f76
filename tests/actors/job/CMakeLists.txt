kettle_test(job_test SOURCES *.cpp USES kettle_actors kettle_cli)
