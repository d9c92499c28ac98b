#include "server/config/resources.h"

#include <sched.h>
#include <sys/resource.h>
#include <uv.h>

#include <algorithm>
#include <charconv>
#include <filesystem>
#include <fstream>
#include <vector>

#include "base/limits.h"
#include "base/number.h"
#include "base/text.h"

// libuv's own call for this reads only the top of a version 1 hierarchy, and no group's parents.
namespace cellar {
namespace {

std::vector<std::string> lines_of(const std::string& path) {
  std::vector<std::string> lines;
  std::ifstream file(path);
  for (std::string line; std::getline(file, line);) lines.push_back(line);
  return lines;
}

// One of the words in a group's file. A file that is missing, or says "max" or -1, sets no limit.
std::optional<size_t> limit_in(const std::string& path, size_t place = 0) {
  std::ifstream file(path);
  std::string word;
  for (size_t i = 0; i <= place; ++i) file >> word;
  const int64_t number = file ? parse_integer(word).value_or(0) : 0;
  return number > 0 ? std::optional(static_cast<size_t>(number)) : std::nullopt;
}

void tighten(std::optional<size_t>& limit, std::optional<size_t> other) {
  if (other && (!limit || *other < *limit)) limit = other;
}

std::optional<size_t> cores_of_quota(std::optional<size_t> quota, std::optional<size_t> period) {
  return quota && period ? std::optional((*quota + *period - 1) / *period) : std::nullopt;
}

// mountinfo writes spaces and backslashes in a path as a backslash and three octal digits.
std::string unescape_mount_path(std::string_view text) {
  std::string path;
  for (size_t i = 0; i < text.size(); ++i) {
    auto byte = static_cast<unsigned char>(text[i]);
    if (byte == '\\' && i + 3 < text.size()) {
      std::from_chars(&text[i + 1], &text[i + 1] + 3, byte, 8);
      i += 3;
    }
    path += static_cast<char>(byte);
  }
  return path;
}

bool lists(std::string_view list, std::string_view name) {
  const std::vector<std::string_view> names = split(list, ",");
  return std::find(names.begin(), names.end(), name) != names.end();
}

// The folders of the process's group and of those above it, as far up as they are mounted. `controller` names a
// version 1 hierarchy, and is empty for version 2.
std::vector<std::string> group_folders(const std::string& root, std::string_view controller) {
  std::filesystem::path group;
  for (const std::string& line : lines_of(root + "/proc/self/cgroup")) {
    const std::vector<std::string_view> fields = split(line, ":");  // a number, controllers, and a path
    if (fields.size() >= 3 && lists(fields[1], controller)) group = fields[2].data();
  }
  std::vector<std::string> folders;
  for (const std::string& line : lines_of(root + "/proc/self/mountinfo")) {
    // The fourth field is the group that is mounted, and the fifth is where. The type and the options come last.
    const std::vector<std::string_view> fields = split(line, " ");
    if (fields.size() < 10) continue;
    const std::string_view type = fields[fields.size() - 3];
    if (controller.empty() ? type != "cgroup2" : type != "cgroup" || !lists(fields.back(), controller)) continue;
    const std::filesystem::path below = group.lexically_relative(unescape_mount_path(fields[3]));
    if (below.empty() || *below.begin() == "..") continue;
    folders.push_back(root + unescape_mount_path(fields[4]));
    for (const std::filesystem::path& name : below) folders.push_back(folders.back() + "/" + name.string());
  }
  return folders;
}

// What is left of `bytes` once `reserve` is set aside, but at least half.
size_t less_reserve(size_t bytes, size_t reserve) { return bytes - std::min(reserve, bytes / 2); }

}  // namespace

CgroupLimits CgroupLimits::read(const std::string& root) {
  CgroupLimits found;
  for (const std::string& folder : group_folders(root, "")) {
    tighten(found.memory, limit_in(folder + "/memory.max"));
    // Past this one the kernel slows the process to a crawl.
    tighten(found.memory, limit_in(folder + "/memory.high"));
    tighten(found.cores, cores_of_quota(limit_in(folder + "/cpu.max"), limit_in(folder + "/cpu.max", 1)));
  }
  for (const std::string& folder : group_folders(root, "memory")) {
    tighten(found.memory, limit_in(folder + "/memory.limit_in_bytes"));
    // This also covers the groups above that a container cannot see.
    constexpr std::string_view kInherited = "hierarchical_memory_limit ";
    for (const std::string& line : lines_of(folder + "/memory.stat")) {
      if (line.starts_with(kInherited)) tighten(found.memory, parse_integer(line.substr(kInherited.size())));
    }
  }
  for (const std::string& folder : group_folders(root, "cpu")) {
    tighten(found.cores,
            cores_of_quota(limit_in(folder + "/cpu.cfs_quota_us"), limit_in(folder + "/cpu.cfs_period_us")));
  }
  return found;
}

size_t usable_memory() {
  static const size_t bytes = [] {
    // Threads' stacks and shared libraries count toward the two limits below, though they are hardly touched.
    constexpr size_t kUntouched = 256 * limits::kMiB;
    std::optional<size_t> least = CgroupLimits::read().memory;
    tighten(least, uv_get_total_memory());
    for (const auto resource : {RLIMIT_AS, RLIMIT_DATA}) {
      if (rlimit limit = {}; getrlimit(resource, &limit) == 0) tighten(least, less_reserve(limit.rlim_cur, kUntouched));
    }
    return least.value_or(0);
  }();
  return bytes;
}

size_t usable_cores() {
  static const size_t cores = [] {
    cpu_set_t allowed = {};
    sched_getaffinity(0, sizeof allowed, &allowed);
    const auto count = static_cast<size_t>(std::max(CPU_COUNT(&allowed), 1));
    return std::min(count, CgroupLimits::read().cores.value_or(count));
  }();
  return cores;
}

size_t memory_for_data(size_t usable) { return less_reserve(usable, 64 * limits::kMiB) / 4 * 3; }

}  // namespace cellar
