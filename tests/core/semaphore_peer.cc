// The other process in remote_semaphore_test.cc. Its standard input is an
// exported semaphore, and its argument lists steps such as "wait 1 signal 2".

#include <unistd.h>

#include <chrono>
#include <cstdint>
#include <cstdlib>
#include <iostream>
#include <sstream>
#include <string>

#include "accel/accel.hpp"

namespace {

void RunScript(std::istream& script) {
  const accel::Semaphore semaphore = accel::OpenSemaphore(STDIN_FILENO);
  const accel::Device device = accel::OpenDevice("cpu");
  const accel::Stream stream = device.CreateStream();
  const accel::Buffer buffer = device.Allocate(1 << 20);
  std::string step;
  uint64_t number = 0;
  while (script >> step >> number) {
    if (step == "wait") stream.Wait({.semaphore = semaphore, .value = number});
    if (step == "acquire") stream.Wait({.semaphore = semaphore, .key = number});
    if (step == "signal") {
      stream.Memset({.dst = buffer.data(), .width = buffer.size()});
      stream.Signal(semaphore, number);
    }
    if (step == "fail") {
      stream.Wait({.semaphore = accel::CreateTimeline(0),
                   .value = 1,
                   .timeout = std::chrono::milliseconds(1)});
    }
    if (step == "host_signal") semaphore.Signal(number);
    if (step == "exit") std::exit(static_cast<int>(number));
    if (step == "sleep") pause();
    if (step == "fork") {
      // The child runs until the test process exits.
      const pid_t test = getppid();
      if (fork() != 0) continue;
      while (getpgid(test) >= 0) usleep(10000);
      _exit(0);
    }
  }
  stream.Synchronize();
  // No destructor runs: what Synchronize() covers must have been published.
  _exit(0);
}

}  // namespace

int main(int argc, char** argv) {
  try {
    std::istringstream script(argc == 2 ? argv[1] : "");
    RunScript(script);
  } catch (const accel::Error& error) {
    std::cerr << "peer: " << error.what() << '\n';
  }
  return 1;
}
