include(GNUInstallDirs)

# cellar_library(<name> [FOLDERS <subfolder>...] [USES <target>...])
# Makes cellar_<name> from the sources in the current folder and the subfolders named. A main.cpp is left out.
function(cellar_library name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "FOLDERS;USES")
  list(TRANSFORM arg_FOLDERS APPEND "/*.cpp")
  file(GLOB sources CONFIGURE_DEPENDS *.cpp ${arg_FOLDERS})
  list(FILTER sources EXCLUDE REGEX "/main\\.cpp$")
  add_library(cellar_${name} STATIC ${sources})
  target_include_directories(cellar_${name} PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}>)
  target_link_libraries(cellar_${name} PUBLIC ${arg_USES})
endfunction()

# cellar_shareable(<target>...)
# For code that goes into shared libraries, which loses no inlining by it.
function(cellar_shareable)
  set_target_properties(${ARGN} PROPERTIES POSITION_INDEPENDENT_CODE ON VISIBILITY_INLINES_HIDDEN ON)
  set_property(TARGET ${ARGN} APPEND PROPERTY COMPILE_OPTIONS -fno-semantic-interposition)
endfunction()

# cellar_program(<name> <source> <target>...)
# Makes and installs bin/<name>.
function(cellar_program name source)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE ${ARGN})
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
  install(TARGETS ${name})
endfunction()
