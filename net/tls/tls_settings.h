#pragma once

#include <cstdint>
#include <string>

namespace cellar {

// What one end of TLS connections presents, and what it trusts. An empty string means not given.
struct TlsSettings {
  enum class ClientAuth : uint8_t { kNo, kYes, kOptional };

  std::string tls_cert_file;  // PEM, with any intermediate certificates after its own
  std::string tls_key_file;
  std::string tls_key_password;
  // With neither of these, a client trusts the system's authorities.
  std::string tls_ca_file;
  std::string tls_ca_folder;
  ClientAuth tls_client_auth = ClientAuth::kYes;
  bool tls_1_2 = true;
  bool tls_1_3 = true;
  std::string tls_ciphers;       // for TLS 1.2, in OpenSSL's syntax
  std::string tls_ciphersuites;  // for TLS 1.3
  bool tls_prefers_own_ciphers = false;
  std::string tls_dh_file;
  bool tls_resumes = true;
};

}  // namespace cellar
