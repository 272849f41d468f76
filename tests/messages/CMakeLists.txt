kettle_test(messages_test SOURCES *.cpp USES kettle_messages)
