#pragma once

#include <map>
#include <string>

#include "base/function_ref.h"
#include "engine/core/effect_decoder.h"

namespace cellar {

// Finds the table name under which each effect of a log is kept as history, if there is one. Records give tables by id,
// so it follows the effects that give a name to an id and take it away. It must see every record that has one.
class Router final : private EffectHandler {
 public:
  struct Routed {
    // Appends the whole effect.
    void encode(Buffer& out) const;

    const std::string& name;
    const EffectHead& head;
    std::string_view fields;
  };
  using Visit = FunctionRef<void(const Routed&)>;

  void hold(TableId table, std::string name) { names_[table] = std::move(name); }

  // The quick way for most records, which change rows of one table and so need no route(). If this is one of them,
  // returns that table's name, or null if it keeps no history.
  std::optional<const std::string*> sole_name(std::string_view record) const {
    if (record.size() <= RecordHeader::kSize) return nullptr;
    const std::optional<TableId> table = sole_table(record);
    if (!table) return std::nullopt;
    const auto found = names_.find(*table);
    return found != names_.end() ? &found->second : nullptr;
  }
  // The id of that table. It reads no further, since a record under Scope::kBucket starts with an effect on a row.
  static std::optional<TableId> sole_table(std::string_view record) {
    ByteReader in(record);
    in.fixed<Timestamp>();
    const bool is_of_one_bucket = (in.byte() & RecordHeader::kScopeBit) == 0;
    in.fixed<Effect>();
    const TableId table = in.varint();
    return is_of_one_bucket && in.ok() ? std::optional(table) : std::nullopt;
  }
  // Calls `visit` for each effect that belongs to a name, in order. Returns whether all did, not counting the
  // definition of a table whose history starts in this record.
  Result<bool> route(std::string_view record, Visit visit);

 private:
  Status on_effect(const EffectHead& head, EffectFields& fields) override;

  std::map<TableId, std::string> names_;
  const Visit* visit_ = nullptr;
  size_t unrouted_ = 0;                  // effects of the present record
  std::optional<TableId> just_defined_;  // by the effect before, if that was one of them
};

}  // namespace cellar
