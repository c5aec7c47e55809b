#include "accel/compiler/disk_cache.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>
#include <xxhash.h>

#include <algorithm>
#include <cstdio>
#include <memory>
#include <random>
#include <tuple>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "accel/compiler/files.h"
#include "accel/support/write_all.h"

namespace accel::compiler {
namespace {

// An entry is <hash of key>.entry, and holds a checksum and then the value. It
// is written under another name and renamed, so no reader sees a part of one.
// The checksum covers what a crash of the machine, or anything else, may do.
constexpr std::string_view kSuffix = ".entry";
constexpr size_t kHashSize = 32;

std::string Hash(std::string_view bytes, uint64_t seed = 0) {
  const XXH128_hash_t hash =
      XXH3_128bits_withSeed(bytes.data(), bytes.size(), seed);
  return absl::StrFormat("%016x%016x", hash.high64, hash.low64);
}

std::string Checksum(std::string_view name, std::string_view value) {
  return Hash(value, XXH3_64bits(name.data(), name.size()));
}

bool IsPrivate(int file, mode_t type) {
  struct stat info;
  return fstat(file, &info) == 0 && (info.st_mode & S_IFMT) == type &&
         info.st_uid == geteuid() && (info.st_mode & (S_IWGRP | S_IWOTH)) == 0;
}

// Like mkdir -p, but for this user alone.
void CreateDirectories(const std::string& path) {
  for (size_t end = 0; end != path.npos;) {
    end = path.find('/', end + 1);
    mkdir(path.substr(0, end).c_str(), 0700);
  }
}

core::UniqueFd OpenIfPrivate(const std::string& path) {
  if (access(path.c_str(), F_OK) != 0) CreateDirectories(path);
  core::UniqueFd directory(
      open(path.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  return IsPrivate(directory.get(), S_IFDIR) ? std::move(directory)
                                             : core::UniqueFd(-1);
}

}  // namespace

DiskCache::DiskCache(const std::string& directory, uint64_t max_bytes)
    : max_bytes_(max_bytes),
      directory_(max_bytes == 0 ? core::UniqueFd(-1)
                                : OpenIfPrivate(directory)) {}

std::optional<std::string> DiskCache::Find(std::string_view key) const {
  if (directory_.get() < 0) return std::nullopt;
  const std::string name = absl::StrCat(Hash(key), kSuffix);
  const core::UniqueFd file(
      openat(directory_.get(), name.c_str(),
             O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC));
  if (!IsPrivate(file.get(), S_IFREG)) return std::nullopt;
  const absl::StatusOr<std::string> entry = ReadAll(file.get(), name);
  if (!entry.ok() || entry->size() < kHashSize) return std::nullopt;
  std::string value = entry->substr(kHashSize);
  if (!entry->starts_with(Checksum(name, value))) return std::nullopt;
  futimens(file.get(), nullptr);  // Evict() goes by this time.
  return value;
}

void DiskCache::Store(std::string_view key, std::string_view value) const {
  if (directory_.get() < 0 || kHashSize + value.size() > max_bytes_) return;
  const std::string name = absl::StrCat(Hash(key), kSuffix);
  // If a killed writer leaves this behind, it is evicted like an entry.
  const std::string draft =
      absl::StrCat("draft-", std::random_device()(), "-", name);
  const int file = openat(directory_.get(), draft.c_str(),
                          O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
  if (file < 0) return;
  const bool written =
      WriteAll(file, absl::StrCat(Checksum(name, value), value), draft).ok();
  if (close(file) != 0 || !written ||
      renameat(directory_.get(), draft.c_str(), directory_.get(),
               name.c_str()) != 0) {
    unlinkat(directory_.get(), draft.c_str(), 0);
  }
  Evict();
}

// Removes the entries that have gone unused for longest.
void DiskCache::Evict() const {
  core::UniqueFd copy(
      openat(directory_.get(), ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  const std::unique_ptr<DIR, int (*)(DIR*)> listing(fdopendir(copy.get()),
                                                    closedir);
  if (listing == nullptr) return;
  copy.release();  // The listing closes it.
  std::vector<std::tuple<time_t, int64_t, uint64_t, std::string>> files;
  uint64_t total = 0;
  while (const dirent* entry = readdir(listing.get())) {
    struct stat info;
    if (std::string_view(entry->d_name).ends_with(kSuffix) &&
        fstatat(directory_.get(), entry->d_name, &info, AT_SYMLINK_NOFOLLOW) ==
            0) {
      files.emplace_back(info.st_mtim.tv_sec, info.st_mtim.tv_nsec,
                         info.st_size, entry->d_name);
      total += info.st_size;
    }
  }
  std::ranges::sort(files);
  for (const auto& [seconds, nanoseconds, size, name] : files) {
    if (total <= max_bytes_) break;
    unlinkat(directory_.get(), name.c_str(), 0);
    total -= size;
  }
}

}  // namespace accel::compiler
