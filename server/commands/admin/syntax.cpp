#include "server/commands/admin/syntax.h"

#include <algorithm>
#include <string>
#include <vector>

#include "base/text.h"

namespace cellar {
namespace {

struct Argument {
  std::string name;
  std::string_view type;
  std::string_view token;
  bool optional = false;
  bool multiple = false;
  bool repeats_token = false;
  std::vector<Argument> parts;
};

class SyntaxReader {
 public:
  explicit SyntaxReader(std::string_view text) : rest_(text) {}

  // Reads up to a closing bracket, a bar or the end.
  std::vector<Argument> sequence() {
    std::vector<Argument> items;
    while (!at_end_of_sequence()) {
      Argument next = item();
      // A keyword and the argument after it are one argument with a token.
      const bool follows_keyword = !items.empty() && items.back().type == "pure-token" && !items.back().optional;
      if (follows_keyword && next.token.empty() && !next.optional) {
        next.token = items.back().token;
        items.pop_back();
      }
      items.push_back(std::move(next));
    }
    return items;
  }

 private:
  bool take(std::string_view mark) {
    rest_.remove_prefix(std::min(rest_.find_first_not_of(' '), rest_.size()));
    if (!rest_.starts_with(mark)) return false;
    rest_.remove_prefix(mark.size());
    return true;
  }

  bool at_end_of_sequence() { return take("") && (rest_.empty() || rest_.find_first_of("])|") == 0); }

  static Argument combine(std::string_view type, std::vector<Argument> parts) {
    if (parts.size() == 1) return std::move(parts[0]);
    Argument whole{parts.empty() ? "none" : parts[0].name + "-" + std::string(type), type};
    whole.parts = std::move(parts);
    return whole;
  }

  Argument item() {
    Argument read;
    if (const bool optional = take("["); optional || take("(")) {
      std::vector<Argument> choices;
      do {
        choices.push_back(combine("block", sequence()));
      } while (take("|"));
      take(optional ? "]" : ")");
      read = combine("oneof", std::move(choices));
      read.optional |= optional;
    } else {
      const std::string_view word = rest_.substr(0, rest_.find_first_of(" []()|.", 1));
      rest_.remove_prefix(word.size());
      read = {lower_case(word), word == "key" || word == "table" ? "key" : "string"};
      if (word == upper_case(word)) read = {read.name, "pure-token", word};
    }
    if (take("...")) {
      read.multiple = true;
      read.repeats_token = !read.token.empty();
    }
    return read;
  }

  std::string_view rest_;
};

void write_arguments(const std::vector<Argument>& arguments, Reply& reply) {
  reply.array(arguments.size());
  for (const Argument& argument : arguments) {
    const size_t opened = reply.open();
    size_t fields = 0;
    const auto field = [&](std::string_view name) -> Reply& {
      ++fields;
      reply.bulk(name);
      return reply;
    };
    field("name").bulk(argument.name);
    field("type").bulk(argument.type);
    if (argument.type == "key") field("key_spec_index").integer(0);
    if (!argument.token.empty()) field("token").bulk(argument.token);
    if (argument.optional || argument.multiple) {
      field("flags").set((argument.optional ? 1U : 0U) + (argument.multiple ? 1U : 0U) +
                         (argument.repeats_token ? 1U : 0U));
      if (argument.optional) reply.simple("optional");
      if (argument.multiple) reply.simple("multiple");
      if (argument.repeats_token) reply.simple("multiple_token");
    }
    if (!argument.parts.empty()) write_arguments(argument.parts, field("arguments"));
    reply.close_map(opened, fields);
  }
}

}  // namespace

void write_argument_docs(std::string_view syntax, Reply& reply) {
  write_arguments(SyntaxReader(syntax).sequence(), reply);
}

}  // namespace cellar
