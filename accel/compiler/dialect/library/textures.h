// The device functions of texture and surface objects.

#ifndef ACCEL_COMPILER_DIALECT_LIBRARY_TEXTURES_H_
#define ACCEL_COMPILER_DIALECT_LIBRARY_TEXTURES_H_

#include <type_traits>

enum cudaSurfaceBoundaryMode {
  cudaBoundaryModeZero,
  cudaBoundaryModeClamp,
  cudaBoundaryModeTrap,
};

#ifdef ACCEL_TARGET_NVIDIA
#include "texture_ptx.h"
#else
#include "texture_sampler.h"
#endif

namespace __accel {

// The channel type of a scalar or vector texel.
template <typename Texel, typename = void>
struct ChannelOf {
  using Type = Texel;
};
template <typename Texel>
struct ChannelOf<Texel, std::void_t<decltype(Texel::x)>> {
  using Type = decltype(Texel::x);
};

// Narrows the four 32-bit channels that a TextureUnit returns.
template <typename Texel>
__ACCEL_INLINE Texel MakeTexel(uint4 texel) {
  using Channel = typename ChannelOf<Texel>::Type;
  static_assert(
      std::is_arithmetic_v<Channel> && sizeof(Channel) <= 4,
      "a texel's channels must be floats, or integers of at most 32 bits");
  const unsigned words[] = {texel.x, texel.y, texel.z, texel.w};
  struct {
    Bits<Channel> at[sizeof(Texel) / sizeof(Channel)];
  } channels;
  for (size_t i = 0; i < sizeof(Texel) / sizeof(Channel); ++i)
    channels.at[i] = words[i];
  return BitCast<Texel>(channels);
}

}  // namespace __accel

// Defines `name`, and its form that stores the texel through a pointer.
#define __ACCEL_TEXTURE(name, call, ...)                                       \
  template <typename Texel>                                                    \
  __ACCEL_INLINE Texel name(unsigned long long texture, __VA_ARGS__) {         \
    return __accel::MakeTexel<Texel>(                                          \
        __accel::TextureUnit<typename __accel::ChannelOf<Texel>::Type>::call); \
  }                                                                            \
  template <typename Texel, typename... Coordinates>                           \
  __ACCEL_INLINE void name(Texel* texel, unsigned long long texture,           \
                           Coordinates... coordinates) {                       \
    *texel = name<Texel>(texture, coordinates...);                             \
  }
__ACCEL_TEXTURE(tex1Dfetch, Fetch(texture, x), int x)
__ACCEL_TEXTURE(tex1D, template Sample<1>(texture, {x, 0, 0}), float x)
__ACCEL_TEXTURE(tex2D, template Sample<2>(texture, {x, y, 0}), float x, float y)
__ACCEL_TEXTURE(tex3D, template Sample<3>(texture, {x, y, z}), float x, float y,
                float z)
__ACCEL_TEXTURE(tex1DLayered,
                template SampleLayer<1>(texture, {x, 0, 0}, layer), float x,
                int layer)
__ACCEL_TEXTURE(tex2DLayered,
                template SampleLayer<2>(texture, {x, y, 0}, layer), float x,
                float y, int layer)
__ACCEL_TEXTURE(texCubemap, SampleCubemap(texture, {x, y, z}), float x, float y,
                float z)
#undef __ACCEL_TEXTURE

// `x` counts bytes.
#define __ACCEL_SURFACE(rank, y_value, z_value, ...)                          \
  template <typename T>                                                       \
  __ACCEL_INLINE void surf##rank##Dread(T* value, unsigned long long surface, \
                                        __VA_ARGS__,                          \
                                        int mode = cudaBoundaryModeTrap) {    \
    __accel::ReadSurface<rank>(value, surface, {x, y_value, z_value}, mode);  \
  }                                                                           \
  template <typename T>                                                       \
  __ACCEL_INLINE T surf##rank##Dread(unsigned long long surface, __VA_ARGS__, \
                                     int mode = cudaBoundaryModeTrap) {       \
    T value;                                                                  \
    __accel::ReadSurface<rank>(&value, surface, {x, y_value, z_value}, mode); \
    return value;                                                             \
  }                                                                           \
  template <typename T>                                                       \
  __ACCEL_INLINE void surf##rank##Dwrite(T value, unsigned long long surface, \
                                         __VA_ARGS__,                         \
                                         int mode = cudaBoundaryModeTrap) {   \
    __accel::WriteSurface<rank>(value, surface, {x, y_value, z_value}, mode); \
  }
__ACCEL_SURFACE(1, 0, 0, int x)
__ACCEL_SURFACE(2, y, 0, int x, int y)
__ACCEL_SURFACE(3, y, z, int x, int y, int z)
#undef __ACCEL_SURFACE

#endif  // ACCEL_COMPILER_DIALECT_LIBRARY_TEXTURES_H_
