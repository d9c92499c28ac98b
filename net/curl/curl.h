#pragma once

#include <curl/curl.h>

// libcurl and the twenty libraries that it needs take 3 MiB of a process as they load, and only a cluster's node and a
// crawl use them. So it is not linked, but loaded by the first CELLAR_CURL(function)(arguments...).
#define CELLAR_CURL(function) (::cellar::curl_function<decltype(function)>(#function))

namespace cellar {

// As for a library that is linked, the process ends with a message if libcurl is not installed. Thread-safe.
void* find_in_curl(const char* name);

template <typename Function>
Function* curl_function(const char* name) {
  return reinterpret_cast<Function*>(find_in_curl(name));
}

}  // namespace cellar
