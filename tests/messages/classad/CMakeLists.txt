kettle_test(classad_test SOURCES *_test.cpp USES kettle_classad RapidCheck::rapidcheck)
