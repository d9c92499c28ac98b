set(CELLAR_FUZZ_SECONDS 10 CACHE STRING "How long ctest runs each fuzz target")
add_custom_target(fuzzers)

# cellar_fuzzer(<name> <target>...)
# Makes <name>_fuzz from <name>_fuzz.cpp, with the words in <name>.dict as hints if that file exists. It starts
# from the files tests/data/<name>/*.<name>, if there are any.
# Without CELLAR_FUZZ it is declared but never built, which tells clang-tidy how to compile it.
function(cellar_fuzzer name)
  add_executable(${name}_fuzz EXCLUDE_FROM_ALL ${name}_fuzz.cpp)
  target_link_libraries(${name}_fuzz PRIVATE ${ARGN})
  if(CELLAR_FUZZ)
    target_link_options(${name}_fuzz PRIVATE -fsanitize=fuzzer)
    add_dependencies(fuzzers ${name}_fuzz)
    file(GLOB dictionary ${name}.dict)
    list(TRANSFORM dictionary PREPEND -dict=)
    file(GLOB seeds ../data/${name}/*.${name})
    list(JOIN seeds , seeds)
    list(TRANSFORM seeds PREPEND -seed_inputs=)
    add_test(NAME ${name}_fuzz
      COMMAND ${name}_fuzz -max_total_time=${CELLAR_FUZZ_SECONDS} -timeout=20 ${dictionary} ${seeds})
    set_tests_properties(${name}_fuzz PROPERTIES LABELS fuzz)
  endif()
endfunction()

cellar_fuzzer(url_key cellar_keys)
cellar_fuzzer(data_folder cellar_disk_support)
cellar_fuzzer(rdb cellar_rdb)
cellar_fuzzer(request cellar_protocol)
cellar_fuzzer(reply cellar_protocol)
cellar_fuzzer(tool_reply cellar_base)
target_sources(tool_reply_fuzz PRIVATE ${PROJECT_SOURCE_DIR}/tools/client/reply.cpp)
cellar_fuzzer(sql_tokens cellar_base)
target_sources(sql_tokens_fuzz PRIVATE ${PROJECT_SOURCE_DIR}/tools/sqlite/tokens.cpp)
cellar_fuzzer(import cellar_readers)
