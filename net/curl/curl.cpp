#include "net/curl/curl.h"

#include <dlfcn.h>

#include <cstdio>
#include <cstdlib>

#include "base/status.h"

namespace cellar {
namespace {

void* loaded(void* address) {
  if (address != nullptr) return address;
  fmt::print(stderr, "cellar: a cluster and a crawl need libcurl: {}\n", dlerror());
  std::_Exit(127);
}

void* start_curl() {
  void* library = loaded(dlopen("libcurl.so.4", RTLD_NOW));
  auto* start = reinterpret_cast<decltype(&curl_global_init)>(loaded(dlsym(library, "curl_global_init")));
  CELLAR_ASSERT(start(CURL_GLOBAL_DEFAULT) == CURLE_OK);
  return library;
}

}  // namespace

void* find_in_curl(const char* name) {
  static void* const library = start_curl();
  return loaded(dlsym(library, name));
}

}  // namespace cellar
