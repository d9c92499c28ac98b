#include "tools/console/core/reply_layout.h"

#include <algorithm>

#include "base/text.h"

namespace cellar::tools::console {
namespace {

using Line = std::vector<const Reply*>;

// A list that is too deep for the grid becomes [a, b].
std::string as_text(const Reply& reply) {
  if (reply.type == Reply::Type::kInteger) return std::to_string(reply.integer);
  if (reply.type != Reply::Type::kArray) return reply.text;
  std::string text = "[";
  for (const Reply& element : reply.elements) text.append(text.size() > 1 ? ", " : "").append(as_text(element));
  return text + ']';
}

// `line`, and then the reply's elements, or the reply itself if it is no list.
Line extended(Line line, const Reply& reply) {
  if (reply.type != Reply::Type::kArray) line.push_back(&reply);
  for (const Reply& element : reply.elements) line.push_back(&element);
  return line;
}

std::vector<Line> line_for_each(const Reply& list) {
  std::vector<Line> lines;
  for (const Reply* element : extended({}, list)) lines.push_back(extended({}, *element));
  return lines;
}

std::vector<Line> line_for_each_pair(const Reply& map) {
  std::vector<Line> lines;
  for (size_t i = 0; i + 1 < map.elements.size(); i += 2) lines.push_back({&map.elements[i], &map.elements[i + 1]});
  return lines;
}

// A row of CSCAN is its key alone, or [key, cells].
std::vector<Line> line_for_each_cell(const Reply& rows) {
  std::vector<Line> lines;
  for (const Reply& row : rows.elements) {
    const Line parts = extended({}, row);
    if (parts.size() == 1 || parts.at(1)->elements.empty()) {
      lines.push_back({parts[0]});
      continue;
    }
    for (const Reply& cell : parts[1]->elements) lines.push_back(extended({parts[0]}, cell));
  }
  return lines;
}

// Columns past the headings are numbered, and headings past the longest line are dropped.
void fill_grid(Words headings, const std::vector<Line>& lines, ResultGrid& grid) {
  size_t width = 1;
  for (const Line& line : lines) width = std::max(width, line.size());
  if (headings.empty() && width == 1) headings = {"reply"};
  while (headings.size() < width) headings.push_back(fmt::format("column {}", headings.size() + 1));
  headings.resize(width);
  grid.start(headings);
  Words texts(width);
  for (const Line& line : lines) {
    std::vector<ResultGrid::Field> fields(width);
    for (size_t i = 0; i < line.size(); ++i) {
      if (line[i]->type != Reply::Type::kNull) fields[i] = texts[i] = as_text(*line[i]);
    }
    grid.add(fields);
  }
}

bool is_any_of(std::string_view name, std::initializer_list<std::string_view> names) {
  return std::any_of(names.begin(), names.end(), [&](std::string_view each) { return same_word(name, each); });
}

}  // namespace

std::string lay_out_reply(std::string_view name, const Words& command, const Reply& reply, ResultGrid& grid) {
  const bool is_page = is_any_of(name, {"cscan", "scan", "sscan", "hscan", "zscan"}) && reply.elements.size() == 2;
  const Reply& body = is_page ? reply.elements[1] : reply;
  const auto says = [&](std::string_view keyword) {
    return std::any_of(command.begin(), command.end(),
                       [&](const std::string& word) { return same_word(word, keyword); });
  };
  if (name == "cscan") {
    fill_grid({"key", "column", "timestamp", "value", "deadline"}, line_for_each_cell(body), grid);
  } else if (name == "cget") {
    fill_grid({"column", "timestamp", "value", "deadline"}, line_for_each(body), grid);
  } else if (name == "ctable|columns") {
    fill_grid({"column", "rows", "type"}, line_for_each(body), grid);
  } else if (name == "ctable|hotrows") {
    fill_grid({"row", "reads", "writes"}, line_for_each(body), grid);
  } else if (name == "xrange" || name == "xrevrange") {
    fill_grid({"id", "fields"}, line_for_each(body), grid);
  } else if (name == "lrange" || name == "sscan" || name == "smembers") {
    fill_grid({"element"}, line_for_each(body), grid);
  } else if (name == "zscan" || (name.starts_with('z') && says("WITHSCORES"))) {
    fill_grid({"member", "score"}, line_for_each_pair(body), grid);
  } else if (is_any_of(name, {"hgetall", "config|get", "ctable|info", "memory|stats"}) ||
             (name == "hscan" && !says("NOVALUES"))) {
    fill_grid({"name", "value"}, line_for_each_pair(body), grid);
  } else {
    fill_grid({}, line_for_each(body), grid);
  }
  return is_page && reply.elements[0].text != "0" ? reply.elements[0].text : std::string();
}

}  // namespace cellar::tools::console
