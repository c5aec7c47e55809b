// HIP's operators on vectors: element by element, and with a scalar on either
// side.

#ifndef ACCEL_COMPILER_DIALECT_HIP_VECTORS_H_
#define ACCEL_COMPILER_DIALECT_HIP_VECTORS_H_

// CUDA 13 deprecates long4 and double4, which HIP still has.
#ifdef __CUDACC_RTC__
#pragma nv_diagnostic push
#pragma nv_diag_suppress 1444
#endif

namespace __accel {

template <typename Whole>
struct Vector;

template <typename Whole, int kCount>
struct VectorOf {
  typedef Whole Type;
  typedef decltype(Whole::x) Element;
  struct Elements {
    Element at[kCount];
  };

  template <typename Operation>
  static __ACCEL_HOST_DEVICE Whole Map(Whole a, Whole b, Operation operation) {
    Elements x = BitCast<Elements>(a);
    const Elements y = BitCast<Elements>(b);
    for (int i = 0; i < kCount; ++i) x.at[i] = operation(x.at[i], y.at[i]);
    return BitCast<Whole>(x);
  }
  static __ACCEL_HOST_DEVICE Whole Repeat(Element value) {
    return Map(Whole(), Whole(), [=](Element, Element) { return value; });
  }
  static __ACCEL_HOST_DEVICE bool AreEqual(Whole a, Whole b) {
    bool result = true;
    Map(a, b, [&](Element x, Element y) { return result &= x == y; });
    return result;
  }
};

#define __ACCEL_VECTOR(name, count) \
  template <>                       \
  struct Vector<name##count> : VectorOf<name##count, count> {};
#define __ACCEL_VECTORS(name) \
  __ACCEL_VECTOR(name, 2) __ACCEL_VECTOR(name, 3) __ACCEL_VECTOR(name, 4)
__ACCEL_VECTORS(char)
__ACCEL_VECTORS(uchar)
__ACCEL_VECTORS(short)
__ACCEL_VECTORS(ushort)
__ACCEL_VECTORS(int)
__ACCEL_VECTORS(uint)
__ACCEL_VECTORS(long)
__ACCEL_VECTORS(ulong)
__ACCEL_VECTORS(longlong)
__ACCEL_VECTORS(ulonglong)
__ACCEL_VECTORS(float)
__ACCEL_VECTORS(double)
#undef __ACCEL_VECTORS
#undef __ACCEL_VECTOR

}  // namespace __accel

#ifdef __CUDACC_RTC__
#pragma nv_diagnostic pop
#endif

#define __ACCEL_OPERATOR(op)                                                 \
  template <typename Whole, typename Traits = __accel::Vector<Whole>>        \
  __ACCEL_HOST_DEVICE typename Traits::Type operator op(Whole a, Whole b) {  \
    return Traits::Map(a, b, [](auto x, auto y) { return x op y; });         \
  }                                                                          \
  template <typename Whole>                                                  \
  __ACCEL_HOST_DEVICE Whole operator op(                                     \
      Whole a, typename __accel::Vector<Whole>::Element b) {                 \
    return a op __accel::Vector<Whole>::Repeat(b);                           \
  }                                                                          \
  template <typename Whole>                                                  \
  __ACCEL_HOST_DEVICE Whole operator op(                                     \
      typename __accel::Vector<Whole>::Element a, Whole b) {                 \
    return __accel::Vector<Whole>::Repeat(a) op b;                           \
  }                                                                          \
  template <typename Whole, typename Other>                                  \
  __ACCEL_HOST_DEVICE typename __accel::Vector<Whole>::Type& operator op## = \
      (Whole & a, Other b) {                                                 \
    return a = a op b;                                                       \
  }
__ACCEL_OPERATOR(+)
__ACCEL_OPERATOR(-)
__ACCEL_OPERATOR(*)
__ACCEL_OPERATOR(/)
__ACCEL_OPERATOR(%)
__ACCEL_OPERATOR(&)
__ACCEL_OPERATOR(|)
__ACCEL_OPERATOR(^)
__ACCEL_OPERATOR(<<)
__ACCEL_OPERATOR(>>)
#undef __ACCEL_OPERATOR

template <typename Whole, typename Traits = __accel::Vector<Whole>>
__ACCEL_HOST_DEVICE typename Traits::Type operator-(Whole a) {
  return Traits::Map(a, a, [](auto x, auto) { return -x; });
}
template <typename Whole, typename = typename __accel::Vector<Whole>::Type>
__ACCEL_HOST_DEVICE bool operator==(Whole a, Whole b) {
  return __accel::Vector<Whole>::AreEqual(a, b);
}
template <typename Whole, typename = typename __accel::Vector<Whole>::Type>
__ACCEL_HOST_DEVICE bool operator!=(Whole a, Whole b) {
  return !__accel::Vector<Whole>::AreEqual(a, b);
}

#endif  // ACCEL_COMPILER_DIALECT_HIP_VECTORS_H_
