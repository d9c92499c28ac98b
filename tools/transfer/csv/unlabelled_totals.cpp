#include "tools/transfer/csv/unlabelled_totals.h"

#include <algorithm>

namespace cellar::tools::transfer {
namespace {

// As "North Ergebnis" and "South Ergebnis" do.
bool share_a_word(std::string_view one, std::string_view other) {
  const auto first_word = [](std::string_view text) { return text.substr(0, text.find(' ')); };
  const auto last_word = [](std::string_view text) { return text.substr(text.rfind(' ') + 1); };
  return !one.empty() && (first_word(one) == first_word(other) || last_word(one) == last_word(other));
}

}  // namespace

void UnlabelledTotals::Chain::add(const Record& record, const std::vector<Figure>& figures, bool may_be_sum,
                                  const ColumnSums& all) {
  // A column of equal numbers matches at every other row, and those must not fill the memory.
  constexpr size_t kMostByChance = 1000;
  ++tail;
  if (!may_be_sum || lines.size() > 2 * evidence + kMostByChance) return;
  const ColumnSums::Match match = std::max(all.match(figures, before_part), all.match(figures, left_out));
  if (match == ColumnSums::kNone) return;
  const bool is_evident = match == ColumnSums::kTelling || share_a_word(label, record.values[0]);
  if (!is_evident && !trusts_chance) return;
  if (match == ColumnSums::kTelling) label = record.values[0];
  evidence += is_evident ? 1 : 0;
  tail = 0;
  lines.push_back(record.line);
  left_out.add(figures);
  before_part = all;
  before_part.add(figures);
}

void UnlabelledTotals::add(const Record& record, const std::vector<Figure>& figures, Look look) {
  if (rows_++ == 0) {
    first_line_ = record.line;
    first_figures_ = figures;
    first_.add(figures);
    for (Chain& chain : chains_) {
      if (chain.leaves_out_first) chain.before_part = chain.left_out = first_;
    }
  } else {
    for (Chain& chain : chains_) chain.add(record, figures, look != kRecord, all_);
    if (look == kUnknown && all_.match(figures) == ColumnSums::kTelling) {
      last_lines_ = {record.line};
    } else if (!last_lines_.empty()) {
      last_lines_.push_back(record.line);
      // Among the first three rows a match is too easily chance, unless nothing follows.
      if (look == kRecord || last_lines_.size() > 1 + kLongestTail || rows_ - last_lines_.size() < 3)
        last_lines_.clear();
    }
  }
  all_.add(figures);
}

bool UnlabelledTotals::ends_with_one() const {
  const auto ends = [](const Chain& chain) { return chain.is_believed() && chain.tail == 0; };
  return !last_lines_.empty() || std::any_of(chains_.begin(), chains_.end(), ends);
}

std::set<uint64_t> UnlabelledTotals::lines(bool may_be_first) const {
  const auto is_first_a_total = [&](const ColumnSums& left_out) {
    return may_be_first && all_.match(first_figures_, left_out) == ColumnSums::kTelling;
  };
  const Chain* best = nullptr;
  for (const Chain& chain : chains_) {
    const bool holds = chain.is_believed() && (!chain.leaves_out_first || is_first_a_total(chain.left_out));
    if (holds && (best == nullptr || chain.evidence > best->evidence)) best = &chain;
  }
  std::set<uint64_t> found(last_lines_.begin(), last_lines_.end());
  if (best != nullptr) found.insert(best->lines.begin(), best->lines.end());
  if (best != nullptr ? best->leaves_out_first : is_first_a_total(first_)) found.insert(first_line_);
  return found;
}

}  // namespace cellar::tools::transfer
