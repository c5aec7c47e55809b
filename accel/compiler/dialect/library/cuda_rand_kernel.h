// The random number library's device API.

#ifndef ACCEL_COMPILER_DIALECT_LIBRARY_CUDA_RAND_KERNEL_H_
#define ACCEL_COMPILER_DIALECT_LIBRARY_CUDA_RAND_KERNEL_H_

#include "random_engines.h"

#ifdef __ACCEL_HOSTED
#include "../api/cuda_rand.h"
#endif

struct curandStateXORWOW : __accel::RandomState<__accel::Xorwow> {};
struct curandStatePhilox4_32_10 : __accel::RandomState<__accel::Philox> {};
using curandStateXORWOW_t = curandStateXORWOW;
using curandStatePhilox4_32_10_t = curandStatePhilox4_32_10;
using curandState = curandStateXORWOW;
using curandState_t = curandStateXORWOW;

#define __ACCEL_GENERATOR(State)                                               \
  __ACCEL_HOST_DEVICE void skipahead(unsigned long long count, State* state) { \
    state->Skip(count);                                                        \
  }                                                                            \
  __ACCEL_HOST_DEVICE void skipahead_sequence(unsigned long long count,        \
                                              State* state) {                  \
    state->SkipSubsequences(count);                                            \
  }                                                                            \
  __ACCEL_HOST_DEVICE void curand_init(                                        \
      unsigned long long seed, unsigned long long subsequence,                 \
      unsigned long long offset, State* state) {                               \
    *state = {};                                                               \
    state->Seed(seed);                                                         \
    state->SkipSubsequences(subsequence);                                      \
    state->Skip(offset);                                                       \
  }                                                                            \
  __ACCEL_HOST_DEVICE unsigned curand(State* state) { return state->Next(); }  \
  __ACCEL_HOST_DEVICE float curand_uniform(State* state) {                     \
    return state->NextFloat();                                                 \
  }                                                                            \
  __ACCEL_HOST_DEVICE float curand_normal(State* state) {                      \
    return state->NextNormal(state->cached_float);                             \
  }                                                                            \
  __ACCEL_HOST_DEVICE double curand_normal_double(State* state) {              \
    return state->NextNormal(state->cached_double);                            \
  }                                                                            \
  __ACCEL_HOST_DEVICE float2 curand_normal2(State* state) {                    \
    return state->NextNormals(float());                                        \
  }                                                                            \
  __ACCEL_HOST_DEVICE double2 curand_normal2_double(State* state) {            \
    return state->NextNormals(double());                                       \
  }                                                                            \
  __ACCEL_HOST_DEVICE float curand_log_normal(State* state, float mean,        \
                                              float deviation) {               \
    return state->NextLogNormal(state->cached_float, mean, deviation);         \
  }                                                                            \
  __ACCEL_HOST_DEVICE double curand_log_normal_double(                         \
      State* state, double mean, double deviation) {                           \
    return state->NextLogNormal(state->cached_double, mean, deviation);        \
  }
__ACCEL_GENERATOR(curandStateXORWOW)
__ACCEL_GENERATOR(curandStatePhilox4_32_10)
#undef __ACCEL_GENERATOR

__ACCEL_HOST_DEVICE double curand_uniform_double(curandStateXORWOW* state) {
  return state->NextDouble();
}
// For this generator, the function consumes only 32 bits.
__ACCEL_HOST_DEVICE double curand_uniform_double(
    curandStatePhilox4_32_10* state) {
  return state->Next() * 0x1p-32 + 0x1p-32;
}

__ACCEL_HOST_DEVICE uint4 curand4(curandStatePhilox4_32_10* state) {
  return {state->Next(), state->Next(), state->Next(), state->Next()};
}
__ACCEL_HOST_DEVICE float4 curand_uniform4(curandStatePhilox4_32_10* state) {
  return {state->NextFloat(), state->NextFloat(), state->NextFloat(),
          state->NextFloat()};
}
__ACCEL_HOST_DEVICE double2
curand_uniform2_double(curandStatePhilox4_32_10* state) {
  return {state->NextDouble(), state->NextDouble()};
}
__ACCEL_HOST_DEVICE float4 curand_normal4(curandStatePhilox4_32_10* state) {
  const float2 first = curand_normal2(state);
  const float2 second = curand_normal2(state);
  return {first.x, first.y, second.x, second.y};
}
__ACCEL_HOST_DEVICE uint4 curand_Philox4x32_10(uint4 counter, uint2 key) {
  return __accel::Philox::Encrypt(counter, key);
}

#endif  // ACCEL_COMPILER_DIALECT_LIBRARY_CUDA_RAND_KERNEL_H_
