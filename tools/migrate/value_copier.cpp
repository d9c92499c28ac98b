#include "tools/migrate/value_copier.h"

#include "base/text.h"

namespace cellar::tools {
namespace {

constexpr size_t kPart = 500;  // elements in one read

class Copier {
 public:
  explicit Copier(const ValueCopy& copy) : copy_(copy) {}

  Result<bool> run(Reply first) {
    CELLAR_TRY(check(first));
    if (copy_.type == "string") {
      if (first.type != Reply::Type::kNull) CELLAR_TRY(write({"SET", copy_.target, std::move(first.text)}));
    } else if (copy_.type == "list") {
      CELLAR_TRY(copy_list(std::move(first)));
    } else if (copy_.type == "stream") {
      CELLAR_TRY(copy_stream(std::move(first)));
    } else {
      CELLAR_TRY(copy_by_scanning(std::move(first)));
    }
    return wrote_;
  }

 private:
  static Status check(const Reply& reply) {
    if (reply.type != Reply::Type::kError) return {};
    return {kKeyFailure, "the source replied: " + printable(reply.text, 300)};
  }

  Result<Reply> read(const Words& command) const {
    CELLAR_TRY(copy_.source.send(std::vector<std::string_view>(command.begin(), command.end())));
    Reply reply = CELLAR_TRY(copy_.source.receive());
    CELLAR_TRY(check(reply));
    return reply;
  }

  Status write(const Words& command) {
    wrote_ = true;
    return copy_.write(command);
  }

  Status write_items(Words command, std::vector<Reply>& items) {
    for (Reply& item : items) command.push_back(std::move(item.text));
    return write(command);
  }

  Status copy_list(Reply part) {
    for (size_t start = kPart; !part.elements.empty(); start += kPart) {
      CELLAR_TRY(write_items({"RPUSH", copy_.target}, part.elements));
      if (part.elements.size() < kPart) break;
      part = CELLAR_TRY(read({"LRANGE", copy_.key, std::to_string(start), std::to_string(start + kPart - 1)}));
    }
    return {};
  }

  Status copy_by_scanning(Reply page) {
    for (Words command = first_read(copy_.type, copy_.key);; page = CELLAR_TRY(read(command))) {
      if (std::vector<Reply>& items = page.elements.at(1).elements; !items.empty()) CELLAR_TRY(write_page(items));
      command[2] = page.elements.at(0).text;
      if (command[2] == "0") return {};
    }
  }

  Status write_page(std::vector<Reply>& items) {
    if (copy_.type == "set") return write_items({"SADD", copy_.target}, items);
    if (copy_.type == "hash") return write_fields(items);
    for (size_t i = 0; i + 1 < items.size(); i += 2) std::swap(items[i], items[i + 1]);
    return write_items({"ZADD", copy_.target}, items);
  }

  Status write_fields(std::vector<Reply>& pairs) {
    Words ask = {"HPTTL", copy_.key, "FIELDS", std::to_string(pairs.size() / 2)};
    for (size_t i = 0; i < pairs.size(); i += 2) ask.push_back(pairs[i].text);
    const Reply lives = copy_.has_field_expiry ? CELLAR_TRY(read(ask)) : Reply();

    const std::string table(copy_.table);
    const std::string family = std::string(copy_.family) + ":";
    for (size_t i = 0; !table.empty() && i < pairs.size(); i += 2) pairs[i].text.insert(0, family);
    CELLAR_TRY(write_items(table.empty() ? Words{"HSET", copy_.target} : Words{"CPUT", table, copy_.target}, pairs));
    for (size_t i = 0; i < lives.elements.size(); ++i) {
      if (lives.elements[i].integer < 0) continue;
      const std::string life = std::to_string(std::max<int64_t>(lives.elements[i].integer, 1));
      const std::string& field = ask.at(4 + i);
      CELLAR_TRY(write(table.empty() ? Words{"HPEXPIRE", copy_.target, life, "FIELDS", "1", field}
                                     : Words{"CEXPIRE", table, copy_.target, family + field, "PX", life}));
    }
    return {};
  }

  Status copy_stream(Reply part) {
    const Reply info = CELLAR_TRY(read({"XINFO", "STREAM", copy_.key}));
    // Entries that are added meanwhile are left, so that the copy ends.
    const std::string& last_id = field_of(info, "last-generated-id").text;
    std::string copied_id;
    while (!part.elements.empty()) {
      for (Reply& entry : part.elements) {
        copied_id = entry.elements.at(0).text;
        CELLAR_TRY(write_items({"XADD", copy_.target, copied_id}, entry.elements.at(1).elements));
      }
      if (part.elements.size() < kPart || copied_id == last_id) break;
      part = CELLAR_TRY(read({"XRANGE", copy_.key, "(" + copied_id, last_id, "COUNT", std::to_string(kPart)}));
    }
    // An entry that is added and deleted keeps its id from being used again, and makes a stream that is empty.
    if (copied_id != last_id) {
      const std::string id = last_id == "0-0" ? "0-1" : last_id;
      CELLAR_TRY(write({"XADD", copy_.target, id, "", ""}));
      CELLAR_TRY(write({"XDEL", copy_.target, id}));
    }
    for (const Reply& group : CELLAR_TRY(read({"XINFO", "GROUPS", copy_.key})).elements) {
      copy_.leave_out(fmt::format("its consumer group '{}', since Cellar has none; the entries were copied",
                                  printable(field_of(group, "name").text)));
    }
    return {};
  }

  const ValueCopy& copy_;
  bool wrote_ = false;
};

}  // namespace

Words first_read(std::string_view type, const std::string& key) {
  const std::string count = std::to_string(kPart);
  if (type == "string") return {"GET", key};
  if (type == "list") return {"LRANGE", key, "0", std::to_string(kPart - 1)};
  if (type == "stream") return {"XRANGE", key, "-", "+", "COUNT", count};
  if (type == "hash") return {"HSCAN", key, "0", "COUNT", count};
  if (type == "set") return {"SSCAN", key, "0", "COUNT", count};
  if (type == "zset") return {"ZSCAN", key, "0", "COUNT", count};
  return {};
}

Result<bool> copy_value(const ValueCopy& copy, Reply first) { return Copier(copy).run(std::move(first)); }

}  // namespace cellar::tools
