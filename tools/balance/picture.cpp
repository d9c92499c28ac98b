#include "tools/balance/picture.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "tools/tables/output.h"

namespace cellar::tools {
namespace {

constexpr double kHotRatio = 2;
constexpr double kChanceDeviations = 4;
constexpr double kBytesInOneEvent = 256;  // bytes come a row at a time, so they vary more than a count does

constexpr size_t kBarCharacters = 12;
constexpr size_t kMargin = 20;
constexpr size_t kLine = 18;
constexpr size_t kLabelWidth = 60;
constexpr size_t kLongestBar = 150;
constexpr size_t kSeriesWidth = 230;
constexpr size_t kPictureWidth = 2 * kMargin + kLabelWidth + 4 * kSeriesWidth;

// Whatever is not zero shows.
size_t bar_length(const Series& series, size_t bucket, size_t longest) {
  if (series.values[bucket] == 0) return 0;
  const double share =
      static_cast<double>(series.values[bucket]) / static_cast<double>(series.values[series.largest()]);
  return std::max<size_t>(1, static_cast<size_t>(std::lround(share * static_cast<double>(longest))));
}

std::string value_text(const Series& series, size_t bucket) {
  return series.in_bytes ? format_bytes(series.values[bucket]) : std::to_string(series.values[bucket]);
}

size_t lines_of(const Chart& chart) {
  size_t lines = 0;
  for (const Series& series : chart.series) lines = std::max(lines, series.values.size());
  return lines;
}

void end_line(std::string& out) {
  out.erase(out.find_last_not_of(' ') + 1);
  out += '\n';
}

std::string svg_text(size_t x, size_t y, std::string_view text, std::string_view attributes = "") {
  std::string out = fmt::format(R"(<text x="{}" y="{}"{}>)", x, y, attributes);
  for (const char c : text) out += c == '<' ? "&lt;" : c == '>' ? "&gt;" : c == '&' ? "&amp;" : std::string(1, c);
  return out + "</text>\n";
}

// `y` is the baseline of the last line drawn.
void draw_svg_chart(const Chart& chart, size_t& y, std::string& out) {
  constexpr std::string_view kBold = R"( font-weight="bold")";
  out += svg_text(kMargin, y += kLine + kLine / 2, chart.title, kBold);
  out += svg_text(kMargin, y += kLine + kLine / 2, "bucket", kBold);
  for (size_t bucket = 0; bucket < lines_of(chart); ++bucket) {
    out += svg_text(kMargin, y + (bucket + 1) * kLine, std::to_string(bucket));
  }
  size_t x = kMargin + kLabelWidth;
  for (const Series& series : chart.series) {
    out += svg_text(x, y, series.name, kBold);
    for (size_t bucket = 0; bucket < series.values.size(); ++bucket) {
      const size_t baseline = y + (bucket + 1) * kLine;
      const size_t length = bar_length(series, bucket, kLongestBar);
      out += fmt::format(R"(<rect x="{}" y="{}" width="{}" height="13" fill="{}"/>)", x, baseline - 11, length,
                         series.is_hot(bucket) ? "#d1492e" : "#4878a8");
      out += svg_text(x + length + 4, baseline, value_text(series, bucket));
    }
    x += kSeriesWidth;
  }
  y += lines_of(chart) * kLine + kLine / 2;
  for (const std::string& finding : chart.findings) out += svg_text(kMargin, y += kLine, finding);
}

}  // namespace

uint64_t Series::total() const { return std::accumulate(values.begin(), values.end(), uint64_t{0}); }

size_t Series::largest() const {
  return static_cast<size_t>(std::max_element(values.begin(), values.end()) - values.begin());
}

double Series::times_even(size_t bucket) const {
  return static_cast<double>(values[bucket] * values.size()) / static_cast<double>(std::max<uint64_t>(total(), 1));
}

bool Series::is_hot(size_t bucket) const {
  if (values.size() < 2) return false;
  const double unit = in_bytes ? kBytesInOneEvent : 1;
  const double value = static_cast<double>(values[bucket]) / unit;
  const double others = static_cast<double>(total() - values[bucket]) / unit / static_cast<double>(values.size() - 1);
  return value > kHotRatio * others && value > others + kChanceDeviations * std::sqrt(others + 1);
}

std::string draw_text(const std::vector<Chart>& charts) {
  std::string out;
  for (const Chart& chart : charts) {
    out += fmt::format("{}{}\n\nbucket", out.empty() ? "" : "\n", chart.title);
    for (const Series& series : chart.series) out += fmt::format(" {:>9} {:{}}", series.name, "", kBarCharacters + 1);
    end_line(out);
    for (size_t bucket = 0; bucket < lines_of(chart); ++bucket) {
      out += fmt::format("{:6}", bucket);
      for (const Series& series : chart.series) {
        const std::string bar =
            std::string(bar_length(series, bucket, kBarCharacters), '#') + (series.is_hot(bucket) ? "!" : "");
        out += fmt::format(" {:>9} {:{}}", value_text(series, bucket), bar, kBarCharacters + 1);
      }
      end_line(out);
    }
    out += '\n';
    for (const std::string& finding : chart.findings) out += finding + '\n';
  }
  return out;
}

std::string draw_svg(const std::vector<Chart>& charts) {
  std::string body;
  size_t y = 0;
  for (const Chart& chart : charts) draw_svg_chart(chart, y, body);
  return fmt::format(
      R"(<svg xmlns="http://www.w3.org/2000/svg" width="{0}" height="{1}" viewBox="0 0 {0} {1}" font-family="sans-serif" font-size="12">)"
      "\n"
      R"(<rect width="100%" height="100%" fill="white"/>)"
      "\n{2}</svg>\n",
      kPictureWidth, y + kMargin, body);
}

}  // namespace cellar::tools
