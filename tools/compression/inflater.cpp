#include "tools/compression/inflater.h"

#define ZLIB_CONST
#include <zlib.h>

#include <algorithm>

#include "base/limits.h"

namespace cellar::tools {

Inflater::Inflater(Format format) : stream_(std::make_unique<z_stream>()) {
  // zlib takes the format as a variation on the window's size.
  const int window = format == Format::kRaw ? -MAX_WBITS : MAX_WBITS + (format == Format::kGzip ? 16 : 0);
  const int started = inflateInit2(stream_.get(), window);
  CELLAR_ASSERT(started == Z_OK);
}

Inflater::~Inflater() { inflateEnd(stream_.get()); }

Result<bool> Inflater::inflate(std::string_view& input, std::string& output) {
  char piece[64 * limits::kKiB];
  const size_t offered = std::min(input.size(), limits::kGiB);
  stream_->next_in = reinterpret_cast<const Bytef*>(input.data());
  stream_->avail_in = offered;
  stream_->next_out = reinterpret_cast<Bytef*>(piece);
  stream_->avail_out = sizeof piece;
  const int outcome = ::inflate(stream_.get(), Z_NO_FLUSH);
  input.remove_prefix(offered - stream_->avail_in);
  if (outcome != Z_OK && outcome != Z_STREAM_END && outcome != Z_BUF_ERROR) {
    return error("its compressed data is damaged ({})", stream_->msg == nullptr ? zError(outcome) : stream_->msg);
  }
  output.append(piece, sizeof piece - stream_->avail_out);
  return outcome == Z_STREAM_END;
}

bool Inflater::starved() const { return stream_->avail_out > 0; }

}  // namespace cellar::tools
