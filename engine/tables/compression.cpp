#include "engine/tables/compression.h"

#include <zstd.h>
#include <zstd_errors.h>

#include <memory>

#include "base/buffer.h"
#include "base/limits.h"
#include "base/memory.h"
#include "base/status.h"

namespace cellar {
namespace {

constexpr size_t kKeptBuffer = 2 * limits::kMiB;

}  // namespace

std::string_view compress(std::string_view value) {
  thread_local const std::unique_ptr<ZSTD_CCtx, size_t (*)(ZSTD_CCtx*)> context(allocated(ZSTD_createCCtx()),
                                                                                ZSTD_freeCCtx);
  thread_local Buffer buffer;
  buffer.reset(kKeptBuffer);
  const size_t room = ZSTD_compressBound(value.size());
  char* out = buffer.reserve(room);
  const size_t size = ZSTD_compressCCtx(context.get(), out, room, value.data(), value.size(), ZSTD_CLEVEL_DEFAULT);
  if (ZSTD_getErrorCode(size) == ZSTD_error_memory_allocation) out_of_memory();
  CELLAR_ASSERT(ZSTD_isError(size) == 0);
  return {out, size};
}

std::string_view decompress(std::string_view compressed, size_t size) {
  thread_local const std::unique_ptr<ZSTD_DCtx, size_t (*)(ZSTD_DCtx*)> context(allocated(ZSTD_createDCtx()),
                                                                                ZSTD_freeDCtx);
  thread_local Buffer buffer;
  buffer.reset(std::max(kKeptBuffer, 2 * size));
  char* out = buffer.reserve(size);
  CELLAR_ASSERT(ZSTD_decompressDCtx(context.get(), out, size, compressed.data(), compressed.size()) == size);
  return {out, size};
}

bool decompresses_to(std::string_view compressed, size_t size) {
  thread_local const std::unique_ptr<ZSTD_DCtx, size_t (*)(ZSTD_DCtx*)> context(allocated(ZSTD_createDCtx()),
                                                                                ZSTD_freeDCtx);
  ZSTD_DCtx_reset(context.get(), ZSTD_reset_session_only);
  Buffer window;
  ZSTD_inBuffer in{compressed.data(), compressed.size(), 0};
  for (size_t total = 0; total <= size;) {
    ZSTD_outBuffer out{window.reserve(ZSTD_DStreamOutSize()), ZSTD_DStreamOutSize(), 0};
    const size_t wanted = ZSTD_decompressStream(context.get(), &out, &in);
    total += out.pos;
    if (wanted == 0) return total == size && in.pos == in.size;
    if (ZSTD_isError(wanted) != 0 || (in.pos == in.size && out.pos < out.size)) break;
  }
  return false;
}

}  // namespace cellar
