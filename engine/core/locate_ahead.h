#pragma once

#include <span>

#include "engine/core/context.h"

namespace cellar {

// A row that one of a batch of commands is about to use.
struct Upcoming {
  const Table* table = nullptr;  // null if the command has no such row
  Context::Hint hint;            // the caller sets hint.at.key
};

constexpr size_t kMostUpcoming = 32;

// Completes the hints, hashing the keys together, and starts loading the rows, so that a batch waits for memory once
// instead of twice for each command. The global lock must be held. No pointer to a row is kept, so anything may change
// after.
void locate_ahead(std::span<Upcoming> batch);

// The same loading, for the first row of each of at most kMostUpcoming records, which may be any bytes.
void prefetch_records(const Engine& engine, std::span<const std::string_view> records);

}  // namespace cellar
