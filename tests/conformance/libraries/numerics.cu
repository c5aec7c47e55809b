#include <cuComplex.h>
#include <curand_kernel.h>
#include <hip/hip_complex.h>
#include <math_constants.h>

TEST(ComputesWithComplexNumbers) {
  const float one = report[2] + 1;
  const cuComplex a = make_cuComplex(3 * one, 4), b = make_cuComplex(one, -1);
  CHECK(cuCabsf(a) == 5 && cuCimagf(cuConjf(a)) == -4);
  CHECK(cuCaddf(a, b).x == 4 && cuCsubf(a, b).y == 5);
  CHECK(cuCmulf(a, b).x == 7 && hipCmulf(a, b).y == 1);
  CHECK(cuCfmaf(a, b, a).x == 10 && cuCfmaf(a, b, a).y == 5);
  // The square of this divisor is not a finite float.
  const cuComplex quotient =
      cuCdivf({0x3p100f, 0x4p100f}, {0x1p100f * one, -0x1p100f});
  CHECK(quotient.x == -0.5f && quotient.y == 3.5f);
  CHECK(hipCreal(hipCdiv(cuComplexFloatToDouble(a),
                         make_hipDoubleComplex(0, 2))) == 2);
  CHECK(isinf(CUDART_INF_F) && fabsf(cosf(CUDART_PI_F * one) + 1) < 1e-6f);
}

// The first results of cuRAND 10.4 for a seed, subsequence and offset.
struct Draws {
  unsigned integers[2];
  float uniform;
  double uniform_double;
  float normals[2];
  double normal_double;
};

template <typename State>
__device__ void CheckDraws(int* report, const Draws (&draws)[3]) {
  // The vectorizer of Intel's CPU runtime drops a local array's zero elements.
  static constexpr unsigned long long kArguments[3][3] = {
      {1234, 0, 0},
      {0x123456789ABCDEF, 77, 5},
      {9, (1ULL << 40) + 3, (1ULL << 33) + 2}};
  const int index = GetRank();
  if (index >= 3) return;
  const Draws& expected = draws[index];
  State state;
  curand_init(kArguments[index][0], kArguments[index][1], kArguments[index][2],
              &state);
  for (const unsigned integer : expected.integers)
    CHECK(curand(&state) == integer);
  CHECK(curand_uniform(&state) == expected.uniform);
  CHECK(curand_uniform_double(&state) == expected.uniform_double);
  for (const float normal : expected.normals)
    CHECK(fabsf(curand_normal(&state) - normal) < 1e-5f);
  CHECK(fabs(curand_normal_double(&state) - expected.normal_double) < 1e-13);
}

TEST(DrawsFromXorwow) {
  CheckDraws<curandState>(report, {{{624778773u, 1867875844u},
                                    0x1.bdcdb6p-1f,
                                    0x1.b6d4d2425b394p-1,
                                    {0.9916809f, 0.3125731f},
                                    -0.719816680624597},
                                   {{1408049229u, 3055132581u},
                                    0x1.6e9c2ap-2f,
                                    0x1.efa050891b8f2p-3,
                                    {2.1028643f, -1.1634301f},
                                    0.520151778090476},
                                   {{777092513u, 1850077812u},
                                    0x1.aa9554p-1f,
                                    0x1.423867901c3d1p-2,
                                    {-1.3498409f, -0.1438466f},
                                    -1.237402930149086}});
}

TEST(DrawsFromPhilox) {
  CheckDraws<curandStatePhilox4_32_10_t>(report, {{{546353992u, 3665621163u},
                                                   0x1.100642p-2f,
                                                   0x1.97948e1ep-1,
                                                   {0.6330829f, 0.7433671f},
                                                   -0.218767477911665},
                                                  {{907976084u, 3786201675u},
                                                   0x1.3eb232p-2f,
                                                   0x1.4025c7e6p-1,
                                                   {0.9973076f, 1.3949038f},
                                                   -0.932043433550427},
                                                  {{462859288u, 712575614u},
                                                   0x1.1dc3bp-1f,
                                                   0x1.f6f149ep-1,
                                                   {-0.3957753f, 1.2820816f},
                                                   0.243490889839411}});
}
