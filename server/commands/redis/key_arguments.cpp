#include "server/commands/redis/key_arguments.h"

#include <cerrno>

#include "base/glob.h"
#include "base/number.h"

namespace cellar {

Result<int64_t> integer_in(Arguments& args, int64_t least, int64_t most, std::string_view complaint) {
  const std::optional<int64_t> number = parse_integer(CELLAR_TRY(args.value()));
  if (number && *number >= least && *number <= most) return *number;
  if (!complaint.empty()) return error("{}", complaint);
  return number ? error("value is out of range, value must between {} and {}", least, most) : not_an_integer();
}

Result<std::optional<size_t>> optional_count(Arguments& args) {
  if (args.done()) return std::optional<size_t>();
  return std::optional<size_t>(CELLAR_TRY(integer_in(args, 0, INT64_MAX, "value is out of range, must be positive")));
}

Result<size_t> cardinality_limit(Arguments& args) {
  const auto limit = static_cast<size_t>(CELLAR_TRY(integer_in(args, 0, INT64_MAX, "LIMIT can't be negative")));
  return limit == 0 ? SIZE_MAX : limit;
}

Result<size_t> parse_key_count(Arguments& args) {
  return static_cast<size_t>(CELLAR_TRY(integer_in(args, 1, INT64_MAX, "numkeys should be greater than 0")));
}

Result<size_t> check_database(const Session& session, int64_t number) {
  if (static_cast<size_t>(number) >= session.config().databases) return error("DB index is out of range");
  return static_cast<size_t>(number);
}

Result<size_t> parse_database(const Session& session, Arguments& args) {
  return check_database(session, CELLAR_TRY(integer_in(args, INT32_MIN, INT32_MAX)));
}

std::optional<uint64_t> parse_unsigned(std::string_view text) {
  if (const std::optional<int64_t> plain = parse_integer(text)) {
    return *plain < 0 ? std::nullopt : std::optional<uint64_t>(*plain);
  }
  const std::string terminated(text);
  char* end = nullptr;
  errno = 0;
  const uint64_t value = std::strtoull(terminated.c_str(), &end, 10);
  if (text.empty() || errno != 0 || end != terminated.c_str() + text.size()) return std::nullopt;
  return value;
}

Result<Deadline> TimeUnit::deadline(const Session& session, int64_t amount) const {
  const int64_t base = absolute ? 0 : session.context().now() / kMicrosPerMilli;
  Deadline result = 0;
  if (__builtin_mul_overflow(amount, millis, &result) || __builtin_add_overflow(result, base, &result)) {
    return invalid_expire_time(session);
  }
  return std::min(result, kNever - 1);
}

bool ExpireCondition::take(Arguments& args) {
  bool* flag = args.take("NX")   ? &has_none
               : args.take("XX") ? &has_one
               : args.take("GT") ? &later
               : args.take("LT") ? &earlier
                                 : nullptr;
  if (flag != nullptr) *flag = true;
  return flag != nullptr;
}

Status invalid_expire_time(const Session& session) {
  return error("invalid expire time in '{}' command", session.command->name);
}

Result<IndexRange> IndexRange::parse(Arguments& args) {
  const int64_t start = CELLAR_TRY(args.integer());
  return IndexRange{start, CELLAR_TRY(args.integer())};
}

IndexRange::Span IndexRange::within(size_t size) const {
  const auto length = static_cast<int64_t>(size);
  const int64_t first = std::max<int64_t>(start < 0 ? start + length : start, 0);
  const int64_t last = std::min(stop < 0 ? stop + length : stop, length - 1);
  return first > last ? Span() : Span{static_cast<size_t>(first), static_cast<size_t>(last - first + 1)};
}

Result<MultiPop> MultiPop::parse(const Session& session, Arguments& args, bool blocks, std::string_view first_side,
                                 std::string_view second_side) {
  const std::string_view seconds = blocks ? args.next() : "";
  const size_t key_count = CELLAR_TRY(parse_key_count(args));
  if (key_count >= args.remaining()) return syntax_error();
  MultiPop request{args.next(key_count)};
  request.second_side = args.take(second_side);
  if (!request.second_side && !args.take(first_side)) return syntax_error();
  if (args.take("COUNT")) request.count = CELLAR_TRY(integer_in(args, 1, INT64_MAX, "count should be greater than 0"));
  CELLAR_TRY(args.end());
  if (blocks) request.timeout = CELLAR_TRY(parse_timeout_seconds(session, seconds));
  return request;
}

Result<SampleRequest> SampleRequest::parse(Arguments& args, std::string_view keyword) {
  if (args.done()) return SampleRequest();
  const int64_t count = CELLAR_TRY(integer_in(args, -INT64_MAX, INT64_MAX));
  const SampleRequest request{{static_cast<size_t>(std::abs(count)), count < 0}, true, args.take(keyword)};
  CELLAR_TRY(args.end());
  if (request.with_values && request.sample.count > INT64_MAX / 2) return error("value is out of range");
  return request;
}

Status SampleRequest::reply_with(Reply& reply, size_t size, FunctionRef<void(Emit)> draw) const {
  if (size == 0 || sample.count == 0) {
    counted ? reply.array(0) : reply.null();
    return {};
  }
  const size_t count = sample.size_from(size);
  if (sample.repeats && count > limits::kSampleItems) {
    return error("value is out of range: a sample with repeats has at most {} items", limits::kSampleItems);
  }
  if (counted) reply.array(with_values && !reply.resp3() ? 2 * count : count);
  const size_t most = sample.repeats && count > 1 ? reply.bytes().size() + limits::kSampleBytes : SIZE_MAX;
  draw([&](std::string_view name, FunctionRef<void()> write_value) {
    if (reply.bytes().size() > most) return;
    if (with_values && reply.resp3()) reply.array(2);
    reply.bulk(name);
    if (with_values) write_value();
  });
  if (reply.bytes().size() <= most) return {};
  return error("a sample with repeats has at most {} MiB; ask for fewer items", limits::kSampleBytes / limits::kMiB);
}

Result<uint64_t> ScanRequest::parse_cursor(Arguments& args) {
  const std::optional<uint64_t> cursor = parse_unsigned(args.next());
  if (!cursor) return error("invalid cursor");
  return *cursor;
}

Result<ScanRequest> ScanRequest::parse(Arguments& args, std::optional<Type> scanned) {
  ScanRequest request;
  while (!args.done()) {
    if (args.take("COUNT")) {
      const int64_t count = CELLAR_TRY(args.integer());
      if (count < 1) return syntax_error();
      request.count = static_cast<size_t>(count);
    } else if (args.take("MATCH")) {
      request.pattern = CELLAR_TRY(args.value());
    } else if (!scanned && args.take("TYPE")) {
      request.type = CELLAR_TRY(args.value());
    } else if (args.take("NOVALUES")) {
      if (scanned != Type::kHash) return error("NOVALUES option can only be used in HSCAN");
      request.with_values = false;
    } else {
      return syntax_error();
    }
  }
  return request;
}

bool ScanRequest::matches(std::string_view name) const {
  return !pattern || *pattern == "*" || glob_match(*pattern, name);
}

Status admit_result(Session& session, const OpenKey& destination, size_t bytes) {
  CELLAR_TRY(admit_write(session, bytes));
  const size_t freed = destination.exists() && destination.object() != nullptr ? destination.object()->bytes() : 0;
  return check_room(session.context(), bytes - std::min(freed, bytes), "the result");
}

void reply_with_page(Reply& reply, FunctionRef<uint64_t(EmitString)> scan) {
  Reply items;
  size_t count = 0;
  const uint64_t cursor = scan([&](std::string_view item) {
    items.bulk(item);
    ++count;
  });
  reply.array(2);
  reply.bulk(IntegerText(static_cast<int64_t>(cursor)));
  reply.array(count);
  reply.bytes().append(items.bytes().view());
}

}  // namespace cellar
