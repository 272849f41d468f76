kettle_library(kettle_process SOURCES *.cpp USES kettle_context kettle_platform)
