#include "persistence/history/router.h"

#include <utility>

namespace cellar {

void Router::Routed::encode(Buffer& out) const {
  if (head.has_row()) {
    put_row_effect(out, head.kind, head.table, head.bucket, head.key);
  } else {
    out.put_fixed(head.kind);
    if (head.has_table()) out.put_varint(head.table);
  }
  out.append(fields);
}

Result<bool> Router::route(std::string_view record, Visit visit) {
  visit_ = &visit;
  unrouted_ = 0;
  just_defined_.reset();
  CELLAR_TRY(decode_record(record, *this));
  return unrouted_ == 0;
}

Status Router::on_effect(const EffectHead& head, EffectFields& fields) {
  const std::optional<std::string_view> bytes = fields.bytes();
  if (!bytes) return {};
  const std::optional<TableId> defined = std::exchange(just_defined_, std::nullopt);
  if (head.kind == Effect::kReturnClock) {
    for (const auto& [table, name] : names_) (*visit_)({name, head, *bytes});
    return {};
  }
  ByteReader in(*bytes);
  bool lets_go = head.kind == Effect::kDropTable || head.kind == Effect::kRenameTable || head.kind == Effect::kTruncate;
  if (head.kind == Effect::kSetHistory) {
    const HistoryChange change = HistoryChange::take(in);
    hold(head.table, std::string(change.name));
    lets_go = change.seconds == 0;
    // ALTER logs the definition first. That is nobody else's data, so it is no reason to copy a whole log's records.
    if (defined == head.table) --unrouted_;
  }
  const auto found = head.has_table() ? names_.find(head.table) : names_.end();
  if (found == names_.end()) {
    ++unrouted_;
    if (head.kind == Effect::kDefineTable) just_defined_ = head.table;
    return {};
  }
  (*visit_)({found->second, head, *bytes});
  if (!lets_go) return {};
  std::string name = std::move(names_.extract(found).mapped());
  if (head.kind == Effect::kTruncate) hold(in.varint(), std::move(name));
  return {};
}

}  // namespace cellar
