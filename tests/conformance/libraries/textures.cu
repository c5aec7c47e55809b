#include <accel/dialect/library/texture_descriptor.h>

using Texture = accel::TextureDescriptor;

// Describes 4 by 2 by 6 texels of one channel in `scratch`, whose values count
// up from `first`.
template <typename T>
__device__ Texture& MakeTexture(char* scratch, Texture::Kind kind,
                                int first = 0) {
  T* const texels = reinterpret_cast<T*>(scratch + 256);
  for (int i = 0; i < 48; ++i) texels[i] = first + i;
  return *new (scratch) Texture{.data = reinterpret_cast<size_t>(texels),
                                .row_pitch = 4 * sizeof(T),
                                .slice_pitch = 8 * sizeof(T),
                                .extent = {4, 2, 6},
                                .kind = kind,
                                .channel_count = 1,
                                .channel_size = sizeof(T)};
}

TEST(AddressesAndFilters) {
  if (blockIdx.x + GetRank() != 0) return;
  Texture& texture = MakeTexture<float>(scratch, Texture::kFloat);
  const auto object = reinterpret_cast<cudaTextureObject_t>(&texture);
  CHECK(tex1Dfetch<float>(object, 3) == 3 && tex1Dfetch<float>(object, 4) == 0);
  CHECK(tex2D<float>(object, 2.9f, 1) == 6 && tex2D<float>(object, 9, -1) == 3);
  CHECK(tex3D<float>(object, 1, 1, 2) == 21);
  CHECK(tex2DLayered<float>(object, 1, 0, 5) == 41);

  texture.normalized_coordinates = true;
  CHECK(texCubemap<float>(object, 0.1f, -1, 0.9f) == 3 * 8 + 2);
  CHECK(tex1D<float>(object, 1.3f) == 1 && tex1D<float>(object, -0.1f) == 3);
  texture.address_mode[0] = Texture::kMirror;
  CHECK(tex1D<float>(object, 1.3f) == 2 && tex1D<float>(object, -0.1f) == 0);
  texture.address_mode[0] = Texture::kBorder;
  texture.border_color[0] = 8;
  CHECK(tex1D<float>(object, 1.3f) == 8);

  texture.normalized_coordinates = false;
  texture.linear_filter = true;
  CHECK(tex2D<float>(object, 1.75f, 1) == 3.25f &&
        tex1D<float>(object, 0) == 4);
  CHECK(tex1D<float>(object, 0.8f) == 77 / 256.0f);
}

TEST(ConvertsChannels) {
  if (blockIdx.x + GetRank() != 0) return;
  Texture& texture = MakeTexture<signed char>(scratch, Texture::kSigned, -128);
  const auto object = reinterpret_cast<cudaTextureObject_t>(&texture);
  texture.channel_count = 4;
  char4 texel;
  tex1Dfetch(&texel, object, 1);
  CHECK(texel.x == -124 && texel.w == -121);
  texture.normalized_values = true;
  CHECK(tex1Dfetch<float4>(object, 0).x == -1);
  texture.kind = Texture::kUnsigned;
  CHECK(fabsf(tex1Dfetch<float4>(object, 0).y - 129 / 255.0f) < 1e-6f);
}

TEST(ReadsAndWritesSurfaces) {
  if (blockIdx.x + GetRank() != 0) return;
  const auto object = reinterpret_cast<cudaSurfaceObject_t>(
      &MakeTexture<int>(scratch, Texture::kSigned));
  surf2Dwrite(70, object, 3 * sizeof(int), 1);
  surf2Dwrite(80, object, 4 * sizeof(int), 0, cudaBoundaryModeZero);
  CHECK(surf2Dread<int>(object, 0, 1) == 4);
  CHECK(surf2Dread<int>(object, 400, 9, cudaBoundaryModeClamp) == 70);
  CHECK(surf3Dread<int>(object, 0, 1, 6, cudaBoundaryModeZero) == 0);
  CHECK(surf3Dread<int2>(object, 8, 0, 1).y == 11);
}
