kettle_test(link_test SOURCES *.cpp USES kettle_link)
