#pragma once

#include "server/config/config.h"

// The settings of Redis and Valkey that have no counterpart here, and their other names for those that have one.
namespace cellar {

// Those with the trait kShownOnly. docs/configuration.md lists them.
std::span<const Setting> shown_only_settings();

struct SettingAlias {
  std::string_view alias;
  std::string_view name;
};
std::span<const SettingAlias> setting_aliases();

}  // namespace cellar
