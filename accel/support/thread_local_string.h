#ifndef ACCEL_SUPPORT_THREAD_LOCAL_STRING_H_
#define ACCEL_SUPPORT_THREAD_LOCAL_STRING_H_

#include <pthread.h>

#include <memory>
#include <new>
#include <string>
#include <tuple>
#include <utility>

namespace accel {

// A string for each thread, which a C function returns to it. A thread_local
// one would already be destroyed when the destructor of a user's static object
// makes the call. Meant for a static variable.
class ThreadLocalString {
 public:
  ThreadLocalString() {
    pthread_key_create(
        &key_, [](void* text) { delete static_cast<std::string*>(text); });
  }

  // Returns the calling thread's string, or null before its first Set().
  std::string* get() const {
    return static_cast<std::string*>(pthread_getspecific(key_));
  }

  // Stores `text`. The result is valid until this thread's next Set().
  const char* Set(std::string text) const {
    if (get() == nullptr) {
      auto storage = std::make_unique<std::string>();
      if (pthread_setspecific(key_, storage.get()) != 0) throw std::bad_alloc();
      std::ignore = storage.release();
    }
    return (*get() = std::move(text)).c_str();
  }

 private:
  pthread_key_t key_ = {};
};

}  // namespace accel

#endif  // ACCEL_SUPPORT_THREAD_LOCAL_STRING_H_
