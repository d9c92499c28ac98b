# A library of its own, since the tools use it too. It needs only libcurl's headers; curl.h says why.
pkg_check_modules(curl REQUIRED libcurl>=7.85)
cellar_library(curl USES cellar_base)
target_include_directories(cellar_curl SYSTEM PUBLIC ${curl_INCLUDE_DIRS})
target_link_libraries(cellar_curl PRIVATE ${CMAKE_DL_LIBS})
cellar_shareable(cellar_curl)
