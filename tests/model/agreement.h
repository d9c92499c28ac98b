#pragma once

#include "tests/model/model.h"
#include "tests/support/reply_value.h"

// Compares a server's replies with the model's.
namespace cellar::test {

std::string shown(const Request& words);
void require_same(const std::string& actual, const std::string& expected);
// For CAGG.
void require_same_groups(const Value& actual, const std::string& expected_reply);
// All the pages of a scan, as one array of rows.
std::string scan_pages(Commander& server, Request words);
void require_same_data(Commander& server, model::Model& model);

}  // namespace cellar::test
