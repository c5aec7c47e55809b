// Textures and surfaces in software, by the formulas of CUDA's programming
// guide. An object is the address of a TextureDescriptor.

#ifndef ACCEL_COMPILER_DIALECT_LIBRARY_TEXTURE_SAMPLER_H_
#define ACCEL_COMPILER_DIALECT_LIBRARY_TEXTURE_SAMPLER_H_

#include "texture_descriptor.h"

namespace __accel {

class Sampler {
  using Descriptor = accel::TextureDescriptor;

 public:
  __ACCEL_INLINE explicit Sampler(unsigned long long object)
      : descriptor_(*reinterpret_cast<const Descriptor*>(object)) {}

  // Returns the texel at `index`, or zeros if there is none.
  __ACCEL_INLINE uint4 Fetch(int index) const {
    if (index < 0 || index >= descriptor_.extent[0]) return {};
    return Load(index, 0, 0);
  }

  // Filters along the first `kRank` axes, starting at the slice `layer`.
  template <int kRank>
  __ACCEL_INLINE uint4 Sample(float3 point, int layer,
                              bool is_cubemap = false) const {
    const float coordinates[] = {point.x, point.y, point.z};
    const int first_slice =
        kRank == 3 ? 0 : min(max(layer, 0), descriptor_.extent[2] - 1);
    int indices[3] = {0, 0, 0};
    float weights[3] = {};
    for (int axis = 0; axis < kRank; ++axis) {
      float position = coordinates[axis];
      if (descriptor_.normalized_coordinates)
        position *= descriptor_.extent[axis];
      if (descriptor_.linear_filter) position -= 0.5f;
      // The bounds keep the conversion and the neighbor's index in range.
      position = fminf(fmaxf(position, -0x1p30f), 0x1p30f);
      indices[axis] = floorf(position);
      // The hardware's weights have 8 fractional bits.
      weights[axis] = rintf((position - indices[axis]) * 256) / 256;
    }

    const int corner_count = descriptor_.linear_filter ? 1 << kRank : 1;
    uint4 texel = {};
    float4 sum = {};
#pragma unroll 1
    for (int corner = 0; corner < corner_count; ++corner) {
      int at[3] = {0, 0, first_slice};
      float weight = 1;
      for (int axis = 0; axis < kRank; ++axis) {
        const int is_upper = corner >> axis & 1;
        at[axis] = MapIndex(indices[axis] + is_upper, axis, is_cubemap);
        weight *= is_upper ? weights[axis] : 1 - weights[axis];
      }
      texel =
          (at[0] | at[1] | at[2]) < 0 ? GetBorder() : Load(at[0], at[1], at[2]);
      const float4 value = BitCast<float4>(texel);
      if (weight != 0) {
        sum = {sum.x + weight * value.x, sum.y + weight * value.y,
               sum.z + weight * value.z, sum.w + weight * value.w};
      }
    }
    return descriptor_.linear_filter ? BitCast<uint4>(sum) : texel;
  }

  __ACCEL_INLINE uint4 SampleCubemap(float3 direction, int layer) const {
    const auto [x, y, z] = direction;
    const float major = fmaxf(fabsf(x), fmaxf(fabsf(y), fabsf(z)));
    const auto sample = [&](int face, float s, float t) {
      return float3{s, t, static_cast<float>(face)};
    };
    const float3 at =
        major == fabsf(z)   ? sample(z < 0 ? 5 : 4, z < 0 ? -x : x, -y)
        : major == fabsf(y) ? sample(y < 0 ? 3 : 2, x, y < 0 ? -z : z)
                            : sample(x < 0 ? 1 : 0, x < 0 ? z : -z, -y);
    const float scale = descriptor_.normalized_coordinates
                            ? 0.5f
                            : 0.5f * descriptor_.extent[0];
    return Sample<2>(
        {(at.x / major + 1) * scale, (at.y / major + 1) * scale, 0},
        6 * layer + static_cast<int>(at.z), true);
  }

  // Returns the address of a surface's `T` whose x is in bytes. If that is out
  // of range, it returns the nearest one with `should_clamp`, and else null.
  template <typename T>
  __ACCEL_INLINE T* FindElement(int x, int y, int z, bool should_clamp) const {
    const int last_x = descriptor_.extent[0] * GetTexelSize() - sizeof(T);
    const int3 at = {min(max(x, 0), last_x),
                     min(max(y, 0), descriptor_.extent[1] - 1),
                     min(max(z, 0), descriptor_.extent[2] - 1)};
    if (!should_clamp && (at.x != x || at.y != y || at.z != z)) return nullptr;
    return reinterpret_cast<T*>(GetRow(at.y, at.z) + at.x);
  }

 private:
  __ACCEL_INLINE int GetTexelSize() const {
    return descriptor_.channel_count * descriptor_.channel_size;
  }
  __ACCEL_INLINE unsigned long long GetRow(int y, int z) const {
    return descriptor_.data + z * descriptor_.slice_pitch +
           y * descriptor_.row_pitch;
  }

  // Applies the address mode to `index`. Returns -1 for the border.
  __ACCEL_INLINE int MapIndex(int index, int axis, bool must_clamp) const {
    const int size = descriptor_.extent[axis];
    if (index >= 0 && index < size) return index;
    const auto mode =
        must_clamp ? Descriptor::kClamp : descriptor_.address_mode[axis];
    if (mode == Descriptor::kBorder) return -1;
    // Wrapping and mirroring apply only to normalized coordinates.
    if (mode == Descriptor::kClamp || !descriptor_.normalized_coordinates)
      return index < 0 ? 0 : size - 1;
    const int period = mode == Descriptor::kWrap ? size : 2 * size;
    const int phase = (index % period + period) % period;
    return phase < size ? phase : period - 1 - phase;
  }

  __ACCEL_INLINE uint4 GetBorder() const {
    const float* const color = descriptor_.border_color;
    return BitCast<uint4>(float4{color[0], color[1], color[2], color[3]});
  }

  __ACCEL_INLINE uint4 Load(int x, int y, int z) const {
    const unsigned long long texel = GetRow(y, z) + 1ULL * x * GetTexelSize();
    unsigned channels[4] = {};
    for (int i = 0; i < 4; ++i) {
      if (i < descriptor_.channel_count)
        channels[i] = LoadChannel(texel + i * descriptor_.channel_size);
    }
    return {channels[0], channels[1], channels[2], channels[3]};
  }

  // Returns the bits of a 32-bit integer or of a float.
  __ACCEL_INLINE unsigned LoadChannel(unsigned long long address) const {
    if (descriptor_.channel_size == 4)
      return *reinterpret_cast<const unsigned*>(address);
    const int width = 8 * descriptor_.channel_size;
    int value = width == 8 ? *reinterpret_cast<const unsigned char*>(address)
                           : *reinterpret_cast<const unsigned short*>(address);
    if (descriptor_.kind == Descriptor::kFloat) {
      return BitCast<unsigned, float>(BitCast<_Float16, unsigned short>(value));
    }
    const bool is_signed = descriptor_.kind == Descriptor::kSigned;
    if (is_signed && value >> (width - 1) != 0) value -= 1 << width;
    if (!descriptor_.normalized_values) return value;
    return BitCast<unsigned>(fmaxf(
        static_cast<float>(value) / ((1 << (width - is_signed)) - 1), -1.0f));
  }

  const Descriptor& descriptor_;
};

// The primitives of textures.h.
template <typename Channel>
struct TextureUnit {
  using Object = unsigned long long;
  static __ACCEL_INLINE uint4 Fetch(Object texture, int x) {
    return Sampler(texture).Fetch(x);
  }
  template <int kRank>
  static __ACCEL_INLINE uint4 Sample(Object texture, float3 point) {
    return Sampler(texture).Sample<kRank>(point, 0);
  }
  template <int kRank>
  static __ACCEL_INLINE uint4 SampleLayer(Object texture, float3 point,
                                          int layer) {
    return Sampler(texture).Sample<kRank>(point, layer);
  }
  static __ACCEL_INLINE uint4 SampleCubemap(Object texture, float3 direction) {
    return Sampler(texture).SampleCubemap(direction, 0);
  }
};

template <int kRank, typename T>
__ACCEL_INLINE void ReadSurface(T* value, unsigned long long surface, int3 at,
                                int mode) {
  const T* const element = Sampler(surface).FindElement<T>(
      at.x, at.y, at.z, mode == cudaBoundaryModeClamp);
  if (element == nullptr && mode == cudaBoundaryModeTrap) __builtin_trap();
  *value = element == nullptr ? T() : *element;
}

template <int kRank, typename T>
__ACCEL_INLINE void WriteSurface(T value, unsigned long long surface, int3 at,
                                 int mode) {
  T* const element = Sampler(surface).FindElement<T>(
      at.x, at.y, at.z, mode == cudaBoundaryModeClamp);
  if (element == nullptr && mode == cudaBoundaryModeTrap) __builtin_trap();
  if (element != nullptr) *element = value;
}

}  // namespace __accel

#endif  // ACCEL_COMPILER_DIALECT_LIBRARY_TEXTURE_SAMPLER_H_
