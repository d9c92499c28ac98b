#include "base/text.h"
#include "tools/tables/output.h"
#include "tools/transfer/csv/csv_records.h"
#include "tools/transfer/csv/field_splitter.h"
#include "tools/transfer/records/json_records.h"
#include "tools/transfer/values/number_column.h"
#include "tools/transfer/values/time_reader.h"

namespace {

using namespace cellar;
using namespace cellar::tools::transfer;

void read_records(RecordSource& source) {
  CELLAR_ASSERT(source.rewind());
  Record record;
  for (Result<bool> more = source.next(record); more && *more; more = source.next(record)) {
    CELLAR_ASSERT(!record.fault || record.values.size() == source.names().size());
  }
}

// The bits of `choices` stand for flags.
void read_file(std::string_view text, unsigned choices) {
  Result<File> file = File::temporary();
  CELLAR_ASSERT(file && file->append(text));
  Result<LineReader> lines = LineReader::open(std::move(*file), "");
  if (!lines) return;
  CsvOptions options{
      .header_line = choices & 1 ? 2U : 0U, .comments = static_cast<Treatment>(choices % 3), .any_bytes = true};
  if (choices & 2) options.header = {"a", "b"};
  if (choices & 4) options.wanted = {"a"};
  if (const auto source = read_csv(*lines, options)) read_records(**source);
  read_records(*read_json_array(*lines, 0));
  read_records(*read_json_lines(*lines, 0));
}

// Whatever a column is judged to be, each of its values can then be written, and is a number if it is changed.
void read_numbers(std::string_view text, unsigned choices) {
  static NumberReader reader;
  NumberColumn column("n", (choices & 1) != 0);
  for (const std::string_view value : split(text, "\n")) column.add(reader.read(value), value, 1);
  NumberContext context{.proven = {(choices & 2) != 0, (choices & 4) != 0}, .separator = choices & 8 ? ',' : ';'};
  if (choices & 16) context.locale = choices & 32 ? kPoint : kComma;
  const std::optional<DecimalMark> mark = [&] {
    const Result<NumberColumn::Verdict> verdict = column.judge(context);
    return verdict ? verdict->mark : std::nullopt;
  }();
  if (!mark) return;
  std::string room;
  for (const std::string_view value : split(text, "\n")) {
    const std::string plain(reader.plain(value, *mark, room).value_or("unreadable"));
    CELLAR_ASSERT(plain == value || plain.empty() || reader.read(plain).kind == Spelling::Kind::kPlain);
  }
}

void read_times(std::string_view text, unsigned choices) {
  const std::vector<std::string_view> lines = split(text, "\n");
  Result<TimeReader> reader =
      TimeReader::make(choices & 1 ? "excel" : "", choices & 2 ? lines[0] : "", {}, 1'750'000'000'000'000);
  for (size_t pass = 0; pass < 2 && reader; ++pass) {
    for (const std::string_view line : lines) {
      const Result<int64_t> time = reader->read(line);
      CELLAR_ASSERT(!time || *time >= 0);
    }
    const Result<bool> guessed = reader->settle();
    if (!guessed) return;
    CELLAR_ASSERT(pass == 0 || !*guessed);
  }
}

// What export writes, import reads back.
void round_trip(std::string_view value) {
  std::string line = "k,";
  tools::append_csv_field(value, line);
  FieldSplitter splitter({});
  CELLAR_ASSERT(splitter.start(line) == FieldSplitter::Outcome::kComplete && splitter.fields().size() == 2);
  CELLAR_ASSERT(tools::without_formula_guards(splitter.fields()[1]) == value);
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  if (size == 0) return 0;
  const std::string_view text(reinterpret_cast<const char*>(data) + 1, size - 1);
  const unsigned choices = data[0] / 4;
  switch (data[0] % 4) {
    case 0: read_file(text, choices); break;
    case 1: read_numbers(text, choices); break;
    case 2: read_times(text, choices); break;
    default: round_trip(text);
  }
  return 0;
}
