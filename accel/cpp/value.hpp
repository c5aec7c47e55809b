// Part of accel/accel.hpp: gives each descriptor ==, <=>, std::hash and <<
// from one list of its fields.

#ifndef ACCEL_CPP_VALUE_HPP_
#define ACCEL_CPP_VALUE_HPP_

#include <compare>
#include <cstddef>
#include <functional>
#include <iomanip>
#include <ostream>
#include <string>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <vector>

#include "accel/cpp/timeout.hpp"

namespace accel::internal {

template <typename T, typename Member>
struct Field {
  std::string_view name;
  Member T::* member;
};
template <typename T, typename Member>
Field(const char*, Member T::*) -> Field<T, Member>;

// Returns a tuple of references to the `fields` of `value`.
template <typename T>
auto Tie(const T& value, const auto& fields) {
  return std::apply(
      [&](auto... field) { return std::tie(value.*field.member...); }, fields);
}

inline size_t MixHash(size_t seed, size_t hash) {
  seed = (seed ^ hash) * 0x9E3779B97F4A7C15;
  return seed ^ (seed >> 32);
}

template <typename T>
size_t HashField(const T& value) {
  return std::hash<T>()(value);
}
inline size_t HashField(Timeout value) { return HashField(value.count()); }
template <typename T>
size_t HashField(const std::vector<T>& values) {
  size_t seed = values.size();
  for (const T& value : values) seed = MixHash(seed, HashField(value));
  return seed;
}

size_t HashFields(const auto& value, const auto& fields) {
  size_t seed = 1;
  std::apply(
      [&](auto... field) {
        ((seed = MixHash(seed, HashField(value.*field.member))), ...);
      },
      fields);
  return seed;
}

template <typename T>
void PrintField(std::ostream& out, const T& value) {
  out << value;
}
inline void PrintField(std::ostream& out, const std::string& value) {
  out << std::quoted(value);
}
inline void PrintField(std::ostream& out, Timeout value) {
  if (value == kForever) {
    out << "forever";
  } else {
    out << value.count() << "ns";
  }
}
template <typename T>
void PrintField(std::ostream& out, const std::vector<T>& values) {
  out << '{';
  for (const T& value : values) {
    out << (&value == values.data() ? "" : ", ") << value;
  }
  out << '}';
}

std::ostream& PrintFields(std::ostream& out, std::string_view type,
                          const auto& value, const auto& fields) {
  out << type << '{';
  const char* separator = ".";
  std::apply(
      [&](auto... field) {
        ((out << separator << field.name << " = ",
          PrintField(out, value.*field.member), separator = ", ."),
         ...);
      },
      fields);
  return out << '}';
}

// The tuple of T's fields, which ACCEL_DEFINE_VALUE specializes.
template <typename T>
inline constexpr std::nullptr_t kFields = nullptr;

}  // namespace accel::internal

// Defines ==, <=>, << and std::hash for accel::Name from a list of ACCEL_FIELD.
// The operators go in `scope`, the namespace that declares the type, so that
// argument-dependent lookup finds them. They are templates so that a program
// compiles only those that it uses. Use at global scope.
// NOLINTBEGIN(bugprone-macro-parentheses)
#define ACCEL_FIELD(name) \
  ::accel::internal::Field { #name, &Type::name }
#define ACCEL_DEFINE_VALUE(scope, Name, ...)                                   \
  template <>                                                                  \
  inline constexpr auto accel::internal::kFields<accel::Name> = [] {           \
    using Type = accel::Name;                                                  \
    return std::tuple{__VA_ARGS__};                                            \
  }();                                                                         \
  scope {                                                                      \
    template <typename Type = ::accel::Name>                                   \
    bool operator==(const ::accel::Name& a, const ::accel::Name& b) {          \
      const auto& fields = ::accel::internal::kFields<Type>;                   \
      return ::accel::internal::Tie(a, fields) ==                              \
             ::accel::internal::Tie(b, fields);                                \
    }                                                                          \
    template <typename Type = ::accel::Name>                                   \
    auto operator<=>(const ::accel::Name& a, const ::accel::Name& b) {         \
      const auto& fields = ::accel::internal::kFields<Type>;                   \
      return ::accel::internal::Tie(a, fields) <=>                             \
             ::accel::internal::Tie(b, fields);                                \
    }                                                                          \
    template <typename Type = ::accel::Name>                                   \
    std::ostream& operator<<(std::ostream& out, const ::accel::Name& value) {  \
      return ::accel::internal::PrintFields(out, #Name, value,                 \
                                            ::accel::internal::kFields<Type>); \
    }                                                                          \
  }                                                                            \
  template <>                                                                  \
  struct std::hash<accel::Name> {                                              \
    template <typename Type = accel::Name>                                     \
    size_t operator()(const accel::Name& value) const {                        \
      return accel::internal::HashFields(value,                                \
                                         accel::internal::kFields<Type>);      \
    }                                                                          \
  }
#define ACCEL_GLOBAL_SCOPE extern "C++"

#define ACCEL_PRINT_CASE(type, c_name, name, number) \
  case type::name:                                   \
    return out << #name;
#define ACCEL_DEFINE_ENUM_PRINTER(type, VALUES)                    \
  inline std::ostream& operator<<(std::ostream& out, type value) { \
    switch (value) { VALUES(ACCEL_PRINT_CASE, type) }              \
    return out << static_cast<int>(value);                         \
  }                                                                \
  static_assert(true)
// NOLINTEND(bugprone-macro-parentheses)

#endif  // ACCEL_CPP_VALUE_HPP_
