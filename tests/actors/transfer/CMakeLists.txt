kettle_test(transfer_queue_test SOURCES *.cpp USES kettle_actors)
