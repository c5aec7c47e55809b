// The common part of Thrust. Containers and algorithms are for host code; the
// function objects, tuples and device_ptr also work in kernels.

#ifndef ACCEL_COMPILER_DIALECT_API_THRUST_H_
#define ACCEL_COMPILER_DIALECT_API_THRUST_H_

#include <algorithm>
#include <functional>
#include <iostream>
#include <iterator>
#include <tuple>
#include <utility>
#include <vector>

#include "../library/libcudacxx.h"
#include "cuda_runtime.h"
#include "thrust_iterators.h"

namespace thrust {

using __accel::maximum, __accel::minimum;
using std::bit_and, std::bit_or, std::bit_xor, std::divides, std::minus,
    std::modulus, std::multiplies, std::negate, std::plus;
using std::distance, std::max, std::min;
using std::equal_to, std::greater, std::greater_equal, std::less,
    std::less_equal, std::logical_and, std::logical_not, std::logical_or,
    std::not_equal_to;
using std::get, std::make_pair, std::make_tuple, std::pair, std::tie,
    std::tuple;

struct execution_policy {
  execution_policy on(cudaStream_t stream) const;
};
inline constexpr execution_policy device, host, seq;
namespace cuda {
inline constexpr execution_policy par, par_nosync;
}
namespace hip = cuda;

template <typename T>
class device_ptr {
 public:
  using iterator_category = std::random_access_iterator_tag;
  using value_type = std::remove_cv_t<T>;
  using difference_type = ptrdiff_t;
  using pointer = T*;
  using reference = T&;

  constexpr device_ptr(T* address = nullptr) : address_(address) {}
  template <typename U>
  constexpr device_ptr(device_ptr<U> other) : address_(other.get()) {}

  constexpr T* get() const { return address_; }
  constexpr T& operator*() const { return *address_; }
  constexpr T& operator[](ptrdiff_t index) const { return address_[index]; }
  constexpr device_ptr& operator++() { return *this += 1; }
  constexpr device_ptr operator++(int) { return address_++; }
  constexpr device_ptr& operator+=(ptrdiff_t count) {
    return *this = *this + count;
  }
  constexpr device_ptr operator+(ptrdiff_t count) const {
    return address_ + count;
  }
  constexpr device_ptr operator-(ptrdiff_t count) const {
    return address_ - count;
  }
  constexpr ptrdiff_t operator-(device_ptr other) const {
    return address_ - other.address_;
  }
  constexpr bool operator==(device_ptr other) const {
    return address_ == other.address_;
  }
  constexpr bool operator!=(device_ptr other) const {
    return address_ != other.address_;
  }

 private:
  T* address_;
};

template <typename T>
constexpr device_ptr<T> device_pointer_cast(T* pointer) {
  return pointer;
}
template <typename T>
constexpr T* raw_pointer_cast(T* pointer) {
  return pointer;
}
template <typename T>
constexpr T* raw_pointer_cast(device_ptr<T> pointer) {
  return pointer.get();
}

template <typename T>
struct host_vector : std::vector<T> {
  using std::vector<T>::vector;
  template <typename Container, typename = typename Container::value_type>
  host_vector(const Container& other)
      : std::vector<T>(other.begin(), other.end()) {}
};
template <typename T>
struct device_vector : host_vector<T> {
  using host_vector<T>::host_vector;
  device_ptr<T> data() __ACCEL_HOST_TEMPLATE;
  device_ptr<const T> data() const __ACCEL_HOST_TEMPLATE;
};

}  // namespace thrust

namespace __accel {
// The type of the first iterator among an algorithm's arguments.
template <typename First, typename Second, typename...>
using FirstIterator =
    std::conditional_t<std::is_same_v<First, thrust::execution_policy>, Second,
                       First>;
}  // namespace __accel

namespace thrust {

#define __ACCEL_ALGORITHM(name, ...)                          \
  template <typename A, typename B, typename... Rest,         \
            typename Iterator = __accel::FirstIterator<A, B>> \
  __VA_ARGS__ name(A, B, Rest...) __ACCEL_HOST_TEMPLATE

__ACCEL_ALGORITHM(fill, void);
__ACCEL_ALGORITHM(for_each, void);
__ACCEL_ALGORITHM(generate, void);
__ACCEL_ALGORITHM(replace, void);
__ACCEL_ALGORITHM(reverse, void);
__ACCEL_ALGORITHM(scatter, void);
__ACCEL_ALGORITHM(sequence, void);
__ACCEL_ALGORITHM(sort, void);
__ACCEL_ALGORITHM(sort_by_key, void);
__ACCEL_ALGORITHM(stable_sort, void);
__ACCEL_ALGORITHM(stable_sort_by_key, void);
__ACCEL_ALGORITHM(adjacent_difference, Iterator);
__ACCEL_ALGORITHM(copy, Iterator);
__ACCEL_ALGORITHM(copy_if, Iterator);
__ACCEL_ALGORITHM(copy_n, Iterator);
__ACCEL_ALGORITHM(exclusive_scan, Iterator);
__ACCEL_ALGORITHM(exclusive_scan_by_key, Iterator);
__ACCEL_ALGORITHM(fill_n, Iterator);
__ACCEL_ALGORITHM(find, Iterator);
__ACCEL_ALGORITHM(gather, Iterator);
__ACCEL_ALGORITHM(inclusive_scan, Iterator);
__ACCEL_ALGORITHM(inclusive_scan_by_key, Iterator);
__ACCEL_ALGORITHM(lower_bound, Iterator);
__ACCEL_ALGORITHM(max_element, Iterator);
__ACCEL_ALGORITHM(min_element, Iterator);
__ACCEL_ALGORITHM(partition, Iterator);
__ACCEL_ALGORITHM(remove, Iterator);
__ACCEL_ALGORITHM(remove_if, Iterator);
__ACCEL_ALGORITHM(transform, Iterator);
__ACCEL_ALGORITHM(unique, Iterator);
__ACCEL_ALGORITHM(upper_bound, Iterator);
__ACCEL_ALGORITHM(minmax_element, pair<Iterator, Iterator>);
__ACCEL_ALGORITHM(reduce_by_key, pair<Iterator, Iterator>);
__ACCEL_ALGORITHM(unique_by_key, pair<Iterator, Iterator>);
__ACCEL_ALGORITHM(count, ptrdiff_t);
__ACCEL_ALGORITHM(count_if, ptrdiff_t);
__ACCEL_ALGORITHM(equal, bool);
__ACCEL_ALGORITHM(is_sorted, bool);
__ACCEL_ALGORITHM(inner_product, __accel::IteratorValue<Iterator>);
__ACCEL_ALGORITHM(reduce, __accel::IteratorValue<Iterator>);

#undef __ACCEL_ALGORITHM

template <typename Iterator, typename Transform, typename T, typename Combine>
T transform_reduce(Iterator, Iterator, Transform, T,
                   Combine) __ACCEL_HOST_TEMPLATE;
template <typename Iterator, typename Transform, typename T, typename Combine>
T transform_reduce(execution_policy, Iterator, Iterator, Transform, T,
                   Combine) __ACCEL_HOST_TEMPLATE;

}  // namespace thrust

#endif  // ACCEL_COMPILER_DIALECT_API_THRUST_H_
