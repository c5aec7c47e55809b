// The primitives of textures.h on NVIDIA's texture units.

#ifndef ACCEL_COMPILER_DIALECT_LIBRARY_TEXTURE_PTX_H_
#define ACCEL_COMPILER_DIALECT_LIBRARY_TEXTURE_PTX_H_

namespace __accel {

template <typename Channel>
struct TextureUnit {
  using Object = unsigned long long;

// Executes tex for `geometry`, with the type of `Channel` and four coordinates.
#define __ACCEL_TEX_AS(type, geometry, coordinate_type, operands, ...) \
  asm("tex." geometry ".v4." type "." coordinate_type                  \
      " {%0, %1, %2, %3}, [%4, {" operands "}];"                       \
      : "=r"(texel.x), "=r"(texel.y), "=r"(texel.z), "=r"(texel.w)     \
      : "l"(texture), __VA_ARGS__)
#define __ACCEL_TEX(...)                        \
  uint4 texel;                                  \
  if constexpr (__is_floating_point(Channel)) { \
    __ACCEL_TEX_AS("f32", __VA_ARGS__);         \
  } else if constexpr (__is_signed(Channel)) {  \
    __ACCEL_TEX_AS("s32", __VA_ARGS__);         \
  } else {                                      \
    __ACCEL_TEX_AS("u32", __VA_ARGS__);         \
  }                                             \
  return texel

  static __ACCEL_INLINE uint4 Fetch(Object texture, int x) {
    __ACCEL_TEX("1d", "s32", "%5", "r"(x));
  }
  template <int kRank>
  static __ACCEL_INLINE uint4 Sample(Object texture, float3 point) {
    if constexpr (kRank == 1) {
      __ACCEL_TEX("1d", "f32", "%5", "f"(point.x));
    } else if constexpr (kRank == 2) {
      __ACCEL_TEX("2d", "f32", "%5, %6", "f"(point.x), "f"(point.y));
    } else {
      __ACCEL_TEX("3d", "f32", "%5, %6, %7, %7", "f"(point.x), "f"(point.y),
                  "f"(point.z));
    }
  }
  template <int kRank>
  static __ACCEL_INLINE uint4 SampleLayer(Object texture, float3 point,
                                          int layer) {
    if constexpr (kRank == 1) {
      __ACCEL_TEX("a1d", "f32", "%5, %6", "r"(layer), "f"(point.x));
    } else {
      __ACCEL_TEX("a2d", "f32", "%5, %6, %7, %7", "r"(layer), "f"(point.x),
                  "f"(point.y));
    }
  }
  static __ACCEL_INLINE uint4 SampleCubemap(Object texture, float3 direction) {
    __ACCEL_TEX("cube", "f32", "%5, %6, %7, %7", "f"(direction.x),
                "f"(direction.y), "f"(direction.z));
  }

#undef __ACCEL_TEX
#undef __ACCEL_TEX_AS
};

// A surface instruction moves up to 16 bytes. Values of 1 or 2 bytes use the
// low bits of the first word.
#define __ACCEL_SURFACE_MODE(ACCESS, form, coordinates, words) \
  if (mode == cudaBoundaryModeTrap) {                          \
    ACCESS(form ".trap", coordinates, words);                  \
  } else if (mode == cudaBoundaryModeClamp) {                  \
    ACCESS(form ".clamp", coordinates, words);                 \
  } else {                                                     \
    ACCESS(form ".zero", coordinates, words);                  \
  }
#define __ACCEL_SURFACE_SIZE(ACCESS, geometry, coordinates)                 \
  if constexpr (sizeof(T) == 1) {                                           \
    __ACCEL_SURFACE_MODE(ACCESS, geometry ".b8", coordinates, "%0")         \
  } else if constexpr (sizeof(T) == 2) {                                    \
    __ACCEL_SURFACE_MODE(ACCESS, geometry ".b16", coordinates, "%0")        \
  } else if constexpr (sizeof(T) == 4) {                                    \
    __ACCEL_SURFACE_MODE(ACCESS, geometry ".b32", coordinates, "%0")        \
  } else if constexpr (sizeof(T) == 8) {                                    \
    __ACCEL_SURFACE_MODE(ACCESS, geometry ".v2.b32", coordinates, "%0, %1") \
  } else {                                                                  \
    __ACCEL_SURFACE_MODE(ACCESS, geometry ".v4.b32", coordinates,           \
                         "%0, %1, %2, %3")                                  \
  }
#define __ACCEL_SURFACE(ACCESS)                          \
  if constexpr (kRank == 1) {                            \
    __ACCEL_SURFACE_SIZE(ACCESS, "1d", "%5")             \
  } else if constexpr (kRank == 2) {                     \
    __ACCEL_SURFACE_SIZE(ACCESS, "2d", "%5, %6")         \
  } else {                                               \
    __ACCEL_SURFACE_SIZE(ACCESS, "3d", "%5, %6, %7, %7") \
  }
#define __ACCEL_LOAD(form, coordinates, words)                          \
  asm volatile("suld.b." form " {" words "}, [%4, {" coordinates "}];"  \
               : "=r"(data.x), "=r"(data.y), "=r"(data.z), "=r"(data.w) \
               : "l"(surface), "r"(at.x), "r"(at.y), "r"(at.z)          \
               : "memory")
#define __ACCEL_STORE(form, coordinates, words)                        \
  asm volatile("sust.b." form " [%4, {" coordinates "}], {" words "};" \
               :                                                       \
               : "r"(data.x), "r"(data.y), "r"(data.z), "r"(data.w),   \
                 "l"(surface), "r"(at.x), "r"(at.y), "r"(at.z)         \
               : "memory")

template <int kRank, typename T>
__ACCEL_INLINE void ReadSurface(T* value, unsigned long long surface, int3 at,
                                int mode) {
  uint4 data;
  __ACCEL_SURFACE(__ACCEL_LOAD)
  __builtin_memcpy(value, &data, sizeof(T));
}

template <int kRank, typename T>
__ACCEL_INLINE void WriteSurface(T value, unsigned long long surface, int3 at,
                                 int mode) {
  uint4 data = {};
  __builtin_memcpy(&data, &value, sizeof(T));
  __ACCEL_SURFACE(__ACCEL_STORE)
}

#undef __ACCEL_STORE
#undef __ACCEL_LOAD
#undef __ACCEL_SURFACE
#undef __ACCEL_SURFACE_SIZE
#undef __ACCEL_SURFACE_MODE

}  // namespace __accel

#endif  // ACCEL_COMPILER_DIALECT_LIBRARY_TEXTURE_PTX_H_
