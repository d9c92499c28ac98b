// embed_host SCENE FOLDER [PORT]. It prints nothing unless something is wrong, but for what a scene says.
#include <cellar/cellar.h>

#include <clocale>
#include <csignal>
#include <cstdio>

namespace {

// Made before any static of the library's, and so destroyed after them.
std::optional<cellar::Database> database;
std::optional<cellar::Server> server;

// Prints each number once it has been written, until that fails.
int count(const char* folder) {
  database = cellar::Database::open(folder);
  const cellar::Table table = database->table("t");
  try {
    for (;;) {
      std::printf("%ld\n", table.increment("r", "f:n"));
      std::fflush(stdout);
    }
  } catch (const cellar::Error& error) {
    std::fputs(error.what(), stderr);
    return error.code() == cellar::Error::Code::kStorage && table.get("r", "f:n") ? 5 : 6;
  }
}

// Serves in the environment's locale until SIGTERM, which it takes with sigwait, and leaves closing to the exit.
int serve(const char* folder, const char* port) {
  if (std::setlocale(LC_ALL, "") == nullptr) return 3;
  database = cellar::Database::open(folder, cellar::Durability::kBuffered);
  const cellar::Table table = database->table("t");
  table.put("r", "f:price", "1.5");
  if (table.count({.where = {cellar::Condition::number("f:price", cellar::Compare::kGreater, 1.25)}}) != 1) return 4;
  server.emplace(*database, std::vector<cellar::Setting>{{"port", port}});

  // Blocked only now: had the library's threads not blocked it themselves, one of them could be killed by it.
  sigset_t stop;
  sigemptyset(&stop);
  sigaddset(&stop, SIGTERM);
  pthread_sigmask(SIG_BLOCK, &stop, nullptr);
  std::printf("%.1f\n", 0.5);
  std::fflush(stdout);
  int signal = 0;
  sigwait(&stop, &signal);
  table.put("r", "f:last", "word");
  return 0;
}

}  // namespace

int main(int argc, char** argv) {
  if (argc == 3 && std::string_view(argv[1]) == "count") return count(argv[2]);
  return argc == 4 && std::string_view(argv[1]) == "serve" ? serve(argv[2], argv[3]) : 2;
}
