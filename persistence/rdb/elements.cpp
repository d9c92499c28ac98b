#include "persistence/rdb/elements.h"

#include <bit>

namespace cellar::rdb {
namespace {

constexpr uint8_t kEndOfElements = 0xff;
// In a ziplist or a zipmap, a size of four bytes follows this.
constexpr uint8_t kLongSize = 0xfe;
constexpr size_t kListpackHeader = sizeof(uint32_t) + sizeof(uint16_t);

// The first byte of a listpack's element. Below kPackString32, its low bits start the integer or the string's size.
enum ListpackByte : uint8_t {
  kPackString6 = 0x80,  // anything lower is itself the integer
  kPackInteger13 = 0xc0,
  kPackString12 = 0xe0,
  kPackString32 = 0xf0,
  kPackInteger16 = 0xf1,  // the next three are for the other widths
};
constexpr size_t kPackWidths[] = {2, 3, 4, 8};

// The same for a ziplist, whose strings have sizes like RDB's own.
enum ZiplistByte : uint8_t {
  kZipInteger16 = 0xc0,
  kZipInteger32 = 0xd0,
  kZipInteger64 = 0xe0,
  kZipInteger24 = 0xf0,
  kZipZero = 0xf1,  // and so on, up to 12
  kZipInteger8 = 0xfe,
};

// A listpack's element ends with its own size, seven bits to a byte.
size_t back_size_width(size_t size) { return (std::bit_width(size) + 6) / 7; }
// Redis before 8.8 spends one more byte on the largest size of each width but the first.
bool is_disputed(size_t size) { return size > 0x7f && std::bit_width(size) % 7 == 0 && std::has_single_bit(size + 1); }

}  // namespace

Elements::Elements(Input& in, Form form) : in_(in), form_(form), rest_(in.string()), size_(rest_.rest().size()) {
  if (form == kIntset) {
    width_ = rest_.fixed<uint32_t>();
    declared_ = rest_.fixed<uint32_t>();
    if (width_ != 2 && width_ != 4 && width_ != 8) rest_.fail();
  } else if (form == kZipmap) {
    if (const size_t pairs = rest_.byte(); pairs < kLongSize) declared_ = 2 * pairs;
  } else {
    if (rest_.fixed<uint32_t>() != size_) rest_.fail();
    if (form == kZiplist) rest_.fixed<uint32_t>();  // where the last element starts
    if (const auto count = rest_.fixed<uint16_t>(); count < UINT16_MAX) declared_ = count;
  }
  const std::string_view body = rest_.rest();
  if (!rest_.ok() || (form != kIntset && !body.ends_with(static_cast<char>(kEndOfElements)))) {
    fail();
  } else if (form != kIntset) {
    rest_ = ByteReader(body.substr(0, body.size() - 1));
  }
}

void Elements::fail() {
  constexpr std::string_view kNames[] = {"a listpack", "a ziplist", "a zipmap", "an intset"};
  rest_.fail();
  in_.fail(error("{} is malformed", kNames[form_]));
}

bool Elements::done() {
  if (!rest_.done()) return !in_.ok();
  if (declared_ && *declared_ != taken_) fail();
  return true;
}

bool Elements::take_integer(size_t width) {
  const std::string_view bytes = rest_.bytes(width);
  uint64_t bits = 0;
  for (const char byte : bytes) bits = bits >> 8 | uint64_t{static_cast<uint8_t>(byte)} << 56;
  integer_ = static_cast<int64_t>(bits) >> (64 - 8 * width);
  return true;
}

bool Elements::next_of_listpack() {
  const size_t before = rest_.rest().size();
  const uint8_t first = rest_.byte();
  bool is_integer = true;
  if (first < kPackString6) {
    integer_ = first;
  } else if (first >= kPackInteger13 && first < kPackString12) {
    const int bits = (first - kPackInteger13) << 8 | rest_.byte();
    integer_ = bits < 1 << 12 ? bits : bits - (1 << 13);
  } else if (first <= kPackString32) {
    is_integer = false;
    text_ = rest_.bytes(first < kPackInteger13  ? first - 0U - kPackString6
                        : first < kPackString32 ? (first - 0U - kPackString12) << 8 | rest_.byte()
                                                : rest_.fixed<uint32_t>());
  } else if (first < kPackInteger16 + std::size(kPackWidths)) {
    take_integer(kPackWidths[first - kPackInteger16]);
  } else {
    rest_.fail();
  }

  const size_t size = before - rest_.rest().size();
  size_t repeated = rest_.byte();
  if (repeated == size && size <= 0x7f) [[likely]] {
    return is_integer;
  }
  for (size_t left = back_size_width(size | 1) - (repeated == 0 && is_disputed(size) ? 0 : 1); left > 0; --left) {
    repeated = repeated << 7 | (rest_.byte() & 0x7f);
  }
  if (repeated != size) rest_.fail();
  return is_integer;
}

bool Elements::next_of_ziplist() {
  if (rest_.byte() == kLongSize) rest_.fixed<uint32_t>();  // the size of the element before
  const uint8_t first = rest_.byte();
  switch (first) {
    case kZipInteger8: return take_integer(1);
    case kZipInteger16: return take_integer(2);
    case kZipInteger24: return take_integer(3);
    case kZipInteger32: return take_integer(4);
    case kZipInteger64: return take_integer(8);
    case kLength32: text_ = rest_.bytes(__builtin_bswap32(rest_.fixed<uint32_t>())); return false;
    default: break;
  }
  if (first < kLength32) {
    text_ = rest_.bytes(first < kLength14 ? first : (first - 0U - kLength14) << 8 | rest_.byte());
    return false;
  }
  if (first < kZipZero || first == kEndOfElements) rest_.fail();
  integer_ = first - kZipZero;
  return true;
}

void Elements::next_of_zipmap() {
  const uint8_t first = rest_.byte();
  const size_t size = first == kLongSize ? rest_.fixed<uint32_t>() : first;
  const size_t unused = taken_ % 2 == 1 ? rest_.byte() : 0;  // only a value has room to spare
  text_ = rest_.bytes(size);
  rest_.bytes(unused);
}

bool Elements::next() {
  bool is_integer = false;
  switch (rest_.ok() ? form_ : kZipmap) {
    case kListpack: is_integer = next_of_listpack(); break;
    case kZiplist: is_integer = next_of_ziplist(); break;
    case kZipmap: next_of_zipmap(); break;
    case kIntset: is_integer = take_integer(width_); break;
  }
  ++taken_;
  if (!rest_.ok()) fail();
  return is_integer;
}

std::string_view Elements::string() {
  return next() ? std::string_view(digits_[taken_ % digits_.size()].emplace(integer_)) : text_;
}

int64_t Elements::integer() {
  if (!next()) fail();
  return rest_.ok() ? integer_ : 0;
}

double Elements::score() {
  const std::optional<double> score = next() ? static_cast<double>(integer_) : parse_double(text_);
  if (!score) in_.fail("a score is not a number");
  return score.value_or(0);
}

void ListpackWriter::start_element() {
  if (count_++ == 0) bytes_.commit(bytes_.reserve(kListpackHeader) + kListpackHeader);
  element_at_ = bytes_.size();
}

void ListpackWriter::end_element() {
  const size_t size = bytes_.size() - element_at_;
  size_t width = back_size_width(size);
  if (is_disputed(size)) {
    // A server that counts the other way would misread it, and so must be made to refuse it.
    const Target target = out_.settings().rdb_target;
    target == Target::kOldRedis ? void(++width) : out_.require(target == Target::kValkey ? kValkey9 : kNewestRedis);
  }
  for (size_t i = 0; i < width; ++i) {
    bytes_.put_byte(static_cast<uint8_t>((size >> 7 * (width - 1 - i) & 0x7f) | (i > 0 ? 0x80 : 0)));
  }
}

void ListpackWriter::string(std::string_view text) {
  if (const std::optional<int64_t> value = parse_integer(text)) return integer(*value);
  start_element();
  if (text.size() < 1 << 6) {
    bytes_.put_byte(static_cast<uint8_t>(kPackString6 | text.size()));
  } else if (text.size() < 1 << 12) {
    bytes_.put_fixed(__builtin_bswap16(static_cast<uint16_t>(kPackString12 << 8 | text.size())));
  } else {
    bytes_.put_byte(kPackString32);
    bytes_.put_fixed(static_cast<uint32_t>(text.size()));
  }
  bytes_.append(text);
  end_element();
}

void ListpackWriter::integer(int64_t value) {
  start_element();
  const auto bits = static_cast<uint64_t>(value);
  const size_t needed = 1 + std::bit_width(value < 0 ? ~bits : bits);
  if (bits < kPackString6) {
    bytes_.put_byte(static_cast<uint8_t>(bits));
  } else if (needed <= 13) {
    bytes_.put_fixed(__builtin_bswap16(static_cast<uint16_t>(kPackInteger13 << 8 | (bits & 0x1fff))));
  } else {
    uint8_t choice = 0;
    while (8 * kPackWidths[choice] < needed) ++choice;
    bytes_.put_byte(kPackInteger16 + choice);
    for (size_t i = 0; i < kPackWidths[choice]; ++i) bytes_.put_byte(static_cast<uint8_t>(bits >> 8 * i));
  }
  end_element();
}

void ListpackWriter::finish() {
  bytes_.put_byte(kEndOfElements);
  store(store(bytes_.data(), static_cast<uint32_t>(bytes_.size())),
        static_cast<uint16_t>(std::min<size_t>(count_, UINT16_MAX)));
  out_.string(bytes_.view());
  bytes_.clear();
  count_ = 0;
}

}  // namespace cellar::rdb
