// Moves the elements of fragments to and from the registers of an instruction.

#ifndef ACCEL_COMPILER_DIALECT_LIBRARY_WMMA_REGISTERS_H_
#define ACCEL_COMPILER_DIALECT_LIBRARY_WMMA_REGISTERS_H_

namespace __accel::wmma {

template <typename T, int kCount>
using Vector = T __attribute__((ext_vector_type(kCount)));

// Returns the bits of kCount elements of the format T. Those past
// `available_count` are 0.
template <typename T, int kCount, typename Element>
__ACCEL_INLINE auto GetOperand(const Element* elements, int available_count) {
  Vector<Bits<Element>, kCount> operand = {};
#pragma unroll
  for (int i = 0; i < kCount; ++i) {
    if (i < available_count) operand[i] = BitCast<Bits<Element>>(elements[i]);
  }
  if constexpr (kIsSame<T, precision::tf32>) operand &= kTf32Mask;
  return operand;
}

// Sums of 16 bits are accumulated as floats, and rounded once for each product.
template <int kCount, typename Sum>
__ACCEL_INLINE auto LoadSums(const Sum* from) {
  Vector<Widened<Sum>, kCount> sums;
#pragma unroll
  for (int i = 0; i < kCount; ++i) sums[i] = Widen<Sum>(from[i]);
  return sums;
}

template <typename Sum, typename Sums>
__ACCEL_INLINE void StoreSums(Sum* to, Sums sums) {
#pragma unroll
  for (int i = 0; i < sizeof(sums) / sizeof(sums[0]); ++i) {
    to[i] = static_cast<Sum>(sums[i]);
  }
}

}  // namespace __accel::wmma

#endif  // ACCEL_COMPILER_DIALECT_LIBRARY_WMMA_REGISTERS_H_
