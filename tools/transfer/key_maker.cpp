#include "tools/transfer/key_maker.h"

#include <algorithm>

#include "base/number.h"

namespace cellar::tools::transfer {

Result<KeyMaker> KeyMaker::parse(std::string_view text) {
  KeyMaker maker;
  std::vector<std::string>& fields = maker.fields_;
  maker.template_ = CELLAR_TRY(KeyTemplate::parse(text, [&](std::string_view name) -> Result<size_t> {
    if (name == "#") return size_t{0};
    const size_t position = std::find(fields.begin(), fields.end(), name) - fields.begin();
    if (position == fields.size()) fields.emplace_back(name);
    return position + 1;
  }));
  return maker;
}

Result<std::string> KeyMaker::make(uint64_t number, FunctionRef<Result<std::string_view>(size_t)> value_of) {
  const IntegerText number_text(static_cast<int64_t>(number));
  values_.assign(1, number_text);
  for (size_t field = 0; field < fields_.size(); ++field) values_.push_back(CELLAR_TRY(value_of(field)));
  Result<std::string> key = template_.format(values_);
  if (key && key->empty()) return error("its key would be empty");
  return key;
}

}  // namespace cellar::tools::transfer
