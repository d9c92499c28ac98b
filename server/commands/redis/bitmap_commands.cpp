#include <algorithm>

#include "base/number.h"
#include "engine/redis/bitmap.h"
#include "server/commands/groups.h"
#include "server/commands/redis/string_access.h"

namespace cellar {
namespace {

// With a `width`, #n is the nth field of that many bits.
Result<uint64_t> parse_bit_offset(const Session& session, std::string_view text, unsigned width = 0) {
  const bool counts_fields = width > 0 && text.starts_with('#');
  const std::optional<int64_t> number = parse_integer(text.substr(counts_fields ? 1 : 0));
  // As in Redis, the product wraps around.
  const uint64_t offset = static_cast<uint64_t>(number.value_or(-1)) * (counts_fields ? width : 1);
  if (!number || offset / 8 >= (repeats_redis(session) ? limits::kValue : session.config().max_bulk)) {
    return error("bit offset is not an integer or out of range");
  }
  return offset;
}

Status get_bit(Session& session, Arguments& args, Reply& reply) {
  const std::string_view name = args.next();
  const BitField bit{CELLAR_TRY(parse_bit_offset(session, args.next())), 1};
  const LockedKey key(session, name, Key::kRead);
  reply.integer(bit.read(CELLAR_TRY(string_in(key)).value_or("")));
  return {};
}

Status set_bit(Session& session, Arguments& args, Reply& reply) {
  const std::string_view name = args.next();
  const BitField bit{CELLAR_TRY(parse_bit_offset(session, args.next())), 1};
  const uint64_t value = CELLAR_TRY(integer_in(args, 0, 1, "bit is not an integer or out of range"));
  LockedKey key(session, name, Key::kWrite);
  const std::string_view text = CELLAR_TRY(string_in(key)).value_or("");
  const uint64_t old = bit.read(text);
  reply.integer(old);
  if (old == value && bit.first_byte() < text.size()) return {};
  CELLAR_TRY(check_string_growth(session, key, bit.first_byte() + 1));
  char byte = 0;
  key.write_string(bit.first_byte(), bit.bytes_with(text, value, &byte));
  key.notify(KeyEvent::kString, "setbit");
  return {};
}

// The part of a string that BITCOUNT or BITPOS looks at. Negative ends count from the string's.
struct BitSelection {
  Status take_unit(Arguments args) {
    in_bits = args.take("BIT");
    return in_bits || args.take("BYTE") ? args.end() : syntax_error();
  }

  std::optional<BitRange> within(std::string_view text) const {
    const uint64_t unit = in_bits ? 1 : 8;
    const auto size = static_cast<int64_t>(8 * text.size() / unit);
    const auto place = [&](int64_t index) { return std::max<int64_t>(index < 0 ? index + size : index, 0); };
    const int64_t first = place(start);
    const int64_t last = std::min(place(end), size - 1);
    return first > last ? std::nullopt : std::optional(BitRange{first * unit, last * unit + unit - 1});
  }

  int64_t start = 0;
  int64_t end = -1;
  bool in_bits = false;
};

Status bitcount(Session& session, Arguments& args, Reply& reply) {
  const std::string_view name = args.next();
  if (args.remaining() == 1 || args.remaining() > 3) return syntax_error();
  BitSelection selection;
  if (!args.done()) {
    selection.start = CELLAR_TRY(args.integer());
    selection.end = CELLAR_TRY(args.integer());
  }
  if (!args.done()) CELLAR_TRY(selection.take_unit(args));
  const LockedKey key(session, name, Key::kRead);
  const std::string_view text = CELLAR_TRY(string_in(key)).value_or("");
  const std::optional<BitRange> range = selection.within(text);
  const bool is_backward = selection.start < 0 && selection.start > selection.end;
  reply.integer(range && !is_backward ? count_set_bits(text, *range) : 0);
  return {};
}

Status bitpos(Session& session, Arguments& args, Reply& reply) {
  const std::string_view name = args.next();
  const int64_t wanted = CELLAR_TRY(args.integer());
  if (wanted != 0 && wanted != 1) return error("The bit argument must be 1 or 0.");
  if (args.remaining() > 3) return syntax_error();
  BitSelection selection;
  if (!args.done()) selection.start = CELLAR_TRY(args.integer());
  if (args.remaining() == 2) CELLAR_TRY(selection.take_unit({args.all(), args.all().size() - 1}));
  const bool has_end = !args.done();
  if (has_end) selection.end = CELLAR_TRY(args.integer());
  const LockedKey key(session, name, Key::kRead);
  const std::string_view text = CELLAR_TRY(string_in(key)).value_or("");
  const std::optional<BitRange> range = selection.within(text);
  if (const std::optional<uint64_t> found = range ? find_bit(text, *range, wanted == 1) : std::nullopt) {
    reply.integer(*found);
  } else {
    // Zeros follow a string, unless the client has said where to stop.
    const bool finds_padding = wanted == 0 && (!key.exists() || (range && !has_end));
    reply.integer(finds_padding ? static_cast<int64_t>(8 * text.size()) : -1);
  }
  return {};
}

Result<BitOperation> parse_bit_operation(Arguments& args) {
  constexpr std::string_view kNames[] = {"AND", "OR", "XOR", "NOT", "DIFF", "DIFF1", "ANDOR", "ONE"};
  const auto* name =
      std::find_if(std::begin(kNames), std::end(kNames), [&](std::string_view word) { return args.take(word); });
  if (name == std::end(kNames)) return syntax_error();
  const auto operation = static_cast<BitOperation>(name - kNames);
  const size_t sources = args.remaining() - 1;
  if (operation == BitOperation::kNot && sources > 1)
    return error("BITOP NOT must be called with a single source key.");
  if (operation > BitOperation::kNot && operation != BitOperation::kExactlyOne && sources < 2) {
    return error("BITOP {} must be called with at least two source keys.", *name);
  }
  return operation;
}

Status bitop(Session& session, Arguments& args, Reply& reply) {
  const BitOperation operation = CELLAR_TRY(parse_bit_operation(args));
  const KeyLock keys(session, args.rest());
  std::vector<Key::Source> sources;
  sources.reserve(keys.size());
  size_t size = 0;
  for (size_t i = 1; i < keys.size(); ++i) {
    sources.push_back({keys.at(i), CELLAR_TRY(string_in(keys.open(i, Key::kRead))).value_or("")});
    size = std::max(size, sources.back().text.size());
  }
  OpenKey destination = keys.open(0, Key::kWrite);
  reply.integer(size);
  if (size == 0) {
    destination.remove();
    return {};
  }
  CELLAR_TRY(admit_result(session, destination, size));
  destination.derive_string(Derivation::of(operation), sources, kNever);
  destination.notify(KeyEvent::kString, "set");
  return {};
}

// One GET, SET or INCRBY of BITFIELD.
struct FieldOperation {
  enum Kind : uint8_t { kGet, kSet, kIncrement };
  enum Overflow : uint8_t { kWrap, kSaturate, kFail };
  using Wide = __int128;

  static Result<FieldOperation> parse(const Session& session, Arguments& args, Kind kind, Overflow overflow) {
    const std::string_view type = args.next();
    const bool is_signed = type.starts_with('i');
    const int64_t width = is_signed || type.starts_with('u') ? parse_integer(type.substr(1)).value_or(0) : 0;
    if (width < 1 || width > (is_signed ? 64 : 63)) {
      return error("Invalid bitfield type. Use something like i16 u8. Note that u64 is not supported but i64 is.");
    }
    const auto bits = static_cast<unsigned>(width);
    const BitField field{CELLAR_TRY(parse_bit_offset(session, args.next(), bits)), bits};
    return FieldOperation{field, kind == kGet ? 0 : CELLAR_TRY(args.integer()), kind, overflow, is_signed};
  }

  // The number that the low bits stand for.
  int64_t number_in(uint64_t bits) const {
    const unsigned unused = 64 - field.width;
    return is_signed ? static_cast<int64_t>(bits << unused) >> unused : static_cast<int64_t>(bits << unused >> unused);
  }

  // Nothing if it overflows and must fail.
  std::optional<int64_t> number_after(int64_t old) const {
    const Wide most = (Wide{1} << (field.width - (is_signed ? 1 : 0))) - 1;
    const Wide least = is_signed ? -most - 1 : 0;
    const Wide exact = kind == kIncrement ? Wide{old} + operand : operand;
    if (exact >= least && exact <= most) return static_cast<int64_t>(exact);
    if (overflow == kWrap) return number_in(static_cast<uint64_t>(exact));
    if (overflow == kFail) return std::nullopt;
    // Redis takes a negative value for an unsigned field as a vast one, and also one that is near the lowest integer.
    const bool is_vast = exact > most || (kind == kSet && (!is_signed || most - exact > INT64_MAX));
    return static_cast<int64_t>(is_vast ? most : least);
  }

  BitField field;
  int64_t operand;
  Kind kind;
  Overflow overflow;
  bool is_signed;
};

Result<std::vector<FieldOperation>> parse_field_operations(const Session& session, Arguments& args) {
  std::vector<FieldOperation> operations;
  operations.reserve(args.remaining() / 3);
  FieldOperation::Overflow overflow = FieldOperation::kWrap;
  while (!args.done()) {
    FieldOperation::Kind kind = FieldOperation::kGet;
    if (args.remaining() > 3 && args.take("SET")) {
      kind = FieldOperation::kSet;
    } else if (args.remaining() > 3 && args.take("INCRBY")) {
      kind = FieldOperation::kIncrement;
    } else if (args.remaining() > 1 && args.take("OVERFLOW")) {
      const int choice = args.take("WRAP") ? 0 : args.take("SAT") ? 1 : args.take("FAIL") ? 2 : -1;
      if (choice < 0) return error("Invalid OVERFLOW type specified");
      overflow = static_cast<FieldOperation::Overflow>(choice);
      continue;
    } else if (args.remaining() < 3 || !args.take("GET")) {
      return syntax_error();
    }
    operations.push_back(CELLAR_TRY(FieldOperation::parse(session, args, kind, overflow)));
  }
  return operations;
}

// Replies for each operation, and returns whether any counts as a change. The string becomes at least `size` long.
bool run_field_operations(Key::StringEditor& string, size_t size, std::span<const FieldOperation> operations,
                          Reply& reply) {
  const bool grows = string.text().size() < size;
  if (grows) string.write(size, {});
  bool changed = false;
  for (const FieldOperation& operation : operations) {
    const int64_t old = operation.number_in(operation.field.read(string.text()));
    const std::optional<int64_t> next = operation.kind == FieldOperation::kGet ? old : operation.number_after(old);
    next ? reply.integer(operation.kind == FieldOperation::kSet ? old : *next) : reply.null();
    if (!next || operation.kind == FieldOperation::kGet || (*next == old && !grows)) continue;
    char bytes[9];
    string.write(operation.field.first_byte(), operation.field.bytes_with(string.text(), *next, bytes));
    changed = true;
  }
  return changed;
}

Status bitfield(Session& session, Arguments& args, Reply& reply) {
  const std::string_view name = args.next();
  const std::vector<FieldOperation> operations = CELLAR_TRY(parse_field_operations(session, args));
  size_t written_to = 0;
  for (const FieldOperation& operation : operations) {
    if (operation.kind == FieldOperation::kGet) continue;
    written_to = std::max(written_to, operation.field.first_byte() + operation.field.byte_count());
  }
  if (written_to > 0 && !session.command->has(kWrite)) return error("BITFIELD_RO only supports the GET subcommand");
  LockedKey key(session, name, written_to > 0 ? Key::kWrite : Key::kRead);
  const std::string_view text = CELLAR_TRY(string_in(key)).value_or("");
  reply.array(operations.size());
  if (written_to == 0) {
    for (const FieldOperation& operation : operations) reply.integer(operation.number_in(operation.field.read(text)));
    return {};
  }
  CELLAR_TRY(check_string_growth(session, key, written_to));
  bool changed = false;
  key.edit_string(
      [&](Key::StringEditor& string) { changed = run_field_operations(string, written_to, operations, reply); });
  if (changed) key.notify(KeyEvent::kString, "setbit");
  return {};
}

// Anything but GET and OVERFLOW may write.
bool may_write_fields(Arguments::List all) {
  for (Arguments args(all, 2); !args.done();) {
    const size_t operands = args.take("GET") ? 2 : args.take("OVERFLOW") ? 1 : SIZE_MAX;
    if (operands > args.remaining()) return true;
    args.next(operands);
  }
  return false;
}

constexpr KeyPositions kKeysAfterOperation = {2, -1, 1};

constexpr CommandSpec kBitmapCommands[] = {
    {"getbit", 3, kFastRead, acl::kBitmap, kFirstKey, get_bit, "key offset", "Returns one bit of a string."},
    {"setbit", 4, kGrows, acl::kBitmap, kFirstKey.with(kRevealing), set_bit, "key offset value",
     "Sets one bit of a string, and returns what it was."},
    {"bitcount", -2, kReadOnly, acl::kBitmap, kFirstKey, bitcount, "key [start end [BYTE|BIT]]",
     "Counts the bits that are set."},
    {"bitpos", -3, kReadOnly, acl::kBitmap, kFirstKey, bitpos, "key bit [start [end [BYTE|BIT]]]",
     "Finds the first bit that is set, or clear."},
    {"bitop", -4, kGrows, acl::kBitmap, kKeysAfterOperation.with(kStoring), bitop,
     "(AND|OR|XOR|NOT|DIFF|DIFF1|ANDOR|ONE) destkey key...", "Combines strings bit by bit, and stores the result."},
    {"bitfield", -2, kGrows, acl::kBitmap, kFirstKey.with(kCopying).read_if(may_write_fields), bitfield,
     "key [GET (encoding offset)|[OVERFLOW (WRAP|SAT|FAIL)] (SET (encoding offset value)|INCRBY (encoding offset "
     "increment))]...",
     "Reads, sets and adds to integers of any width in a string."},
    {"bitfield_ro", -2, kFastRead, acl::kBitmap, kFirstKey, bitfield, "key [GET (encoding offset)]...",
     "Reads integers of any width in a string."},
};

}  // namespace

CommandSpecs bitmap_commands() { return kBitmapCommands; }

}  // namespace cellar
