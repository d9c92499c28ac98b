#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <variant>
#include <vector>

#include "base/status.h"
#include "tools/client/endpoint.h"

namespace cellar::tools {

// A whole number in decimal, from `least` to `most`.
struct Count {
  uint64_t* value;
  uint64_t least;
  uint64_t most;
};

// The words after the first positional argument, exactly as they were typed, less those that are the tool's flags.
struct Verbatim {
  std::vector<std::string>* words;
};

// One flag or positional argument. What its target holds beforehand is the default, which --help shows.
struct Option {
  // A bool is a flag that takes no value; a vector takes one value each time that it is given.
  using Target = std::variant<bool*, std::string*, std::vector<std::string>*, Count, Verbatim>;

  std::string names;       // "-c,--clients", or "TABLE" for a positional argument
  std::string value_name;  // "FILE"
  Target target;
  std::string help;
  bool required = false;
};

// A subcommand of `cellar`. Data goes to standard output, and everything else to standard error.
struct Tool {
  std::string name;
  std::string summary;
  std::vector<Option> options;
  std::string notes;  // shown by --help after the options; may be empty
  std::string example;
  // Whether -word is a positional argument, and not the option -w with the value "ord".
  bool takes_minus_words = false;
  // Called once the options' targets, which it must keep alive, are filled in. A failure is printed and exits with 1.
  std::function<Status(const Endpoint&)> run;
};

}  // namespace cellar::tools
