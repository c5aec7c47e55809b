#include "tests/hip/testing.h"

#include <dlfcn.h>

#include <cstdlib>
#include <functional>
#include <string>

namespace accel::fake_gpu {

void* FindRuntimeSymbol(const char* symbol) {
  return dlsym(dlopen(std::getenv("ACCEL_HIP_LIBRARY"), RTLD_NOW), symbol);
}

testing::Matcher<std::function<void()>> FailsWith(Code code,
                                                  const std::string& text) {
  return testing::Throws<Error>(testing::AllOf(
      testing::Property(&Error::code, code),
      testing::Property(&Error::what, testing::HasSubstr(text))));
}

}  // namespace accel::fake_gpu
