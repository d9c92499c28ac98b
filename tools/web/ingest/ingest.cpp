#include <algorithm>
#include <filesystem>

#include "base/text.h"
#include "tools/cli/progress.h"
#include "tools/tables/output.h"
#include "tools/web/ingest/segments.h"
#include "tools/web/tools.h"
#include "tools/web/webtable.h"

namespace cellar::tools {
namespace {

namespace fs = std::filesystem;
using web::Page;
using web::Response;
using web::Url;

struct IngestFlags {
  std::string table;
  std::vector<std::string> files;
  std::string base;
  uint64_t most_bytes = web::kUsualPageLimit;
};

Response made_response(int status, std::string_view header, std::string_view body) {
  Response response{.status = status, .body = std::string(body)};
  response.headers.add_line(header);
  return response;
}

// Nothing for a record that holds no fetch of a web address: a request, a revisit, metadata, a DNS answer.
Result<std::optional<Page>> page_in(const web::WarcRecord& record, size_t most_bytes) {
  const std::string_view type = record.headers.get("WARC-Type");
  if (type != "response" && type != "resource") return std::nullopt;
  std::string_view uri = record.headers.get("WARC-Target-URI");
  if (uri.starts_with('<') && uri.ends_with('>')) uri = uri.substr(1, uri.size() - 2);
  if (uri.empty()) return error("it has no WARC-Target-URI");
  if (!same_word(uri.substr(0, 4), "http")) return std::nullopt;

  Url url = CELLAR_TRY(Url::parse(uri));
  const int64_t time = CELLAR_TRY(web::parse_warc_date(record.headers.get("WARC-Date")));
  Result<Response> response =
      type == "response"
          ? Response::parse(record.block, most_bytes)
          : made_response(200, fmt::format("Content-Type: {}", record.headers.get("Content-Type")), record.block);
  if (response && response->is_page() && (record.oversized || response->body.size() > most_bytes)) {
    response = web::page_too_large(most_bytes);
  }
  if (!response) return error("{}: {}", url.text, response.status().message());
  // It answers a request that the table did not make, so it does not vouch for what the table holds.
  if (response->status == 304) return std::nullopt;
  response->is_partial |= record.truncated;
  return Page::from(std::move(url), time, std::move(response));
}

Result<Response> read_file(const fs::path& path, size_t most_bytes) {
  web::ArchiveInput input = CELLAR_TRY(web::ArchiveInput::open(path));
  const std::string_view body = input.peek(most_bytes + 1);
  CELLAR_TRY(input.failure());
  CELLAR_TRY(input.damage());
  if (body.size() > most_bytes) return web::page_too_large(most_bytes);
  const bool is_xhtml = same_word(path.extension().string(), ".xhtml");
  return made_response(200, fmt::format("Content-Type: {}", is_xhtml ? web::kXhtmlType : "text/html"), body);
}

Result<std::vector<fs::path>> html_files(const fs::path& folder) {
  std::vector<fs::path> files;
  std::error_code failure;
  for (fs::recursive_directory_iterator entry(folder, failure), end; !failure && entry != end;
       entry.increment(failure)) {
    const std::string extension = lower_case(entry->path().extension().string());
    if (entry->path().filename().string().starts_with("._")) continue;  // macOS's notes on the file of that name
    std::error_code dangling;
    if ((extension == ".html" || extension == ".htm" || extension == ".xhtml") && entry->is_regular_file(dangling)) {
      files.push_back(entry->path());
    }
  }
  if (failure) return error("{}", failure.message());
  if (files.empty()) return error("it has no .html, .htm or .xhtml files");
  std::sort(files.begin(), files.end());
  return files;
}

// Its functions fail only when the server does. A bad file or record is reported and counted.
class Ingester {
 public:
  Ingester(web::Webtable table, size_t most_bytes) : table_(std::move(table)), most_bytes_(most_bytes) {}

  Status add_archive(const std::string& path) {
    auto reader = web::WarcReader::open(path, most_block_bytes_);
    if (!reader) return give_up(path, reader.status());
    for (;;) {
      const auto record = reader->next();
      if (record && !*record) break;
      place_ = fmt::format("{}, record at byte {}", path, reader->position());
      if (!record) {
        skip(place_, record.status().message());
      } else if (segments_.is_stray(**record)) {
        skip(place_, "it continues a record whose earlier segments have not been read; give the files in order");
      } else {
        CELLAR_TRY(segments_.add(**record, [this](const web::WarcRecord& whole) { return add_record(whole); }));
      }
    }
    return reader->status() ? Status() : give_up(path, reader->status());
  }

  Status add_folder(const std::string& folder, const Url& base) {
    const auto files = html_files(folder);
    if (!files) return give_up(folder, files.status());
    const std::string prefix = base.text.ends_with('/') ? base.text : base.text + '/';
    std::vector<Url> indexes;
    for (const fs::path& file : *files) {
      const auto url = Url::parse(prefix + web::percent_encoded(file.lexically_relative(folder).string(), "%?#\\"));
      auto response = url ? read_file(file, most_bytes_) : url.status();
      if (!response) {
        skip(file.string(), response.status().message());
        continue;
      }
      CELLAR_TRY(store(Page::from(*url, TimeSource::system().wall(), std::move(response))));
      if (file.stem() == "index") indexes.push_back(*url);
    }
    // A web server would answer a link to a folder with its index page, which should get the credit for that link.
    for (const Url& index : indexes) {
      const auto parent = index.resolve(".");
      if (!parent || !CELLAR_TRY(table_.is_wanted(*parent))) continue;
      CELLAR_TRY(
          store(Page::from(*parent, TimeSource::system().wall(), made_response(301, "Location: " + index.text, ""))));
    }
    return {};
  }

  Status finish_archives() {
    return segments_.flush([this](const web::WarcRecord& start) { return add_record(start); });
  }

  Status conclude() {
    progress_.reset();
    fmt::print(stderr, "{}, {}, {} skipped\n", counted(pages_, "page"), counted(others_, "other response"), skipped_);
    if (partial_ > 0) {
      fmt::print(stderr, "Cut short in the archive, and used only where there is no whole page: {}\n",
                 counted(partial_, "capture"));
    }
    if (unread_ > 0) return error("{} of the files could not be read", unread_);
    return skipped_ == 0 ? Status() : error("what is listed above was skipped");
  }

 private:
  Status add_record(const web::WarcRecord& record) {
    const Result<std::optional<Page>> page = page_in(record, most_bytes_);
    if (!page) skip(place_, page.status().message());
    return page && *page ? store(**page) : Status();
  }

  Status store(const Page& page) {
    partial_ += page.is_partial ? 1 : 0;
    // A server's error is what the archive has, so nothing of it is lost.
    if (page.failure.empty() || (page.status != 200 && page.status != 203)) {
      ++(page.kind == Page::Kind::kHtml ? pages_ : others_);
    } else {
      skip(page.url.text, page.failure);
    }
    progress_->update(pages_ + others_);
    return table_.store(page);
  }

  void skip(std::string_view subject, std::string_view why) {
    ++skipped_;
    web::warn(subject, why);
  }

  Status give_up(const std::string& path, const Status& why) {
    ++unread_;
    web::warn(path, why.message());
    return {};
  }

  web::Webtable table_;
  size_t most_bytes_;
  // A block has room for the page's headers and chunk sizes too.
  size_t most_block_bytes_ = most_bytes_ + most_bytes_ / 8 + limits::kMiB;
  web::SegmentJoiner segments_{most_block_bytes_};
  std::string place_;  // of the record that was read last
  std::optional<Progress> progress_{std::in_place, "pages", 0};
  uint64_t pages_ = 0;
  uint64_t others_ = 0;
  uint64_t partial_ = 0;
  uint64_t skipped_ = 0;
  uint64_t unread_ = 0;
};

Status ingest(const IngestFlags& flags, const Endpoint& server) {
  std::optional<Url> base;
  if (!flags.base.empty()) base = CELLAR_TRY(Url::parse(flags.base));
  if (base && base->text.find('?') != std::string::npos) return error("--base takes a folder's URL, with no query");
  for (const std::string& file : flags.files) {
    std::error_code failure;
    const bool is_folder = file != "-" && fs::is_directory(file, failure);
    if (failure) return error("cannot read {}: {}", printable(file), failure.message());
    if (is_folder && !base) return error("{} is a folder; say where it is served with --base URL", printable(file));
    if (!is_folder && base) return error("--base is for folders of HTML, and {} is not a folder", printable(file));
  }

  Client client = CELLAR_TRY(Client::connect(server));
  web::Commands commands(client);
  Ingester ingester(CELLAR_TRY(web::Webtable::open(commands, flags.table)), flags.most_bytes);
  for (const std::string& file : flags.files) {
    CELLAR_TRY(base ? ingester.add_folder(file, *base) : ingester.add_archive(file));
  }
  CELLAR_TRY(ingester.finish_archives());
  CELLAR_TRY(commands.settle());
  return ingester.conclude();
}

}  // namespace

Tool ingest_tool() {
  const auto flags = std::make_shared<IngestFlags>();
  return {
      .name = "ingest",
      .summary = "Fill a table of web pages from WARC files or a folder of HTML",
      .options = {{"TABLE", "", &flags->table, "The table, which is created if it is missing", true},
                  {"FILE", "", &flags->files, "WARC files, plain or gzipped (- is standard input), or folders", true},
                  {"--base", "URL", &flags->base, "The address at which the folders are served"},
                  web::max_size_option(flags->most_bytes)},
      .notes = "A bad record is reported and skipped, and the exit status is then 1.\n",
      .example = "cellar ingest web /usr/share/doc/sqlite3 --base https://www.sqlite.org/",
      .run = [flags](const Endpoint& server) { return ingest(*flags, server); },
  };
}

}  // namespace cellar::tools
