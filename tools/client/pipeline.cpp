#include "tools/client/pipeline.h"

namespace cellar::tools {
namespace {

constexpr size_t kMostInFlight = 4096;

}  // namespace

Status Pipeline::send(std::span<const std::string_view> words, Tag tag) {
  CELLAR_TRY(client_.send(words));
  due_.push_back(tag);
  // Half stay in flight, so that the server has work while the next are made.
  return due_.size() < kMostInFlight ? Status() : receive_until(kMostInFlight / 2);
}

Status Pipeline::receive_until(size_t left) {
  while (due_.size() > left) {
    Reply reply = CELLAR_TRY(client_.receive());
    const Tag tag = due_.front();
    due_.pop_front();
    CELLAR_TRY(handler_(tag, reply));
  }
  return {};
}

}  // namespace cellar::tools
