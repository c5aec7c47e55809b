#include "accel/runtime/address/names.h"

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "absl/base/thread_annotations.h"
#include "absl/container/btree_map.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "accel/runtime/address/generation.h"
#include "accel/runtime/address/interval.h"
#include "accel/support/mutex.h"

namespace accel::core {
namespace {

struct NameTable {
  struct Entry {
    uintptr_t begin;
    GenerationSnapshot generation;
    std::string name;
  };

  Mutex mutex;
  // Disjoint, and keyed by their end addresses.
  absl::btree_map<uintptr_t, Entry> entries ABSL_GUARDED_BY(mutex);
  // Freeing does not touch the table: stale entries are erased when it has
  // doubled.
  size_t cleanup_threshold ABSL_GUARDED_BY(mutex) = 0;
};

NameTable& GetNameTable() {
  static auto* const table = new NameTable;
  return *table;
}

}  // namespace

void SetName(Interval bytes, GenerationSnapshot generation,
             std::string_view name) {
  if (bytes.size() == 0) return;
  NameTable& table = GetNameTable();
  const MutexLock lock(table.mutex);
  // Another thread has freed it, and the addresses may have a new owner.
  if (generation.IsFreed()) return;
  if (table.entries.size() >= table.cleanup_threshold) {
    absl::erase_if(table.entries, [](const auto& entry) {
      return entry.second.generation.IsFreed();
    });
    table.cleanup_threshold = 2 * table.entries.size() + 1;
  }
  auto next = table.entries.upper_bound(bytes.begin);
  while (next != table.entries.end() && next->second.begin < bytes.end) {
    next = table.entries.erase(next);
  }
  if (name.empty()) return;
  table.entries.insert(
      next, {bytes.end, {bytes.begin, generation, std::string(name)}});
}

std::string FindName(const void* pointer) {
  NameTable& table = GetNameTable();
  const MutexLock lock(table.mutex);
  const auto found = table.entries.upper_bound(ToAddress(pointer));
  if (found == table.entries.end()) return "";
  const auto& [begin, generation, name] = found->second;
  return begin <= ToAddress(pointer) && !generation.IsFreed() ? name : "";
}

std::string FormatNameSuffix(std::string_view name) {
  if (name.empty()) return "";
  return absl::StrCat(" \"", absl::Utf8SafeCHexEscape(name), "\"");
}

std::string ObjectName::Describe(std::string_view article,
                                 std::string_view noun) const {
  const std::string suffix = FormatNameSuffix(Get());
  return suffix.empty() ? absl::StrCat(article, " ", noun)
                        : absl::StrCat(noun, suffix);
}

}  // namespace accel::core
