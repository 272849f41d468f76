kettle_test(event_log_test SOURCES *.cpp USES kettle_event_log)
