#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "base/status.h"

struct z_stream_s;

namespace cellar::tools {

// Decompresses one stream, a bounded piece at a time.
class Inflater {
 public:
  enum class Format : uint8_t { kGzip, kZlib, kRaw };
  static constexpr std::string_view kGzipMagic = "\x1f\x8b\x08";

  explicit Inflater(Format format);
  Inflater(const Inflater&) = delete;
  Inflater& operator=(const Inflater&) = delete;
  ~Inflater();

  // Takes bytes off the front of `input` and appends at most 64 KiB to `output`. Says whether the stream has ended.
  Result<bool> inflate(std::string_view& input, std::string& output);
  // Whether the last call stopped for want of input.
  bool starved() const;

 private:
  std::unique_ptr<z_stream_s> stream_;
};

}  // namespace cellar::tools
