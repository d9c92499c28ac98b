#pragma once

#include <memory>
#include <string_view>

#include "base/buffer.h"
#include "base/status.h"
#include "net/tls/tls_settings.h"

struct bio_method_st;
struct ssl_ctx_st;
struct ssl_st;

// TLS 1.2 and 1.3 for either end of a connection. It knows no sockets: its callers move the bytes, so it never waits.
namespace cellar {

// Certificates and keys as they were when it was loaded. Any number of threads and streams may share one.
class TlsContext {
 public:
  enum Role : uint8_t {
    kClient,
    kServer,  // may also make outgoing connections, with the same certificate
  };

  // A failure names the file and the cause.
  static Result<std::shared_ptr<const TlsContext>> load(const TlsSettings& settings, Role role);

 private:
  friend class TlsStream;
  TlsContext();

  std::unique_ptr<ssl_ctx_st, void (*)(ssl_ctx_st*)> context_;
  std::unique_ptr<bio_method_st, void (*)(bio_method_st*)> wire_method_;
};

// One connection. Each call appends to `to_send` what must go to the peer, in that order, also when it fails. After a
// failure, only finish() may be called.
class TlsStream {
 public:
  // decrypt() yields at most this much more than it was given, from a record that an earlier call had part of.
  static constexpr size_t kRecordSize = 16384;

  static std::unique_ptr<TlsStream> accept(std::shared_ptr<const TlsContext> context);
  // The server's certificate must be for `name`, a host name or an IP address. decrypt() of nothing starts the
  // handshake.
  static Result<std::unique_ptr<TlsStream>> connect(std::shared_ptr<const TlsContext> context, const std::string& name);

  // Takes all of `received`, goes on with the handshake, and appends to `plain` all that can be read so far.
  Status decrypt(std::string_view received, Buffer& plain, Buffer& to_send);
  // Only once it is established.
  Status encrypt(std::string_view plain, Buffer& to_send);
  // Tells the peer that nothing more will come.
  void finish(Buffer& to_send);

  bool is_established() const { return established_; }
  // Whether the peer has said that nothing more will come.
  bool has_ended() const { return ended_; }

 private:
  friend class TlsContext;
  explicit TlsStream(std::shared_ptr<const TlsContext> context);

  static bio_method_st* new_wire_method();
  Status fail();

  std::shared_ptr<const TlsContext> context_;
  std::unique_ptr<ssl_st, void (*)(ssl_st*)> ssl_;
  // What OpenSSL reads and writes during a call.
  std::string_view received_;
  Buffer* to_send_ = nullptr;
  bool established_ = false;
  bool ended_ = false;
  bool failed_ = false;
};

}  // namespace cellar
