#include "tools/transfer/records/json_records.h"

#include <algorithm>

#include "base/limits.h"
#include "base/text.h"
#include "base/trim.h"
#include "tools/transfer/input/json.h"

namespace cellar::tools::transfer {
namespace {

constexpr std::string_view kJsonSpace = " \t\r\n";

bool starts_comment(std::string_view text) {
  return text.starts_with('#') || text.starts_with("//") || text.starts_with("```");
}

// Makes a record of each JSON object that a subclass finds.
class JsonObjects : public RecordSource {
 public:
  JsonObjects(LineReader& lines, uint64_t skip) : lines_(lines), skip_(skip) {}

  Status rewind() override {
    spelled_names_.reset();
    return lines_.go_to(skip_ + 1);
  }

  Result<bool> next(Record& record) override {
    const std::optional<std::string_view> text = CELLAR_TRY(next_text(record.line));
    if (!text) return false;
    if (!is_utf8(*text)) return not_utf8(place(), record.line);
    record.fault = read(*text, record);
    return true;
  }

  std::vector<std::string> notes() const override {
    return renamed_.empty() ? std::vector<std::string>() : std::vector{renamed_};
  }

 protected:
  // Nothing at the end.
  virtual Result<std::optional<std::string_view>> next_text(uint64_t& number) = 0;

  LineReader& lines_;

 private:
  Status read(std::string_view text, Record& record) {
    object_ = CELLAR_TRY(Json::parse(text));
    if (object_.kind != Json::Kind::kObject) return error("it is not a JSON object");
    const auto has_name = [](const Json& member, const std::string& name) { return member.name == name; };
    record.has_new_names = !spelled_names_ || !std::equal(object_.items.begin(), object_.items.end(),
                                                          spelled_names_->begin(), spelled_names_->end(), has_name);
    if (record.has_new_names) take_names();

    record.values.clear();
    for (Json& member : object_.items) {
      if (member.kind == Json::Kind::kArray || member.kind == Json::Kind::kObject) member.append_to(member.text);
      record.values.emplace_back(member.text);
    }
    return {};
  }

  void take_names() {
    names_.clear();
    for (const Json& member : object_.items) names_.push_back(member.name);
    spelled_names_ = names_;
    if (std::string note = rename_repeats(); renamed_.empty()) renamed_ = std::move(note);
  }

  uint64_t skip_;
  Json object_;
  std::optional<std::vector<std::string>> spelled_names_;  // before any was renamed
  std::string renamed_;
};

class JsonLines final : public JsonObjects {
 public:
  using JsonObjects::JsonObjects;

  Status rewind() override {
    comments_.clear();
    return JsonObjects::rewind();
  }

  std::vector<std::string> notes() const override {
    std::vector<std::string> all = JsonObjects::notes();
    comments_.tell(all);
    return all;
  }

 private:
  Result<std::optional<std::string_view>> next_text(uint64_t& number) override {
    for (;;) {
      std::string_view line = CELLAR_TRY(lines_.next());
      if (line.empty()) return std::nullopt;
      number = lines_.number();
      line = trimmed(line);
      if (starts_comment(line)) {
        comments_.add(number);
      } else if (!line.empty()) {
        return line.substr(0, line.size() - (line.ends_with("},") ? 1 : 0));
      }
    }
  }

  LeftOut comments_{"comments"};
};

// Finds where each item ends, and leaves the rest of JSON's grammar to the parser. One array may follow another, as
// the pages of an API do.
class JsonArray final : public JsonObjects {
 public:
  using JsonObjects::JsonObjects;

  Status rewind() override {
    items_ = 0;
    is_open_ = false;
    return JsonObjects::rewind();
  }

  std::string_view place() const override { return "item"; }

 private:
  Result<std::optional<std::string_view>> next_text(uint64_t& number) override {
    for (;;) {
      const std::string_view text = CELLAR_TRY(lines_.ahead(3));
      if (text.empty() && !is_open_) return std::nullopt;
      if (text.empty()) return cut_short();
      if (starts_comment(text)) {
        CELLAR_TRY(lines_.next());
      } else if (kJsonSpace.find(text[0]) != std::string_view::npos || (is_open_ && text[0] == ',')) {
        lines_.pass(1);
      } else if (text[0] == (is_open_ ? ']' : '[')) {
        is_open_ = !is_open_;
        lines_.pass(1);
      } else if (is_open_) {
        number = ++items_;
        return take_item();
      } else {
        return error("the file has '{}' outside its JSON array", printable(text.substr(0, text.find('\n')), 40));
      }
    }
  }

  Result<std::optional<std::string_view>> take_item() {
    bool in_string = false;
    size_t depth = 0;
    for (size_t at = 0; at < limits::kGiB;) {
      const std::string_view text = CELLAR_TRY(lines_.ahead(at + 1));
      if (at >= text.size()) return cut_short();
      for (; at < text.size(); ++at) {
        const char c = text[at];
        if (in_string) {
          at += c == '\\' ? 1 : 0;
          in_string = c != '"';
        } else if (depth == 0 && (c == ',' || c == ']')) {
          lines_.pass(at);
          return text.substr(0, at);
        } else if (c == '"') {
          in_string = true;
        } else if (c == '{' || c == '[') {
          ++depth;
        } else if ((c == '}' || c == ']') && depth > 0 && --depth == 0) {
          lines_.pass(at + 1);
          return text.substr(0, at + 1);
        }
      }
    }
    return error("item {} of the JSON array is longer than 1 GiB", items_);
  }

  Status cut_short() const {
    return error("the JSON array is never closed, so it is cut short or damaged at item {}", items_);
  }

  uint64_t items_ = 0;
  bool is_open_ = false;
};

}  // namespace

std::unique_ptr<RecordSource> read_json_lines(LineReader& lines, uint64_t skip) {
  return std::make_unique<JsonLines>(lines, skip);
}

std::unique_ptr<RecordSource> read_json_array(LineReader& lines, uint64_t skip) {
  return std::make_unique<JsonArray>(lines, skip);
}

std::string_view after_comments(std::string_view text) {
  for (;;) {
    text.remove_prefix(std::min(text.find_first_not_of(kJsonSpace), text.size()));
    if (!starts_comment(text)) return text;
    text.remove_prefix(std::min(text.find_first_of("\r\n"), text.size()));
  }
}

}  // namespace cellar::tools::transfer
