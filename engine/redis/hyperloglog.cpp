#include "engine/redis/hyperloglog.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "base/vectorised.h"

namespace cellar {
namespace {

using HllRun = HyperLogLog::Run;
using HllRegisters = HyperLogLog::Registers;
// How many registers have each value.
using HllHistogram = std::array<uint32_t, 64>;

constexpr size_t kHllFormAt = 4;
constexpr size_t kHllCountAt = 8;
constexpr size_t kHllHeader = 16;
constexpr int kHllIndexBits = 14;
constexpr int kHllRankBits = 64 - kHllIndexBits;
constexpr uint8_t kHighestSparseValue = 32;
constexpr size_t kLongestValueRun = 4;
constexpr size_t kLongestShortRun = 64;

// Appleby's MurmurHash64A, with Redis's seed.
uint64_t murmur_hash(std::string_view text) {
  constexpr uint64_t kMultiplier = 0xc6a4a7935bd1e995;
  const auto fold = [](uint64_t bits) { return bits ^ bits >> 47; };
  uint64_t hash = 0xadc83b19 ^ text.size() * kMultiplier;
  for (; text.size() >= 8; text.remove_prefix(8)) {
    hash = (hash ^ fold(load<uint64_t>(text.data()) * kMultiplier) * kMultiplier) * kMultiplier;
  }
  if (!text.empty()) {
    for (size_t i = 0; i < text.size(); ++i) hash ^= uint64_t{static_cast<uint8_t>(text[i])} << 8 * i;
    hash *= kMultiplier;
  }
  return fold(fold(hash) * kMultiplier);
}

// Ertl's estimator, from "New cardinality estimation algorithms for HyperLogLog sketches" (2017). Its two series
// correct for the registers that are still 0 and for those that are full.
double ertl_sigma(double x) {
  if (x == 1) return INFINITY;
  double sum = x;
  for (double weight = 1, before = -1; sum != before; weight += weight) {
    x *= x;
    before = std::exchange(sum, sum + x * weight);
  }
  return sum;
}

double ertl_tau(double x) {
  if (x == 0 || x == 1) return 0;
  double sum = 1 - x;
  for (double weight = 0.5, before = -1; sum != before; weight /= 2) {
    x = std::sqrt(x);
    before = std::exchange(sum, sum - (1 - x) * (1 - x) * weight);
  }
  return sum / 3;
}

uint64_t estimate_from(const HllHistogram& histogram) {
  constexpr double kAlpha = 0.721347520444481703680;  // 1 / (2 ln 2)
  constexpr double kSize = HyperLogLog::kRegisters;
  double sum = kSize * ertl_tau((kSize - histogram[kHllRankBits + 1]) / kSize);
  for (size_t value = kHllRankBits; value > 0; --value) sum = (sum + histogram[value]) / 2;
  sum += kSize * ertl_sigma(histogram[0] / kSize);
  const double estimate = std::round(kAlpha * kSize * kSize / sum);
  return estimate < 0x1p63 ? static_cast<uint64_t>(estimate) : uint64_t{1} << 63;
}

// A long run that the end cuts short takes a zero for its second byte.
CELLAR_INLINE HllRun run_at(std::string_view text, size_t at) {
  const auto first = static_cast<uint8_t>(text[at]);
  if (first >= 0x80) return {static_cast<uint8_t>((first >> 2 & 0x1f) + 1), (first & 3U) + 1, 1};
  if (first < 0x40) return {0, first + 1U, 1};
  return {0, ((first & 0x3fU) << 8 | (at + 1 < text.size() ? static_cast<uint8_t>(text[at + 1]) : 0U)) + 1, 2};
}

char* write_run(char* to, uint8_t value, size_t length) {
  if (length == 0) return to;
  if (value > 0) return store(to, static_cast<uint8_t>(0x80 | (value - 1) << 2 | (length - 1)));
  if (length <= kLongestShortRun) return store(to, static_cast<uint8_t>(length - 1));
  return store(to, __builtin_bswap16(static_cast<uint16_t>(0x4000 | (length - 1))));
}

// The number of registers in eight runs of a byte each, or nothing if one of the bytes may start a longer run.
CELLAR_INLINE std::optional<size_t> length_of_eight(uint64_t runs) {
  constexpr uint64_t kEach = 0x0101010101010101;
  const uint64_t is_value = runs >> 7 & kEach;
  if ((runs >> 6 & kEach & ~is_value) != 0) return std::nullopt;
  const uint64_t lengths = runs & (0x3f * kEach - 0x3c * is_value);
  const uint64_t pairs = (lengths + (lengths >> 8)) & 0x00ff00ff00ff00ff;
  return 8 + (pairs * 0x0001000100010001 >> 48);
}

// Calls `visit` with each run's first register, and returns whether the runs add up.
template <typename Visit>
bool walk_runs(std::string_view text, const Visit& visit) {
  size_t index = 0;
  for (size_t at = kHllHeader; at < text.size();) {
    const HllRun run = run_at(text, at);
    if (index + run.length > HyperLogLog::kRegisters) return false;
    visit(index, run);
    index += run.length;
    at += run.bytes;
  }
  return index == HyperLogLog::kRegisters;
}

// Each three bytes of the dense form are four registers, which take a word when unpacked. Bytes are shuffled only
// within each half of a vector, since that is one instruction.
using HllBytes [[gnu::vector_size(32)]] = uint8_t;
using HllWords [[gnu::vector_size(32)]] = uint32_t;
constexpr size_t kHllVectors = HyperLogLog::kRegisters / sizeof(HllBytes);

// Raises 32 registers to those in 24 bytes. It also reads the 4 bytes on either side.
CELLAR_INLINE void merge_vector(const char* from, uint8_t* to) {
  HllBytes bytes;
  std::memcpy(&bytes, from - 4, sizeof bytes);
  const auto words = reinterpret_cast<HllWords>(__builtin_shufflevector(bytes, bytes, 4, 5, 6, 6, 7, 8, 9, 9, 10, 11,
                                                                        12, 12, 13, 14, 15, 15, 16, 17, 18, 18, 19, 20,
                                                                        21, 21, 22, 23, 24, 24, 25, 26, 27, 27));
  const auto values = reinterpret_cast<HllBytes>((words & 0x3f) | (words << 2 & 0x3f00) | (words << 4 & 0x3f0000) |
                                                 (words << 6 & 0x3f000000));
  HllBytes old;
  std::memcpy(&old, to, sizeof old);
  const HllBytes raised = values > old ? values : old;
  std::memcpy(to, &raised, sizeof raised);
}

void merge_dense(std::string_view text, HllRegisters& registers) {
  vectorised([&] {
    const char* from = text.data() + kHllHeader;
    uint8_t* to = registers.data();
    for (size_t i = 1; i < kHllVectors; ++i, from += 24, to += sizeof(HllBytes)) merge_vector(from, to);
    char last[sizeof(HllBytes)] = {};
    std::memcpy(last + 4, from, 24);
    merge_vector(last + 4, to);
  });
}

// It writes 4 bytes past the end.
void pack_dense(const HllRegisters& registers, char* packed) {
  vectorised([&] {
    const uint8_t* from = registers.data();
    char* to = packed;
    for (size_t i = 0; i < kHllVectors; ++i, from += sizeof(HllWords), to += 24) {
      HllWords words;
      std::memcpy(&words, from, sizeof words);
      auto bytes = reinterpret_cast<HllBytes>((words & 0x3f) | (words >> 2 & 0xfc0) | (words >> 4 & 0x3f000) |
                                              (words >> 6 & 0xfc0000));
      bytes = __builtin_shufflevector(bytes, bytes, 0, 1, 2, 4, 5, 6, 8, 9, 10, 12, 13, 14, 15, 15, 15, 15, 16, 17, 18,
                                      20, 21, 22, 24, 25, 26, 28, 29, 30, 31, 31, 31, 31);
      const auto low = __builtin_shufflevector(bytes, bytes, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15);
      const auto high =
          __builtin_shufflevector(bytes, bytes, 16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31);
      std::memcpy(to, &low, sizeof low);
      std::memcpy(to + 12, &high, sizeof high);
    }
  });
}

}  // namespace

bool HyperLogLog::is_valid(std::string_view text) {
  if (text.size() < kHllHeader || !text.starts_with("HYLL")) return false;
  return text[kHllFormAt] == 1 || (text[kHllFormAt] == 0 && text.size() == kDenseSize);
}

// Nearly all registers have one of a few values, and a vector pass for each of those beats counting one by one.
uint64_t HyperLogLog::count_of(const Registers& registers) {
  using Bytes [[gnu::vector_size(32)]] = int8_t;
  constexpr size_t kBlock = 2048;
  HllHistogram histogram = {};
  vectorised([&] {
    for (const uint8_t* block = registers.data(); block != registers.data() + kRegisters; block += kBlock) {
      uint8_t lowest = UINT8_MAX;
      for (size_t i = 0; i < kBlock; ++i) lowest = std::min(lowest, block[i]);
      for (size_t value = lowest, left = kBlock; left > 0; ++value) {
        Bytes matches = {};
#pragma GCC unroll 8
        for (size_t i = 0; i < kBlock; i += sizeof(Bytes)) {
          Bytes some;
          std::memcpy(&some, block + i, sizeof some);
          matches -= some == static_cast<int8_t>(value);
        }
        std::array<uint8_t, sizeof matches> counts;
        std::memcpy(counts.data(), &matches, sizeof matches);
        uint32_t found = 0;
        for (const uint8_t count : counts) found += count;
        histogram[value] += found;
        left -= found;
      }
    }
  });
  return estimate_from(histogram);
}

bool HyperLogLog::is_dense() const { return text_[kHllFormAt] == 0; }

std::optional<uint64_t> HyperLogLog::cached_count() const {
  const auto count = load<int64_t>(text_.data() + kHllCountAt);
  return count >= 0 ? std::optional<uint64_t>(count) : std::nullopt;
}

std::optional<uint64_t> HyperLogLog::count() const {
  if (is_dense()) {
    Registers registers = {};
    merge_into(registers);
    return count_of(registers);
  }
  HllHistogram histogram = {};
  const bool is_whole =
      walk_runs(text_, [&](size_t, Run run) { histogram[run.value] += static_cast<uint32_t>(run.length); });
  return is_whole ? std::optional(estimate_from(histogram)) : std::nullopt;
}

bool HyperLogLog::is_whole() const {
  return is_dense() || walk_runs(text_, [](size_t /*first*/, Run /*run*/) {});
}

bool HyperLogLog::merge_into(Registers& registers) const {
  if (is_dense()) {
    merge_dense(text_, registers);
    return true;
  }
  return walk_runs(text_, [&](size_t first, Run run) {
    for (size_t i = first; run.value > 0 && i < first + run.length; ++i)
      registers[i] = std::max(registers[i], run.value);
  });
}

std::optional<Buffer> HyperLogLog::dense_union(std::span<const std::string_view> sketches) {
  Registers registers = {};
  for (const std::string_view sketch : sketches) {
    if (!sketch.empty() && !(is_valid(sketch) && HyperLogLog(sketch).merge_into(registers))) return std::nullopt;
  }
  Buffer result;
  char* text = result.reserve(kDenseSize + 4);
  std::memset(text, 0, kHllHeader);
  copy_bytes(text, sketches[0].empty() ? "HYLL" : sketches[0].substr(0, kHllHeader));
  text[kHllFormAt] = 0;
  text[kHllHeader - 1] = static_cast<char>(text[kHllHeader - 1] | 0x80);
  pack_dense(registers, text + kHllHeader);
  result.commit(text + kDenseSize);
  return result;
}

void HyperLogLog::for_each_run(FunctionRef<void(Run)> visit) const {
  for (size_t at = kHllHeader; at < text_.size(); at += run_at(text_, at).bytes) visit(run_at(text_, at));
}

HyperLogLog::Editor::Editor(Key::StringEditor& string, size_t most_sparse)
    : string_(string), most_sparse_(most_sparse) {
  if (!string.text().empty()) return;
  char empty[kHllHeader + 2] = "HYLL\1";
  string.write(0, {empty, write_run(empty + kHllHeader, 0, kRegisters)});
  mark_stale();
}

bool HyperLogLog::Editor::add(std::span<const std::string_view> elements) {
  for (const std::string_view element : elements) {
    const uint64_t hash = murmur_hash(element);
    const int rank = 1 + std::countr_zero(hash >> kHllIndexBits | uint64_t{1} << kHllRankBits);
    const Outcome outcome = raise(hash % kRegisters, static_cast<uint8_t>(rank));
    if (outcome == kDamaged) return false;
    if (outcome == kRaised) mark_stale();
  }
  return true;
}

bool HyperLogLog::Editor::raise_to(const Registers& registers) {
  mark_stale();
  for (size_t i = 0; i < kRegisters && !HyperLogLog(string_.text()).is_dense(); ++i) {
    while (i + 1 < kRegisters && registers[i] == 0) ++i;
    if (registers[i] > 0 && raise_sparse(i, registers[i]) == kDamaged) return false;
  }
  if (HyperLogLog(string_.text()).is_dense()) store_dense(registers);
  return true;
}

bool HyperLogLog::Editor::make_dense() {
  const HyperLogLog old(string_.text());
  if (old.is_dense()) return true;
  Registers registers = {};
  if (!old.merge_into(registers)) return false;
  string_.write(kHllFormAt, {"\0", 1});
  store_dense(registers);
  return true;
}

void HyperLogLog::Editor::store_dense(const Registers& registers) {
  std::array<char, kDenseSize> packed;
  pack_dense(registers, packed.data());
  string_.splice(kHllHeader, string_.text().size() - kHllHeader, {packed.data(), kDenseSize - kHllHeader});
}

void HyperLogLog::Editor::cache_count(uint64_t count) {
  char bytes[sizeof count];
  string_.write(kHllCountAt, {bytes, store(bytes, count)});
}

void HyperLogLog::Editor::mark_stale() {
  const char top = string_.text()[kHllHeader - 1];
  if (const auto marked = static_cast<char>(top | 0x80); marked != top) string_.write(kHllHeader - 1, {&marked, 1});
}

HyperLogLog::Editor::Outcome HyperLogLog::Editor::raise(size_t index, uint8_t value) {
  const std::string_view text = string_.text();
  if (!HyperLogLog(text).is_dense()) return raise_sparse(index, value);
  // These two bytes hold the register, and are inside the string even for the last one.
  const size_t at = kHllHeader + (6 * index + 5) / 8 - 1;
  const size_t shift = 8 * kHllHeader + 6 * index - 8 * at;
  const auto old = load<uint16_t>(text.data() + at);
  if ((old >> shift & 0x3f) >= value) return kSame;
  char bytes[sizeof old];
  string_.write(at, {bytes, store(bytes, static_cast<uint16_t>((old & ~(0x3f << shift)) | value << shift))});
  return kRaised;
}

HyperLogLog::Editor::Outcome HyperLogLog::Editor::raise_sparse(size_t index, uint8_t value) {
  const auto raise_dense = [&] { return make_dense() ? raise(index, value) : kDamaged; };
  if (value > kHighestSparseValue) return raise_dense();
  const std::string_view text = string_.text();

  // Find the run that has the register, where it starts, and where the one before it does.
  const bool resumes = known_at_ > 0 && known_first_ + run_at(text, known_at_).length <= index;
  size_t at = resumes ? known_at_ : kHllHeader;
  size_t previous = at;
  size_t first = resumes ? known_first_ : 0;
  Run run = {};
  for (;; previous = at, at += run.bytes, first += run.length) {
    for (; at + 8 < text.size(); at += 8, previous = at - 1) {
      const std::optional<size_t> length = length_of_eight(load<uint64_t>(text.data() + at));
      if (!length || first + *length > index) break;
      first += *length;
    }
    if (at >= text.size()) return kDamaged;
    run = run_at(text, at);
    if (first + run.length > index) break;
  }
  known_at_ = previous;
  known_first_ = previous == at ? first : first - run_at(text, previous).length;
  if (run.value >= value) return kSame;
  const size_t after = std::min(at + run.bytes, text.size());

  // Split it around the register, in a copy of the stretch that may change.
  constexpr size_t kJoinSteps = 5;
  char stretch[32];
  char* end = copy_bytes(stretch, text.substr(previous, at - previous));
  end = write_run(write_run(end, run.value, index - first), value, 1);
  end = write_run(end, run.value, first + run.length - index - 1);
  const size_t replaced = after - previous;
  const auto written = static_cast<size_t>(end - stretch);
  if (written > replaced && text.size() + written - replaced > most_sparse_) return raise_dense();
  const std::string_view following = text.substr(after, 2 * kJoinSteps);
  end = copy_bytes(end, following);

  // Join neighbours of one value. Redis looks only this far, which the bytes show.
  char* next = stretch;
  for (size_t step = 0; step < kJoinSteps && next + 1 < end; ++step) {
    const Run left = run_at({next, end}, 0);
    const Run right = run_at({next, end}, 1);
    if (left.value > 0 && left.value == right.value && left.length + right.length <= kLongestValueRun) {
      end = std::copy(next + 2, end, write_run(next, left.value, left.length + right.length));
    } else {
      next += left.bytes;
    }
  }
  string_.splice(previous, replaced + following.size(), {stretch, end});
  return kRaised;
}

}  // namespace cellar
