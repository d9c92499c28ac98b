#pragma once

#include <cstdint>
#include <memory>
#include <string>

struct editline;
struct history;

namespace cellar::tools {

// Reads lines from a terminal, with editing and a history that is kept in ~/.cellar_sql_history.
class LineEditor {
 public:
  enum class Outcome : uint8_t { kLine, kInterrupted, kEnd };

  LineEditor();

  // The line has no newline. Only a signal with a handler interrupts it.
  Outcome read(std::string prompt, std::string& line);
  void remember(const std::string& entry);

 private:
  std::string prompt_;
  std::string history_file_;  // empty for a user with no home
  std::unique_ptr<struct history, void (*)(struct history*)> history_;
  std::unique_ptr<editline, void (*)(editline*)> editor_;
};

}  // namespace cellar::tools
