// A thread that runs tasks in order, until the process ends.

#ifndef TESTS_HIP_HSA_WORKER_H_
#define TESTS_HIP_HSA_WORKER_H_

#include <condition_variable>
#include <functional>
#include <mutex>
#include <thread>
#include <utility>
#include <vector>

namespace accel::fake_gpu {

class Worker {
 public:
  Worker() { std::thread(&Worker::Run, this).detach(); }
  ~Worker() = delete;

  void Post(std::function<void()> task) {
    const std::lock_guard lock(mutex_);
    tasks_.push_back(std::move(task));
    posted_.notify_one();
  }

 private:
  void Run() {
    while (true) {
      std::unique_lock lock(mutex_);
      posted_.wait(lock, [&] { return !tasks_.empty(); });
      const auto batch = std::exchange(tasks_, {});
      lock.unlock();
      for (const auto& task : batch) task();
    }
  }

  std::mutex mutex_;
  std::condition_variable posted_;
  std::vector<std::function<void()>> tasks_;
};

}  // namespace accel::fake_gpu

#endif  // TESTS_HIP_HSA_WORKER_H_
