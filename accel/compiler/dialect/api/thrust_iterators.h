// Thrust's computed iterators, for the arguments of its algorithms.

#ifndef ACCEL_COMPILER_DIALECT_API_THRUST_ITERATORS_H_
#define ACCEL_COMPILER_DIALECT_API_THRUST_ITERATORS_H_

#include <iterator>
#include <tuple>
#include <type_traits>
#include <utility>

namespace __accel {

// A random-access iterator over `T`, whose constructor takes any arguments.
template <typename T>
struct HostIterator {
  using iterator_category = std::random_access_iterator_tag;
  using value_type = std::decay_t<T>;
  using difference_type = ptrdiff_t;
  using pointer = value_type*;
  using reference = value_type&;

  template <typename... Arguments>
  explicit HostIterator(Arguments...) {}

  reference operator*() const __ACCEL_HOST_TEMPLATE;
  reference operator[](ptrdiff_t) const __ACCEL_HOST_TEMPLATE;
  HostIterator operator+(ptrdiff_t) const __ACCEL_HOST_TEMPLATE;
  HostIterator operator-(ptrdiff_t) const __ACCEL_HOST_TEMPLATE;
  ptrdiff_t operator-(HostIterator) const __ACCEL_HOST_TEMPLATE;
};

template <typename Iterator>
using IteratorValue = typename std::iterator_traits<Iterator>::value_type;

}  // namespace __accel

namespace thrust {

template <typename T>
using counting_iterator = __accel::HostIterator<T>;
template <typename T>
using constant_iterator = __accel::HostIterator<T>;
template <typename T = int>
using discard_iterator = __accel::HostIterator<T>;

template <typename T>
counting_iterator<T> make_counting_iterator(T) __ACCEL_HOST_TEMPLATE;
template <typename T>
constant_iterator<T> make_constant_iterator(T) __ACCEL_HOST_TEMPLATE;
discard_iterator<> make_discard_iterator();
template <typename Values, typename Indices>
__accel::HostIterator<__accel::IteratorValue<Values>> make_permutation_iterator(
    Values, Indices) __ACCEL_HOST_TEMPLATE;
template <typename Iterator, typename Function>
auto make_transform_iterator(Iterator iterator, Function function)
    -> __accel::HostIterator<
        decltype(function(*iterator))> __ACCEL_HOST_TEMPLATE;
template <typename... Iterators>
__accel::HostIterator<std::tuple<__accel::IteratorValue<Iterators>...>>
    make_zip_iterator(std::tuple<Iterators...>) __ACCEL_HOST_TEMPLATE;
template <typename... Iterators>
__accel::HostIterator<std::tuple<__accel::IteratorValue<Iterators>...>>
make_zip_iterator(Iterators...) __ACCEL_HOST_TEMPLATE;

}  // namespace thrust

#endif  // ACCEL_COMPILER_DIALECT_API_THRUST_ITERATORS_H_
