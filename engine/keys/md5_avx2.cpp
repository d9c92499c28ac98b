#include "engine/keys/md5_avx2.h"

#ifdef __x86_64__

#include <immintrin.h>

#include <algorithm>
#include <cstring>
#include <utility>

#include "base/bytes.h"

// The algorithm is RFC 1321's. Only functions marked for AVX2 use it, so the program still starts on any x86-64.
namespace cellar {
namespace {

constexpr size_t kLanes = 8;
constexpr size_t kBatch = 32;
constexpr size_t kBlock = 64;
constexpr size_t kHalfBlock = kBlock / 2;
constexpr size_t kLengthBytes = 8;

constexpr uint32_t kInitialState[4] = {0x67452301, 0xefcdab89, 0x98badcfe, 0x10325476};
constexpr int kRotations[4][4] = {{7, 12, 17, 22}, {5, 9, 14, 20}, {4, 11, 16, 23}, {6, 10, 15, 21}};
// 2^32 * |sin(step + 1)|
constexpr uint32_t kSines[64] = {
    0xd76aa478, 0xe8c7b756, 0x242070db, 0xc1bdceee, 0xf57c0faf, 0x4787c62a, 0xa8304613, 0xfd469501,
    0x698098d8, 0x8b44f7af, 0xffff5bb1, 0x895cd7be, 0x6b901122, 0xfd987193, 0xa679438e, 0x49b40821,
    0xf61e2562, 0xc040b340, 0x265e5a51, 0xe9b6c7aa, 0xd62f105d, 0x02441453, 0xd8a1e681, 0xe7d3fbc8,
    0x21e1cde6, 0xc33707d6, 0xf4d50d87, 0x455a14ed, 0xa9e3e905, 0xfcefa3f8, 0x676f02d9, 0x8d2a4c8a,
    0xfffa3942, 0x8771f681, 0x6d9d6122, 0xfde5380c, 0xa4beea44, 0x4bdecfa9, 0xf6bb4b60, 0xbebfbc70,
    0x289b7ec6, 0xeaa127fa, 0xd4ef3085, 0x04881d05, 0xd9d4d039, 0xe6db99e5, 0x1fa27cf8, 0xc4ac5665,
    0xf4292244, 0x432aff97, 0xab9423a7, 0xfc93a039, 0x655b59c3, 0x8f0ccc92, 0xffeff47d, 0x85845dd1,
    0x6fa87e4f, 0xfe2ce6e0, 0xa3014314, 0x4e0811a1, 0xf7537e82, 0xbd3af235, 0x2ad7d2bb, 0xeb86d391};

using Words = uint32_t __attribute__((vector_size(4 * kLanes)));

// The inputs that still have blocks to hash, packed into the lowest lanes.
struct Batch {
  alignas(Words) uint32_t state[4][kBatch];
  alignas(Words) char block[kBatch][kBlock];
};

// Eight hashes part of the way through a block.
struct Group {
  Words state[4];
  Words message[16];
};

// Sets words[i] to word i of the 32 bytes at `offset` in each of eight blocks.
[[gnu::target("avx2"), gnu::always_inline]] inline void transpose(const char (*blocks)[kBlock], size_t offset,
                                                                  Words* words) {
  for (size_t half = 0; half < 2; ++half) {
    __m256i rows[4];
#pragma GCC unroll 4
    for (size_t i = 0; i < 4; ++i) {
      rows[i] = _mm256_loadu2_m128i(reinterpret_cast<const __m128i*>(blocks[i + 4] + offset) + half,
                                    reinterpret_cast<const __m128i*>(blocks[i] + offset) + half);
    }
    const __m256i low01 = _mm256_unpacklo_epi32(rows[0], rows[1]);
    const __m256i low23 = _mm256_unpacklo_epi32(rows[2], rows[3]);
    const __m256i high01 = _mm256_unpackhi_epi32(rows[0], rows[1]);
    const __m256i high23 = _mm256_unpackhi_epi32(rows[2], rows[3]);
    words[4 * half] = reinterpret_cast<Words>(_mm256_unpacklo_epi64(low01, low23));
    words[4 * half + 1] = reinterpret_cast<Words>(_mm256_unpackhi_epi64(low01, low23));
    words[4 * half + 2] = reinterpret_cast<Words>(_mm256_unpacklo_epi64(high01, high23));
    words[4 * half + 3] = reinterpret_cast<Words>(_mm256_unpackhi_epi64(high01, high23));
  }
}

// Keeps the compiler from moving work across this point. Left alone, it undoes the interleaving of groups.
[[gnu::target("avx2"), gnu::always_inline]] inline void pin(Words& words) { asm volatile("" : "+x"(words)); }

template <size_t kStep>
[[gnu::target("avx2"), gnu::always_inline]] inline void step(Group& group, const uint32_t* sines) {
  constexpr size_t kRound = kStep / 16;
  constexpr size_t kWords[4] = {kStep, 5 * kStep + 1, 3 * kStep + 5, 7 * kStep};
  constexpr int kRotation = kRotations[kRound][kStep % 4];
  Words& a = group.state[(64 - kStep) % 4];
  const Words b = group.state[(65 - kStep) % 4];
  const Words c = group.state[(66 - kStep) % 4];
  const Words d = group.state[(67 - kStep) % 4];

  a += group.message[kWords[kRound] % 16] + sines[kStep];
  pin(a);
  if constexpr (kRound == 0) a += d ^ (b & (c ^ d));
  if constexpr (kRound == 1) a += (c & ~d) | (b & d);
  if constexpr (kRound == 2) a += b ^ (c ^ d);
  if constexpr (kRound == 3) a += c ^ (b | ~d);
  a = b + (a << kRotation | a >> (32 - kRotation));
  pin(a);
}

// Each step waits for the one before it, so a second group runs in the gaps almost for free.
template <size_t kGroups, size_t... kTurn>
[[gnu::target("avx2"), gnu::always_inline]] inline void all_steps(Group* groups, std::index_sequence<kTurn...>) {
  // With the constants' values hidden, each is one load instead of three instructions that build it.
  const uint32_t* sines = kSines;
  asm("" : "+r"(sines));
  (step<kTurn / kGroups>(groups[kTurn % kGroups], sines), ...);
}

// Adds the current block to the state of kGroups * 8 lanes.
template <size_t kGroups>
[[gnu::target("avx2")]] void compress(Batch& batch, size_t first_lane) {
  Group groups[kGroups];
#pragma GCC unroll 2
  for (size_t g = 0; g < kGroups; ++g) {
    const size_t lane = first_lane + g * kLanes;
    transpose(&batch.block[lane], 0, groups[g].message);
    transpose(&batch.block[lane], kHalfBlock, groups[g].message + 8);
#pragma GCC unroll 4
    for (size_t i = 0; i < 4; ++i) std::memcpy(&groups[g].state[i], &batch.state[i][lane], sizeof(Words));
  }
  all_steps<kGroups>(groups, std::make_index_sequence<64 * kGroups>());
#pragma GCC unroll 2
  for (size_t g = 0; g < kGroups; ++g) {
#pragma GCC unroll 4
    for (size_t i = 0; i < 4; ++i) {
      Words sum;
      std::memcpy(&sum, &batch.state[i][first_lane + g * kLanes], sizeof sum);
      sum += groups[g].state[i];
      std::memcpy(&batch.state[i][first_lane + g * kLanes], &sum, sizeof sum);
    }
  }
}

bool is_last_block(std::string_view input, size_t offset) { return input.size() + kLengthBytes < offset + kBlock; }

// The 64 bytes at `offset` of the input followed by its padding: a one bit, zeros, and its length in bits.
[[gnu::target("avx2"), gnu::always_inline]] inline void fill_block(std::string_view input, size_t offset, char* block) {
  std::memset(block, 0, kBlock);
  if (offset <= input.size()) {
    const char* from = input.data() + offset;
    const size_t size = std::min(input.size() - offset, kBlock);
    // Two overlapping copies of a fixed size need no call.
    if (size > kHalfBlock) {
      std::memcpy(block, from, kHalfBlock);
      std::memcpy(block + size - kHalfBlock, from + size - kHalfBlock, kHalfBlock);
    } else {
      copy_bytes(block, {from, size});
    }
    if (size < kBlock) block[size] = '\x80';
  }
  if (is_last_block(input, offset)) {
    const uint64_t bits = input.size() * 8;
    std::memcpy(block + kBlock - kLengthBytes, &bits, kLengthBytes);
  }
}

// Hashes every input's first block, then the second block of those that have one, and so on.
[[gnu::target("avx2")]] void hash_batch(std::span<const std::string_view> inputs, uint16_t* out) {
  Batch batch;
  uint8_t input_in[kBatch];
  size_t lanes = inputs.size();
  for (size_t i = 0; i < 4; ++i) std::fill_n(batch.state[i], kBatch, kInitialState[i]);
  for (size_t lane = 0; lane < kBatch; ++lane) input_in[lane] = static_cast<uint8_t>(lane);
  for (size_t idle = lanes; idle % kLanes != 0; ++idle) std::memset(batch.block[idle], 0, kBlock);

  for (size_t offset = 0; lanes > 0; offset += kBlock) {
    for (size_t lane = 0; lane < lanes; ++lane) fill_block(inputs[input_in[lane]], offset, batch.block[lane]);
    size_t first = 0;
    for (; first + kLanes < lanes; first += 2 * kLanes) compress<2>(batch, first);
    if (first < lanes) compress<1>(batch, first);

    size_t kept = 0;
    for (size_t lane = 0; lane < lanes; ++lane) {
      const uint8_t input = input_in[lane];
      if (is_last_block(inputs[input], offset)) {
        out[input] = __builtin_bswap16(static_cast<uint16_t>(batch.state[0][lane]));
        continue;
      }
      for (auto& word : batch.state) word[kept] = word[lane];
      input_in[kept++] = input;
    }
    lanes = kept;
  }
}

}  // namespace

void md5_heads_avx2(std::span<const std::string_view> inputs, uint16_t* out) {
  for (size_t done = 0; done < inputs.size(); done += kBatch) {
    hash_batch(inputs.subspan(done, std::min(kBatch, inputs.size() - done)), out + done);
  }
}

}  // namespace cellar

#endif
