#pragma once

#include <string>
#include <string_view>

#include "base/status.h"

namespace cellar {

// The one spelling of a URL's host, by the WHATWG URL Standard's host parser: a dotted-decimal IPv4 address, a
// compressed IPv6 address in brackets, or a lower-case ASCII name with no trailing dot.
Result<std::string> canonical_host(std::string_view host);

// A canonical host with its labels in the opposite order, unless it is an IP address. Doing it twice changes nothing.
std::string reverse_host(std::string_view host);

// The byte that `text` starts with when that is an escape such as %2F; otherwise -1.
int escaped_byte(std::string_view text);

// The text with each escape turned into its byte.
std::string decode_escapes(std::string_view text);

// Where the colon before the port is, or npos. An IPv6 address, in brackets, has colons of its own.
size_t port_colon(std::string_view host_and_port);

}  // namespace cellar
