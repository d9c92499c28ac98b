#pragma once

#include <string>
#include <string_view>

// The server keeps a password only as its SHA-256 in lower-case hex, which is the form that Redis's ACL files hold.
namespace cellar {

std::string hash_password(std::string_view password);
bool is_password_hash(std::string_view text);
// Takes the same time wherever they differ.
bool same_hash(std::string_view a, std::string_view b);

// That many hex digits, from the system's source of randomness.
std::string random_password(size_t digits);

}  // namespace cellar
