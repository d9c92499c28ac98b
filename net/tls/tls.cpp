#include "net/tls/tls.h"

#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>
#include <unistd.h>

#include <cerrno>
#include <climits>
#include <cstring>

#include "base/memory.h"
#include "base/text.h"

namespace cellar {
namespace {

// The first of the failures that OpenSSL has noted on this thread, which is the cause of the rest. Clears them.
std::string take_cause() {
  const unsigned long code = ERR_get_error();
  ERR_clear_error();
  if (ERR_SYSTEM_ERROR(code)) return std::strerror(ERR_GET_REASON(code));
  const char* reason = ERR_reason_error_string(code);
  return reason != nullptr ? reason : "unknown cause";
}

Status cannot_load(std::string_view what, std::string_view path, std::string_view cause) {
  return error("cannot load the {} {}: {}", what, printable(path, PATH_MAX), cause);
}

Status cannot_read(std::string_view what, std::string_view path) {
  const bool is_content = !ERR_SYSTEM_ERROR(ERR_peek_error());
  return cannot_load(what, path, take_cause() + (is_content ? " (expected PEM)" : ""));
}

Status load_identity(SSL_CTX* context, const TlsSettings& settings) {
  const std::string& key = settings.tls_key_file;
  if (SSL_CTX_use_certificate_chain_file(context, settings.tls_cert_file.c_str()) != 1) {
    return cannot_read("certificate", settings.tls_cert_file);
  }
  // OpenSSL would otherwise ask at the terminal.
  struct Passphrase {
    std::string_view given;
    bool was_asked = false;
  } passphrase{settings.tls_key_password};
  SSL_CTX_set_default_passwd_cb_userdata(context, &passphrase);
  SSL_CTX_set_default_passwd_cb(context, [](char* to, int size, int /*writing*/, void* data) {
    auto* wanted = static_cast<Passphrase*>(data);
    if (wanted == nullptr) return -1;
    wanted->was_asked = true;
    return wanted->given.empty() ? -1 : static_cast<int>(wanted->given.copy(to, static_cast<size_t>(size)));
  });
  const bool is_read = SSL_CTX_use_PrivateKey_file(context, key.c_str(), SSL_FILETYPE_PEM) == 1;
  SSL_CTX_set_default_passwd_cb_userdata(context, nullptr);
  if (is_read && SSL_CTX_check_private_key(context) == 1) return {};
  const bool is_mismatch = is_read || ERR_GET_LIB(ERR_peek_last_error()) == ERR_LIB_X509;
  if (!is_mismatch && !passphrase.was_asked) return cannot_read("key", key);
  ERR_clear_error();
  if (is_mismatch) return cannot_load("key", key, "it is not the certificate's");
  return cannot_load(
      "key", key,
      passphrase.given.empty() ? "it is encrypted, and has been given no passphrase" : "the passphrase is wrong");
}

Status load_dh_parameters(SSL_CTX* context, const std::string& path) {
  const std::unique_ptr<BIO, decltype(&BIO_free)> file(BIO_new_file(path.c_str(), "r"), BIO_free);
  EVP_PKEY* const parameters = file ? PEM_read_bio_Parameters(file.get(), nullptr) : nullptr;
  if (parameters != nullptr && SSL_CTX_set0_tmp_dh_pkey(context, parameters) == 1) return {};
  EVP_PKEY_free(parameters);
  return cannot_read("DH parameters", path);
}

Status load_authorities(SSL_CTX* context, const TlsSettings& settings, TlsContext::Role role) {
  const std::string& file = settings.tls_ca_file;
  const std::string& folder = settings.tls_ca_folder;
  if (!file.empty() && SSL_CTX_load_verify_file(context, file.c_str()) != 1) return cannot_read("CA file", file);
  // OpenSSL looks in a folder only during a handshake.
  if (!folder.empty() && access((folder + "/.").c_str(), X_OK) != 0) {
    return cannot_load("CA folder", folder, std::strerror(errno));
  }
  if (!folder.empty() && SSL_CTX_load_verify_dir(context, folder.c_str()) != 1) return cannot_read("CA folder", folder);
  if (role == TlsContext::kClient && file.empty() && folder.empty()) SSL_CTX_set_default_verify_paths(context);
  return {};
}

Status choose_protocols(SSL_CTX* context, const TlsSettings& settings) {
  SSL_CTX_set_min_proto_version(context, settings.tls_1_2 ? TLS1_2_VERSION : TLS1_3_VERSION);
  SSL_CTX_set_max_proto_version(context, settings.tls_1_3 ? TLS1_3_VERSION : TLS1_2_VERSION);
  for (const auto& [list, set] : {std::pair(&settings.tls_ciphers, &SSL_CTX_set_cipher_list),
                                  std::pair(&settings.tls_ciphersuites, &SSL_CTX_set_ciphersuites)}) {
    if (!list->empty() && set(context, list->c_str()) != 1) {
      return error("cannot use the ciphers '{}': {}", printable(*list), take_cause());
    }
  }
  return {};
}

}  // namespace

TlsContext::TlsContext()
    : context_(SSL_CTX_new(TLS_method()), SSL_CTX_free), wire_method_(TlsStream::new_wire_method(), BIO_meth_free) {}

Result<std::shared_ptr<const TlsContext>> TlsContext::load(const TlsSettings& settings, Role role) {
  ERR_clear_error();
  const std::shared_ptr<const TlsContext> loaded(new TlsContext);
  SSL_CTX* context = loaded->context_.get();
  if (context == nullptr) return error("cannot start OpenSSL: {}", take_cause());
  if (!settings.tls_cert_file.empty()) CELLAR_TRY(load_identity(context, settings));
  CELLAR_TRY(load_authorities(context, settings, role));
  CELLAR_TRY(choose_protocols(context, settings));
  if (!settings.tls_dh_file.empty()) CELLAR_TRY(load_dh_parameters(context, settings.tls_dh_file));
  if (settings.tls_prefers_own_ciphers) SSL_CTX_set_options(context, SSL_OP_CIPHER_SERVER_PREFERENCE);
  if (!settings.tls_resumes) {
    SSL_CTX_set_options(context, SSL_OP_NO_TICKET);
    SSL_CTX_set_num_tickets(context, 0);
  }

  constexpr int kVerifyModes[] = {SSL_VERIFY_NONE, SSL_VERIFY_PEER | SSL_VERIFY_FAIL_IF_NO_PEER_CERT, SSL_VERIFY_PEER};
  SSL_CTX_set_verify(context, kVerifyModes[static_cast<size_t>(settings.tls_client_auth)], nullptr);
  SSL_CTX_set_options(context, SSL_OP_NO_RENEGOTIATION | SSL_OP_NO_COMPRESSION);
  SSL_CTX_set_mode(context, SSL_MODE_RELEASE_BUFFERS);  // an idle connection then holds none
  // Sessions resume by ticket, which costs the server no memory, and needs a name once clients are verified.
  constexpr unsigned char kSessionName[] = "cellar";
  SSL_CTX_set_session_cache_mode(context, SSL_SESS_CACHE_OFF);
  SSL_CTX_set_session_id_context(context, kSessionName, sizeof kSessionName);
  return loaded;
}

BIO_METHOD* TlsStream::new_wire_method() {
  BIO_METHOD* method = allocated(BIO_meth_new(BIO_TYPE_SOURCE_SINK, "cellar"));
  BIO_meth_set_read_ex(method, [](BIO* wire, char* to, size_t room, size_t* size) {
    std::string_view& received = static_cast<TlsStream*>(BIO_get_data(wire))->received_;
    *size = received.copy(to, room);
    received.remove_prefix(*size);
    BIO_clear_retry_flags(wire);
    if (*size == 0) BIO_set_retry_read(wire);
    return *size > 0 ? 1 : 0;
  });
  BIO_meth_set_write_ex(method, [](BIO* wire, const char* bytes, size_t size, size_t* taken) {
    static_cast<TlsStream*>(BIO_get_data(wire))->to_send_->append({bytes, size});
    *taken = size;
    return 1;
  });
  BIO_meth_set_ctrl(method, [](BIO* /*wire*/, int command, long /*number*/, void* /*pointer*/) {
    return command == BIO_CTRL_FLUSH ? 1L : 0L;
  });
  return method;
}

TlsStream::TlsStream(std::shared_ptr<const TlsContext> context)
    : context_(std::move(context)), ssl_(allocated(SSL_new(context_->context_.get())), SSL_free) {
  BIO* wire = allocated(BIO_new(context_->wire_method_.get()));
  BIO_set_data(wire, this);
  BIO_set_init(wire, 1);
  SSL_set_bio(ssl_.get(), wire, wire);
}

std::unique_ptr<TlsStream> TlsStream::accept(std::shared_ptr<const TlsContext> context) {
  std::unique_ptr<TlsStream> stream(new TlsStream(std::move(context)));
  SSL_set_accept_state(stream->ssl_.get());
  return stream;
}

Result<std::unique_ptr<TlsStream>> TlsStream::connect(std::shared_ptr<const TlsContext> context,
                                                      const std::string& name) {
  std::unique_ptr<TlsStream> stream(new TlsStream(std::move(context)));
  SSL* ssl = stream->ssl_.get();
  SSL_set_connect_state(ssl);
  SSL_set_verify(ssl, SSL_VERIFY_PEER, nullptr);
  SSL_set_hostflags(ssl, X509_CHECK_FLAG_NO_PARTIAL_WILDCARDS);
  // To OpenSSL an empty name means any, and a leading dot any below it.
  const bool is_usable = name.find('\0') == std::string::npos && !name.empty() && name[0] != '.';
  if (is_usable && X509_VERIFY_PARAM_set1_ip_asc(SSL_get0_param(ssl), name.c_str()) == 1) return stream;
  if (is_usable && SSL_set1_host(ssl, name.c_str()) == 1 && SSL_set_tlsext_host_name(ssl, name.c_str()) == 1) {
    return stream;
  }
  ERR_clear_error();
  return error("'{}' cannot be a server's name", printable(name));
}

Status TlsStream::decrypt(std::string_view received, Buffer& plain, Buffer& to_send) {
  received_ = received;
  to_send_ = &to_send;
  ERR_clear_error();
  // Reading straight into `plain` would make it grow by a record for even a few bytes.
  char record[kRecordSize];
  for (size_t size = 0; SSL_read_ex(ssl_.get(), record, sizeof record, &size) == 1;) plain.append({record, size});
  const int outcome = SSL_get_error(ssl_.get(), 0);
  ended_ = outcome == SSL_ERROR_ZERO_RETURN;
  if (outcome != SSL_ERROR_WANT_READ && !ended_) return fail();
  established_ = established_ || SSL_is_init_finished(ssl_.get()) == 1;
  return {};
}

Status TlsStream::encrypt(std::string_view plain, Buffer& to_send) {
  received_ = {};
  to_send_ = &to_send;
  ERR_clear_error();
  size_t taken = 0;
  return plain.empty() || SSL_write_ex(ssl_.get(), plain.data(), plain.size(), &taken) == 1 ? Status() : fail();
}

void TlsStream::finish(Buffer& to_send) {
  received_ = {};
  to_send_ = &to_send;
  if (established_ && !failed_) SSL_shutdown(ssl_.get());
  ERR_clear_error();
}

Status TlsStream::fail() {
  failed_ = true;
  const std::string cause = take_cause();
  const long verdict = SSL_get_verify_result(ssl_.get());
  if (verdict == X509_V_OK) return error("{}", cause);
  return error("its certificate is refused: {}", X509_verify_cert_error_string(verdict));
}

}  // namespace cellar
