// The substitute for <assert.h>. Like that header it has no include guard,
// since each inclusion follows the current NDEBUG.

#if defined(NDEBUG)
#undef assert
#define assert(...) static_cast<void>(0)
#elif !defined(__CUDACC_RTC__)
#undef assert
#define assert(...)           \
  ((__VA_ARGS__)              \
       ? static_cast<void>(0) \
       : __assert_fail(#__VA_ARGS__, __FILE__, __LINE__, __PRETTY_FUNCTION__))
#endif
