# Each test_*.py runs real nodes with a real etcd, through the benchmark's harness.
file(GLOB scripts CONFIGURE_DEPENDS test_*.py)
foreach(script IN LISTS scripts)
  get_filename_component(name ${script} NAME_WE)
  add_test(NAME cluster_${name} COMMAND /usr/bin/python3 -B -W ignore -m unittest -v ${name}
    WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
  set_tests_properties(cluster_${name} PROPERTIES LABELS system_cluster TIMEOUT 600
    ENVIRONMENT "CELLAR_BIN=${PROJECT_BINARY_DIR}/bin;PYTHONPATH=${PROJECT_SOURCE_DIR}")
endforeach()
