#include "tools/web/page/codings.h"

#include <brotli/decode.h>
#include <zstd.h>

#include <charconv>

#include "base/limits.h"
#include "base/text.h"
#include "base/trim.h"
#include "tools/compression/inflater.h"

namespace cellar::tools::web {
namespace {

std::optional<size_t> chunk_size_in(std::string_view line) {
  const std::string_view digits = trimmed(line.substr(0, line.find(';')));
  size_t size = 0;
  const auto [end, failure] = std::from_chars(digits.begin(), digits.end(), size, 16);
  return failure == std::errc() && end == digits.end() ? std::optional(size) : std::nullopt;
}

Result<DecodedBody> unchunked(std::string_view body) {
  // Some archivers join the chunks and leave the header.
  if (!chunk_size_in(body.substr(0, body.find('\n')))) return DecodedBody{std::string(body), !body.empty()};
  DecodedBody joined;
  while (const auto line = take_line(body)) {
    const std::optional<size_t> size = chunk_size_in(*line);
    if (!size) return error("its chunked body is malformed");
    if (*size == 0) return joined;
    joined.bytes += body.substr(0, *size);
    if (*size > body.size()) break;
    body.remove_prefix(*size);
    take_line(body);
  }
  joined.is_whole = false;
  return joined;
}

Result<DecodedBody> inflated(std::string_view body, Inflater::Format format, size_t most_bytes) {
  Inflater inflater(format);
  DecodedBody plain{.is_whole = false};
  do {
    plain.is_whole = CELLAR_TRY(inflater.inflate(body, plain.bytes));
  } while (!plain.is_whole && !inflater.starved() && plain.bytes.size() <= most_bytes);
  return plain;
}

Result<DecodedBody> from_brotli(std::string_view body, size_t most_bytes) {
  const std::unique_ptr<BrotliDecoderState, void (*)(BrotliDecoderState*)> decoder(
      BrotliDecoderCreateInstance(nullptr, nullptr, nullptr), BrotliDecoderDestroyInstance);
  const auto* input = reinterpret_cast<const uint8_t*>(body.data());
  size_t left = body.size();
  DecodedBody plain;
  BrotliDecoderResult outcome{};
  do {
    size_t no_room = 0;
    outcome = BrotliDecoderDecompressStream(decoder.get(), &left, &input, &no_room, nullptr, nullptr);
    if (outcome == BROTLI_DECODER_RESULT_ERROR) return error("its compressed data is damaged (it is not Brotli)");
    while (BrotliDecoderHasMoreOutput(decoder.get()) == BROTLI_TRUE && plain.bytes.size() <= most_bytes) {
      size_t size = 64 * limits::kKiB;
      const uint8_t* piece = BrotliDecoderTakeOutput(decoder.get(), &size);
      plain.bytes.append(reinterpret_cast<const char*>(piece), size);
    }
  } while (outcome == BROTLI_DECODER_RESULT_NEEDS_MORE_OUTPUT && plain.bytes.size() <= most_bytes);
  plain.is_whole = outcome == BROTLI_DECODER_RESULT_SUCCESS;
  return plain;
}

Result<DecodedBody> from_zstd(std::string_view body, size_t most_bytes) {
  const std::unique_ptr<ZSTD_DCtx, size_t (*)(ZSTD_DCtx*)> decoder(ZSTD_createDCtx(), ZSTD_freeDCtx);
  ZSTD_inBuffer input{body.data(), body.size(), 0};
  DecodedBody plain;
  for (bool goes_on = true; goes_on && plain.bytes.size() <= most_bytes;) {
    char piece[64 * limits::kKiB];
    ZSTD_outBuffer output{piece, sizeof piece, 0};
    const size_t outcome = ZSTD_decompressStream(decoder.get(), &output, &input);
    if (ZSTD_isError(outcome) != 0) return error("its compressed data is damaged ({})", ZSTD_getErrorName(outcome));
    plain.bytes.append(piece, output.pos);
    plain.is_whole = outcome == 0;
    goes_on = input.pos < input.size || (!plain.is_whole && output.pos == output.size);
  }
  return plain;
}

}  // namespace

// As with chunks, a header may have outlived its coding, so each first looks whether the body has it.
Result<DecodedBody> decode_body(std::string body, std::string_view coding, size_t most_bytes) {
  if (coding == "chunked") return unchunked(body);
  if (coding == "gzip" || coding == "x-gzip") {
    if (body.starts_with(Inflater::kGzipMagic)) return inflated(body, Inflater::Format::kGzip, most_bytes);
  } else if (coding == "zstd") {
    if (body.starts_with("\x28\xB5\x2F\xFD")) return from_zstd(body, most_bytes);
  } else if (coding == "br") {
    // Brotli has no mark of its own.
    Result<DecodedBody> plain = from_brotli(body, most_bytes);
    const bool is_markup = trimmed(body).starts_with('<') || body.starts_with("\xEF\xBB\xBF<");
    if ((plain && plain->is_whole && !plain->bytes.empty()) || !is_markup) return plain;
  } else if (coding == "deflate") {
    // Servers disagree on whether this has zlib's header, whose first two bytes are a multiple of 31.
    const bool wrapped = body.size() > 1 && (body[0] & 15) == 8 &&
                         (static_cast<uint8_t>(body[0]) * 256 + static_cast<uint8_t>(body[1])) % 31 == 0;
    return inflated(body, wrapped ? Inflater::Format::kZlib : Inflater::Format::kRaw, most_bytes);
  } else if (!coding.empty() && coding != "identity") {
    return error("its body has the encoding '{}'; gzip, deflate, br and zstd can be read", printable(coding));
  }
  return DecodedBody{std::move(body)};
}

std::optional<std::string_view> take_line(std::string_view& text) {
  const size_t end = text.find('\n');
  if (end == std::string_view::npos) return std::nullopt;
  const std::string_view line = text.substr(0, end);
  text.remove_prefix(end + 1);
  return line;
}

}  // namespace cellar::tools::web
