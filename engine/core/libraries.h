#pragma once

#include <map>
#include <memory>
#include <string>

namespace cellar {

// The sources of Redis's function libraries, by name. They are data: logged, saved and replicated with the rest. Only
// the server knows how to run them.
class Libraries {
 public:
  // A library that has been replaced has another pointer.
  using Source = std::shared_ptr<const std::string>;
  using Sources = std::map<std::string, Source, std::less<>>;

  const Sources& sources() const { return sources_; }
  size_t bytes() const { return bytes_; }
  // Rises with every change.
  uint64_t version() const { return version_; }

 private:
  friend class Engine;

  // An empty source deletes it.
  void set(std::string name, std::string_view source) {
    ++version_;
    if (const auto old = sources_.extract(name)) bytes_ -= old.mapped()->size();
    if (!source.empty()) sources_.emplace(std::move(name), std::make_shared<const std::string>(source));
    bytes_ += source.size();
  }

  Sources sources_;
  size_t bytes_ = 0;
  uint64_t version_ = 0;
};

}  // namespace cellar
