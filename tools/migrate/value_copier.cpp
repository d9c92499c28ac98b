#include "tools/migrate/value_copier.h"

#include <algorithm>
#include <map>

#include "base/text.h"
#include "tools/migrate/source.h"

namespace cellar::tools {
namespace {

Status write_items(const ValueCopy& copy, Words command, std::vector<Reply>& items) {
  for (Reply& item : items) command.push_back(std::move(item.text));
  return copy.write(command);
}

Status copy_list(const ValueCopy& copy, Reply part) {
  for (size_t start = kMigratedPart; !part.elements.empty(); start += kMigratedPart) {
    CELLAR_TRY(write_items(copy, {"RPUSH", copy.target}, part.elements));
    if (part.elements.size() < kMigratedPart) break;
    part =
        CELLAR_TRY(copy.read({"LRANGE", copy.key, std::to_string(start), std::to_string(start + kMigratedPart - 1)}));
  }
  return {};
}

// A field gets its expiry in the command that writes it, so that no interruption can leave it permanent.
Status write_fields(const ValueCopy& copy, std::vector<Reply>& pairs, const Reply& lives) {
  constexpr int64_t kForEver = -1;
  constexpr int64_t kGone = -2;
  CELLAR_TRY(ValueCopy::check(lives));
  const bool is_row = !copy.table.empty();
  const int64_t row_life = is_row && copy.deadline ? milliseconds_until(*copy.deadline) : kForEver;
  std::map<int64_t, Words> by_life;
  for (size_t i = 0; 2 * i + 1 < pairs.size(); ++i) {
    const int64_t life = !copy.has_field_expiry      ? kForEver
                         : i < lives.elements.size() ? lives.elements[i].integer
                                                     : kGone;
    if (life == kGone || life == 0) continue;
    Words& fields = by_life[life == kForEver || (row_life != kForEver && row_life < life) ? row_life : life];
    fields.push_back(is_row ? fmt::format("{}:{}", copy.family, pairs[2 * i].text) : std::move(pairs[2 * i].text));
    fields.push_back(std::move(pairs[2 * i + 1].text));
  }
  for (auto& [life, fields] : by_life) {
    Words command = is_row ? Words{"CPUT", std::string(copy.table)} : Words{life == kForEver ? "HSET" : "HSETEX"};
    command.push_back(copy.target);
    if (life != kForEver) command.insert(command.end(), {"PX", std::to_string(life)});
    if (life != kForEver && !is_row) command.insert(command.end(), {"FIELDS", std::to_string(fields.size() / 2)});
    std::move(fields.begin(), fields.end(), std::back_inserter(command));
    CELLAR_TRY(copy.write(command));
  }
  return {};
}

Status write_page(const ValueCopy& copy, std::vector<Reply>& items, const Reply& lives) {
  if (copy.type == "set") return write_items(copy, {"SADD", copy.target}, items);
  if (copy.type == "hash") return write_fields(copy, items, lives);
  for (size_t i = 0; i + 1 < items.size(); i += 2) std::swap(items[i], items[i + 1]);
  return write_items(copy, {"ZADD", copy.target}, items);
}

Status copy_by_scanning(const ValueCopy& copy, Reply page, Reply lives) {
  for (Words command = first_read(copy.type, copy.key);;) {
    if (std::vector<Reply>& items = page.elements.at(1).elements; !items.empty())
      CELLAR_TRY(write_page(copy, items, lives));
    command[2] = page.elements.at(0).text;
    if (command[2] == "0") return {};
    page = CELLAR_TRY(copy.read(command));
    const Words ask = copy.type == "hash" && copy.has_field_expiry ? lives_read(copy.key, page) : Words();
    if (!ask.empty()) lives = CELLAR_TRY(copy.read(ask));
  }
}

}  // namespace

Status ValueCopy::check(const Reply& reply) {
  if (reply.type != Reply::Type::kError) return {};
  return {kKeyFailure, "the source replied: " + printable(reply.text, 300)};
}

Result<Reply> ValueCopy::read(const Words& command) const {
  Reply reply = CELLAR_TRY(reply_to(source, command));
  CELLAR_TRY(check(reply));
  return reply;
}

Words first_read(std::string_view type, const std::string& key) {
  const std::string count = std::to_string(kMigratedPart);
  if (type == "string") return {"GET", key};
  if (type == "list") return {"LRANGE", key, "0", std::to_string(kMigratedPart - 1)};
  if (type == "stream") return {"XINFO", "GROUPS", key};
  if (type == "hash") return {"HSCAN", key, "0", "COUNT", count};
  if (type == "set") return {"SSCAN", key, "0", "COUNT", count};
  if (type == "zset") return {"ZSCAN", key, "0", "COUNT", count};
  return {};
}

Words lives_read(const std::string& key, const Reply& page) {
  if (page.elements.size() != 2 || page.elements[1].elements.empty()) return {};
  const std::vector<Reply>& pairs = page.elements[1].elements;
  Words command = {"HPTTL", key, "FIELDS", std::to_string(pairs.size() / 2)};
  for (size_t i = 0; i < pairs.size(); i += 2) command.push_back(pairs[i].text);
  return command;
}

int64_t milliseconds_until(std::chrono::steady_clock::time_point deadline) {
  const auto left = std::chrono::ceil<std::chrono::milliseconds>(deadline - std::chrono::steady_clock::now());
  return std::max<int64_t>(left.count(), 1);
}

Status copy_value(const ValueCopy& copy, Reply first, Reply first_lives) {
  if (first.type == Reply::Type::kNull || (first.type == Reply::Type::kError && first.text == "ERR no such key"))
    return {};
  CELLAR_TRY(ValueCopy::check(first));
  if (copy.type == "string") return copy.write({"SET", copy.target, std::move(first.text)});
  if (copy.type == "list") return copy_list(copy, std::move(first));
  if (copy.type == "stream") return copy_stream(copy, first);
  return copy_by_scanning(copy, std::move(first), std::move(first_lives));
}

}  // namespace cellar::tools
