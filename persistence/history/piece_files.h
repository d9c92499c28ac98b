#pragma once

#include <memory>

#include "persistence/files/folder.h"
#include "persistence/history/timeline.h"

// Reading a Piece, and writing an extract.
namespace cellar {

// A record, with where its frame starts. Returns whether it wants more.
using RecordVisit = FunctionRef<Result<bool>(Sequence number, std::string_view record, uint64_t frame_start)>;

// Offers the records from `from` on, among which may be other names', and returns false if `visit` has had enough.
// `hint` is 0, or the start of a frame that is not past `from`.
Result<bool> read_piece(const Folder& folder, const Piece& piece, Sequence from, uint64_t hint, RecordVisit visit);

// Adds records to an extract. It has a log's header and frames, and entries of EntryKind::kNumbered.
class ExtractWriter {
 public:
  // `piece` is new if it is empty. Whatever its file has past its size is the remains of a crash.
  static Result<ExtractWriter> open(const Folder& folder, const Identity& store, Piece piece);

  Status add(Sequence number, std::string_view record);
  // Syncs the file, but not its name.
  Result<Piece> finish();

 private:
  ExtractWriter(std::unique_ptr<File> file, uint64_t seed, Piece piece);
  Status write_frame();

  std::unique_ptr<File> file_;
  uint64_t seed_;
  Piece piece_;
  uint64_t frame_start_;
  Frame frame_;
  Buffer bytes_;
};

}  // namespace cellar
