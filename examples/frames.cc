// Passes frames from a producer process to a consumer under a keyed mutex. The
// consumer checks each one, then kills the producer in the middle of a frame
// and detects that through the mutex.

#include <fcntl.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <chrono>
#include <csignal>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <iostream>
#include <span>
#include <string>
#include <system_error>
#include <vector>

#include "accel/accel.hpp"

namespace {

constexpr size_t kPixelCount = size_t{640} * 360;
constexpr size_t kFrameBytes = kPixelCount * sizeof(uint32_t);
constexpr uint32_t kFrameCount = 60;
// The keys with which each process acquires the mutex.
constexpr uint64_t kProducerKey = 0;
constexpr uint64_t kConsumerKey = 1;
constexpr std::chrono::seconds kTimeout(30);

void CheckSyscall(bool succeeded, const char* call) {
  if (!succeeded) throw std::system_error(errno, std::generic_category(), call);
}

std::span<uint32_t> MapFrame(int fd) {
  void* pixels =
      mmap(nullptr, kFrameBytes, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
  CheckSyscall(pixels != MAP_FAILED, "mmap");
  return {static_cast<uint32_t*>(pixels), kPixelCount};
}

uint32_t GetFrameColor(uint32_t frame) { return 0xFF000000 + frame * 0x010203; }

void Produce(int frame_fd, int mutex_fd, int stalled_fd) {
  const std::span<uint32_t> frame = MapFrame(frame_fd);
  const accel::Semaphore mutex = accel::OpenSemaphore(mutex_fd);
  const accel::Device device = accel::OpenDevice();
  const accel::Stream stream = device.CreateStream();
  const accel::Buffer canvas = device.Allocate(kFrameBytes);

  for (uint32_t i = 0; i < kFrameCount; ++i) {
    stream.Memset({.dst = canvas.data(),
                   .element_size = sizeof(uint32_t),
                   .width = kPixelCount,
                   .value = GetFrameColor(i)});
    stream.Wait({.semaphore = mutex, .key = kProducerKey, .timeout = kTimeout});
    stream.Copy(frame.data(), canvas.data(), kFrameBytes);
    stream.Signal(mutex, kConsumerKey);
  }

  // Start one more frame, signal the consumer, and never finish it.
  mutex.Wait(kProducerKey, kTimeout);
  accel::OpenSemaphore(stalled_fd).Signal(1);
  sleep(kTimeout.count());
}

// Runs this program again, with these descriptors as its arguments.
pid_t SpawnProducer(const std::array<int, 3>& fds) {
  std::vector<std::string> arguments = {"frames"};
  for (const int fd : fds) {
    CheckSyscall(fcntl(fd, F_SETFD, 0) == 0, "fcntl");  // Keep it across exec.
    arguments.push_back(std::to_string(fd));
  }
  std::array<char*, 5> argv = {};
  std::ranges::transform(arguments, argv.begin(),
                         [](std::string& text) { return text.data(); });
  pid_t producer = 0;
  errno = posix_spawn(&producer, "/proc/self/exe", nullptr, nullptr,
                      argv.data(), environ);
  CheckSyscall(errno == 0, "posix_spawn");
  return producer;
}

bool Consume() {
  const int frame_fd = memfd_create("frame", 0);
  CheckSyscall(frame_fd >= 0 && ftruncate(frame_fd, kFrameBytes) == 0, "memfd");
  const std::span<const uint32_t> frame = MapFrame(frame_fd);
  const accel::Semaphore mutex = accel::CreateKeyedMutex(kProducerKey);
  const accel::Semaphore stalled = accel::CreateTimeline(0);
  const pid_t producer =
      SpawnProducer({frame_fd, mutex.Export(), stalled.Export()});

  uint32_t correct_count = 0;
  for (uint32_t i = 0; i < kFrameCount && mutex.Wait(kConsumerKey, kTimeout);
       ++i) {
    correct_count += std::ranges::count(frame, GetFrameColor(i)) == kPixelCount;
    mutex.Signal(kProducerKey);
  }
  std::cout << correct_count << " of " << kFrameCount
            << " frames are correct\n";

  stalled.Wait(1, kTimeout);
  kill(producer, SIGKILL);
  const auto killed = std::chrono::steady_clock::now();
  bool is_aborted = false;
  try {
    mutex.Wait(kConsumerKey, kTimeout);
  } catch (const accel::Error& error) {
    const std::chrono::duration<double, std::milli> delay =
        std::chrono::steady_clock::now() - killed;
    std::cout << delay.count()
              << " ms after the producer was killed: " << error.what() << '\n';
    is_aborted = error.code() == accel::Code::kAborted;
  }
  waitpid(producer, nullptr, 0);
  return correct_count == kFrameCount && is_aborted;
}

}  // namespace

int main(int argc, char** argv) {
  try {
    if (argc != 4) return Consume() ? 0 : 1;
    Produce(std::stoi(argv[1]), std::stoi(argv[2]), std::stoi(argv[3]));
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
  }
  return 1;
}
