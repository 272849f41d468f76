kettle_test(layout_test SOURCES *.cpp)
