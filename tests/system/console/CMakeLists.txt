# Each *_test.js runs the real programs under Node's test runner, most of them with Chromium.
file(GLOB scripts CONFIGURE_DEPENDS *_test.js)
foreach(script IN LISTS scripts)
  get_filename_component(name ${script} NAME_WE)
  add_test(NAME console_${name} COMMAND sh ${CMAKE_CURRENT_SOURCE_DIR}/run.sh ${script})
  set_tests_properties(console_${name} PROPERTIES
    LABELS system_console TIMEOUT 600 SKIP_RETURN_CODE 77 ENVIRONMENT CELLAR_BIN=${PROJECT_BINARY_DIR}/bin)
endforeach()
