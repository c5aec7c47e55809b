// What a texture or surface object points to on every target but NVIDIA's. Host
// code can include this header.

#ifndef ACCEL_COMPILER_DIALECT_LIBRARY_TEXTURE_DESCRIPTOR_H_
#define ACCEL_COMPILER_DIALECT_LIBRARY_TEXTURE_DESCRIPTOR_H_

namespace accel {

// The enumerators have the values of CUDA's.
struct TextureDescriptor {
  enum Kind : unsigned char { kSigned, kUnsigned, kFloat };
  enum AddressMode : unsigned char { kWrap, kClamp, kMirror, kBorder };

  // The address of the texels, which the device can access.
  unsigned long long data;
  // In bytes. A layer or a cubemap's face is a slice.
  unsigned long long row_pitch;
  unsigned long long slice_pitch;
  // In texels; 1 for an unused dimension.
  int extent[3];
  float border_color[4];
  Kind kind;
  // 1, 2 or 4.
  unsigned char channel_count;
  // In bytes: 1, 2 or 4.
  unsigned char channel_size;
  AddressMode address_mode[3];
  bool linear_filter;
  bool normalized_coordinates;
  // Whether integers are read as floats from 0 or -1 to 1.
  bool normalized_values;
};

}  // namespace accel

#endif  // ACCEL_COMPILER_DIALECT_LIBRARY_TEXTURE_DESCRIPTOR_H_
