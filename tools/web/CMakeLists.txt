pkg_check_modules(web_libraries REQUIRED IMPORTED_TARGET icu-uc)
find_library(stemmer_library stemmer REQUIRED)
find_package(nlohmann_json REQUIRED)

# The scripts that the server runs become string constants.
file(READ crawl/frontier.lua frontier)
file(READ store_page.lua store_page)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS crawl/frontier.lua store_page.lua)
configure_file(scripts.h.in scripts.h @ONLY)

add_subdirectory(page)
cellar_library(web FOLDERS crawl ingest search USES cellar_page cellar_tools)
target_include_directories(cellar_web PRIVATE ${PROJECT_BINARY_DIR})
target_link_libraries(cellar_web
  PRIVATE cellar_curl PkgConfig::web_libraries ${stemmer_library} nlohmann_json::nlohmann_json Threads::Threads)
