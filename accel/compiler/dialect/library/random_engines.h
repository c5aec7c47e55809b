// cuRAND's XORWOW and Philox generators, with its seeding and subsequences.

#ifndef ACCEL_COMPILER_DIALECT_LIBRARY_RANDOM_ENGINES_H_
#define ACCEL_COMPILER_DIALECT_LIBRARY_RANDOM_ENGINES_H_

namespace __accel {

// The second result of each Box-Muller transform, kept for the next call.
template <typename T>
struct CachedNormal {
  enum Kind { kNone, kNormal, kLogNormal } kind;
  T value;
};

// Marsaglia's xorshift generator of 160 bits, plus a Weyl sequence.
class Xorwow {
 public:
  __ACCEL_HOST_DEVICE void Seed(unsigned long long seed) {
    const unsigned low =
        (static_cast<unsigned>(seed) ^ 0xAAD26B49) * 1099087573u;
    const unsigned high =
        (static_cast<unsigned>(seed >> 32) ^ 0xF7DCEFDD) * 2591861531u;
    state_ = {{123456789 + low, 362436069 ^ low, 521288629 + high,
               88675123 ^ high, 5783321 + low}};
    weyl_ = 6615241 + low + high;
  }
  __ACCEL_HOST_DEVICE unsigned Next() {
    state_ = Advance(state_);
    return state_.words[4] + (weyl_ += kWeylIncrement);
  }
  __ACCEL_HOST_DEVICE void Skip(unsigned long long count) {
    Jump({{2}}, count);
    weyl_ += kWeylIncrement * static_cast<unsigned>(count);
  }
  // A subsequence has 2^67 numbers.
  __ACCEL_HOST_DEVICE void SkipSubsequences(unsigned long long count) {
    Jump({{0x26294934, 0x77BBC248, 0x1A87DAD0, 0x930052D4, 0x947E6DD2}}, count);
  }

 private:
  static constexpr unsigned kWeylIncrement = 362437;

  // A state, or a polynomial over GF(2) whose variable stands for Advance().
  struct Vector {
    unsigned words[5];
  };

  static __ACCEL_HOST_DEVICE Vector Advance(Vector state) {
    const unsigned* const w = state.words;
    const unsigned first = w[0] ^ w[0] >> 2;
    return {{w[1], w[2], w[3], w[4], w[4] ^ w[4] << 4 ^ first ^ first << 1}};
  }

  // Multiplies by the variable, modulo Advance()'s characteristic polynomial.
  static __ACCEL_HOST_DEVICE Vector Shift(Vector polynomial) {
    const Vector modulus = {
        {0x00060001, 0x08610030, 0x00062121, 0x0F3C0035, 0x00000F0E}};
    const unsigned overflow = 0 - (polynomial.words[4] >> 31);
    for (int i = 4; i >= 0; --i) {
      const unsigned carry = i > 0 ? polynomial.words[i - 1] >> 31 : 0;
      polynomial.words[i] =
          (polynomial.words[i] << 1 | carry) ^ (modulus.words[i] & overflow);
    }
    return polynomial;
  }

  // Returns `polynomial`, evaluated at `kStep`, applied to `vector`.
  template <Vector kStep(Vector)>
  static __ACCEL_HOST_DEVICE Vector Apply(Vector polynomial, Vector vector) {
    Vector sum = {};
    for (const unsigned word : polynomial.words) {
#pragma unroll 1
      for (int bit = 0; bit < 32; ++bit, vector = kStep(vector)) {
        for (int i = 0; i < 5; ++i)
          sum.words[i] ^= vector.words[i] & (0 - (word >> bit & 1));
      }
    }
    return sum;
  }

  // Applies `polynomial` to the state `count` times, by repeated squaring.
  __ACCEL_HOST_DEVICE void Jump(Vector polynomial, unsigned long long count) {
    for (; count != 0; count /= 2) {
      if (count % 2 != 0) state_ = Apply<Advance>(polynomial, state_);
      polynomial = Apply<Shift>(polynomial, polynomial);
    }
  }

  unsigned weyl_;
  Vector state_;
};

// Philox-4x32-10 of Salmon et al., which encrypts a 128-bit counter.
class Philox {
 public:
  static __ACCEL_HOST_DEVICE uint4 Encrypt(uint4 block, uint2 key) {
    for (int round = 0; round < 10; ++round) {
      const unsigned long long a = 0xD2511F53ULL * block.x;
      const unsigned long long b = 0xCD9E8D57ULL * block.z;
      block = {static_cast<unsigned>(b >> 32) ^ block.y ^ key.x,
               static_cast<unsigned>(b),
               static_cast<unsigned>(a >> 32) ^ block.w ^ key.y,
               static_cast<unsigned>(a)};
      key = {key.x + 0x9E3779B9, key.y + 0xBB67AE85};
    }
    return block;
  }

  __ACCEL_HOST_DEVICE void Seed(unsigned long long seed) {
    key_ = {static_cast<unsigned>(seed), static_cast<unsigned>(seed >> 32)};
    low_ = high_ = index_ = 0;
    AddToCounter(0);
  }
  __ACCEL_HOST_DEVICE unsigned Next() {
    const unsigned result = index_ < 2 ? (index_ == 0 ? block_.x : block_.y)
                                       : (index_ == 2 ? block_.z : block_.w);
    index_ = (index_ + 1) % 4;
    if (index_ == 0) AddToCounter(1);
    return result;
  }
  __ACCEL_HOST_DEVICE void Skip(unsigned long long count) {
    const unsigned index = index_ + count % 4;
    index_ = index % 4;
    AddToCounter(count / 4 + index / 4);
  }
  // A subsequence has 2^66 numbers.
  __ACCEL_HOST_DEVICE void SkipSubsequences(unsigned long long count) {
    high_ += count;
    AddToCounter(0);
  }

 private:
  __ACCEL_HOST_DEVICE void AddToCounter(unsigned long long count) {
    low_ += count;
    high_ += low_ < count;
    block_ = Encrypt(
        {static_cast<unsigned>(low_), static_cast<unsigned>(low_ >> 32),
         static_cast<unsigned>(high_), static_cast<unsigned>(high_ >> 32)},
        key_);
  }

  unsigned long long low_, high_;
  uint4 block_;
  uint2 key_;
  unsigned index_;
};

// A generator with cuRAND's distributions.
template <typename Engine>
struct RandomState : Engine {
  // The uniform distributions exclude 0 and include 1.
  __ACCEL_HOST_DEVICE float NextFloat() {
    return this->Next() * 0x1p-32f + 0x1p-33f;
  }
  __ACCEL_HOST_DEVICE double NextDouble() {
    const unsigned low = this->Next();
    const unsigned long long high = this->Next();
    return (low ^ high << 21) * 0x1p-53 + 0x1p-54;
  }

  // Box-Muller transforms.
  __ACCEL_HOST_DEVICE float2 NextNormals(float) {
    constexpr float kScale = 0x1p-32f * 6.2831855f;
    const float radius = sqrtf(-2 * logf(NextFloat()));
    const float angle = this->Next() * kScale + kScale / 2;
    return {radius * sinf(angle), radius * cosf(angle)};
  }
  __ACCEL_HOST_DEVICE double2 NextNormals(double) {
    const double radius = sqrt(-2 * log(NextDouble()));
    const double angle = NextDouble() * 6.283185307179586;
    return {radius * sin(angle), radius * cos(angle)};
  }

  template <typename T>
  __ACCEL_HOST_DEVICE T NextNormal(CachedNormal<T>& cache) {
    return NextCached(cache, cache.kNormal, [](T x) { return x; });
  }
  template <typename T>
  __ACCEL_HOST_DEVICE T NextLogNormal(CachedNormal<T>& cache, T mean,
                                      T deviation) {
    return NextCached(cache, cache.kLogNormal,
                      [=](T x) { return exp(mean + deviation * x); });
  }

  CachedNormal<float> cached_float;
  CachedNormal<double> cached_double;

 private:
  template <typename T, typename Transform>
  __ACCEL_HOST_DEVICE T NextCached(CachedNormal<T>& cache,
                                   typename CachedNormal<T>::Kind kind,
                                   Transform transform) {
    if (cache.kind == kind) {
      cache.kind = cache.kNone;
      return cache.value;
    }
    const auto normals = NextNormals(T());
    cache = {kind, transform(normals.y)};
    return transform(normals.x);
  }
};

}  // namespace __accel

#endif  // ACCEL_COMPILER_DIALECT_LIBRARY_RANDOM_ENGINES_H_
