#pragma once

#include "tools/transfer/records/records.h"

// Both keep using `lines`, and pass over its first `skip`.
namespace cellar::tools::transfer {

std::unique_ptr<RecordSource> read_json_lines(LineReader& lines, uint64_t skip);
// Holds one item at a time, however long the array's lines are.
std::unique_ptr<RecordSource> read_json_array(LineReader& lines, uint64_t skip);

// The text from its first line that is neither blank, a comment nor a Markdown code fence.
std::string_view after_comments(std::string_view text);

}  // namespace cellar::tools::transfer
