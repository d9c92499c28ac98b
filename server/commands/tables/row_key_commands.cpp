#include "engine/keys/key_template.h"
#include "engine/keys/md5.h"
#include "engine/keys/url_key.h"
#include "server/commands/groups.h"
#include "server/commands/tables/table_request.h"
#include "server/core/session.h"

namespace cellar {
namespace {

template <Result<std::string> (*kConvert)(std::string_view)>
Status convert(Session& /*session*/, Arguments& args, Reply& reply) {
  reply.bulk(CELLAR_TRY(kConvert(args.next())));
  return {};
}

// The table is null if it is missing.
uint32_t bucket_of_row(const Table* table, std::string_view key) {
  return table != nullptr ? table->locate(key).bucket : bucket_of(md5_head(key), Schema().buckets);
}

uint32_t slot_of_row(const Table* table, std::string_view key) {
  return table != nullptr ? table->slot_of_row(key) : slot_of(key);
}

template <uint32_t (*kPlaceOf)(const Table*, std::string_view)>
Status place(Session& session, Arguments& args, Reply& reply) {
  const std::string_view name = args.next();
  const std::string_view row = args.next();
  TableRequest& request = TableRequest::of(session.worker());
  CELLAR_TRY(request.parse(args, keywords({Keyword::kUrl})));
  const std::string_view key = CELLAR_TRY(request.key(row));
  CELLAR_TRY(check_row_key(key));
  const Table* table = CELLAR_TRY(open_table(session.context(), name, request.query));
  reply.integer(kPlaceOf(table, key));
  return {};
}

Status format(Session& /*session*/, Arguments& args, Reply& reply) {
  const std::string_view text = args.next();
  reply.bulk(CELLAR_TRY(format_key(text, args.rest())));
  return {};
}

constexpr uint32_t kPure = kReadOnly | kFast | kLoading | kStale;

constexpr CommandSpec kRowKeyCommands[] = {
    {"ckey|url", 3, kPure, acl::kTable, kNoKeys, convert<url_key>, "url", "Returns a URL's reversed key."},
    {"ckey|tourl", 3, kPure, acl::kTable, kNoKeys, convert<key_url>, "row", "Returns the URL that has this key."},
    {"ckey|bucket",
     -4,
     kReadOnly | kFast,
     acl::kTable,
     {2, 2, 1},
     place<bucket_of_row>,
     "table row [URL]",
     "Returns the bucket that a row lives in."},
    {"ckey|slot",
     -4,
     kReadOnly | kFast,
     acl::kTable,
     {2, 2, 1},
     place<slot_of_row>,
     "table row [URL]",
     "Returns the slot in which a cluster keeps a row."},
    {"ckey|format", -3, kPure, acl::kTable, kNoKeys, format, "template [value]...",
     "Builds a composite key from a template."},
};

}  // namespace

CommandSpecs row_key_commands() { return kRowKeyCommands; }

}  // namespace cellar
