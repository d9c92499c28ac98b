#include "tools/transfer/input/json.h"

// nlohmann-json is slow to compile, so no other file of the transfer tools includes it.
#include <nlohmann/json.hpp>

#include "base/text.h"
#include "tools/tables/output.h"

namespace cellar::tools::transfer {
namespace {

constexpr size_t kDeepest = 256;

// Receives nlohmann-json's SAX events.
class Builder {
 public:
  bool null() { return add(Json::Kind::kNull, {}); }
  bool boolean(bool value) { return add(Json::Kind::kBoolean, value ? "true" : "false"); }
  // Only numbers with a minus sign come here.
  bool number_integer(int64_t value) { return add(Json::Kind::kNumber, value == 0 ? "-0" : std::to_string(value)); }
  bool number_unsigned(uint64_t value) { return add(Json::Kind::kNumber, std::to_string(value)); }
  bool number_float(double /*value*/, const std::string& text) { return add(Json::Kind::kNumber, text); }
  bool string(std::string& text) { return add(Json::Kind::kString, std::move(text)); }
  static bool binary(nlohmann::json::binary_t& /*bytes*/) { return false; }
  bool key(std::string& name) {
    name_ = std::move(name);
    return true;
  }
  bool start_object(size_t /*size*/) { return open(Json::Kind::kObject); }
  bool start_array(size_t /*size*/) { return open(Json::Kind::kArray); }
  bool end_object() { return end_array(); }
  bool end_array() {
    open_.pop_back();
    return true;
  }
  bool parse_error(size_t position, const std::string& /*token*/, const std::exception& mistake) {
    std::string_view why = mistake.what();
    if (const size_t start = why.find(" - "); start != std::string_view::npos) why.remove_prefix(start + 3);
    failure_ = error("it is not valid JSON at byte {}: {}", position, printable(why));
    return false;
  }

  Result<Json> finish() && {
    CELLAR_TRY(failure_);
    return std::move(top_.items.front());
  }

 private:
  bool add(Json::Kind kind, std::string text) {
    open_.back()->items.push_back({kind, std::exchange(name_, {}), std::move(text)});
    return true;
  }

  bool open(Json::Kind kind) {
    if (open_.size() > kDeepest) {
      failure_ = error("its JSON is nested more than {} deep", kDeepest);
      return false;
    }
    add(kind, {});
    open_.push_back(&open_.back()->items.back());
    open_.back()->items.reserve(4);
    return true;
  }

  Json top_;
  std::vector<Json*> open_ = {&top_};
  std::string name_;
  Status failure_;
};

}  // namespace

Result<Json> Json::parse(std::string_view text) {
  // The library would take a NUL for the end, and ignore what follows.
  if (text.find('\0') != std::string_view::npos) return error("it is not valid JSON: it has a NUL byte");
  Builder builder;
  nlohmann::json::sax_parse(text, &builder);
  return std::move(builder).finish();
}

const Json& Json::operator[](std::string_view member) const {
  static const Json kNull;
  for (const Json& item : items) {
    if (item.name == member) return item;
  }
  return kNull;
}

void Json::append_to(std::string& out) const {
  if (kind == Kind::kString) return append_json_string(text, out);
  if (kind != Kind::kArray && kind != Kind::kObject) {
    out += kind == Kind::kNull ? "null" : text;
    return;
  }
  out += kind == Kind::kArray ? '[' : '{';
  for (const Json& item : items) {
    if (&item != &items.front()) out += ',';
    if (kind == Kind::kObject) {
      append_json_string(item.name, out);
      out += ':';
    }
    item.append_to(out);
  }
  out += kind == Kind::kArray ? ']' : '}';
}

}  // namespace cellar::tools::transfer
