#pragma once

namespace cellar {

// Fills the command table, the first time that it is called. Thread-safe.
void register_commands();

}  // namespace cellar
