#include <algorithm>

#include "base/text.h"
#include "base/trim.h"
#include "tools/tables/output.h"
#include "tools/transfer/json.h"
#include "tools/transfer/records.h"

namespace cellar::tools {
namespace {

class JsonLines final : public RecordSource {
 public:
  explicit JsonLines(LineReader& lines) : lines_(lines) {}

  Result<bool> next(Record& record) override {
    std::string_view line;
    do {
      line = CELLAR_TRY(lines_.next());
      if (line.empty()) return false;
    } while (trimmed(line).empty());
    record.line = lines_.number();
    record.fault = read(line, record);
    return true;
  }

 private:
  Status read(std::string_view line, Record& record) {
    if (!is_utf8(line)) return not_utf8();
    object_ = CELLAR_TRY(Json::parse(line));
    if (object_.kind != Json::Kind::kObject) return error("it is not a JSON object");
    const auto has_name = [](const Json& member, const std::string& name) { return member.name == name; };
    record.has_new_names = names_.empty() || !std::equal(object_.items.begin(), object_.items.end(), names_.begin(),
                                                         names_.end(), has_name);
    if (record.has_new_names) CELLAR_TRY(take_names());

    record.values.clear();
    for (Json& member : object_.items) {
      if (member.kind == Json::Kind::kArray || member.kind == Json::Kind::kObject) member.append_to(member.text);
      record.values.emplace_back(member.text);
    }
    return {};
  }

  Status take_names() {
    names_.clear();
    for (const Json& member : object_.items) names_.push_back(member.name);
    const auto repeat = repeated_name();
    if (!repeat) return {};
    names_.clear();
    return error("it has two fields named '{}'", printable(*repeat));
  }

  LineReader& lines_;
  Json object_;
};

}  // namespace

std::unique_ptr<RecordSource> read_json_lines(LineReader& lines) { return std::make_unique<JsonLines>(lines); }

}  // namespace cellar::tools
