// Times kernels without barriers on `cpu` beside the same loops under OpenMP.

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdint>
#include <cstdio>
#include <exception>
#include <functional>
#include <stdexcept>
#include <thread>

#include "accel/accel.hpp"
#include "tools/kernel_bench/loops_bundle.h"

namespace {

constexpr int kCount = 1 << 24;
constexpr uint32_t kBlockThreads = 256;
constexpr float kFactor = 0.5F;

void Saxpy(float* y, const float* x, float a, int n) {
#pragma omp parallel for
  for (int i = 0; i < n; ++i) y[i] = a * x[i] + y[i];
}

void Polynomial(float* y, const float* x, float a, int n) {
#pragma omp parallel for
  for (int i = 0; i < n; ++i) {
    float sum = a;
    for (int power = 0; power < 16; ++power) sum = sum * x[i] + a;
    y[i] = sum;
  }
}

void Sigmoid(float* y, const float* x, float a, int n) {
#pragma omp parallel for
  for (int i = 0; i < n; ++i) y[i] = a / (1 + expf(-x[i]));
}

double MeasureMinMilliseconds(const std::function<void()>& run) {
  // The other runtime's threads spin for a while after their last work.
  std::this_thread::sleep_for(std::chrono::milliseconds(200));
  std::chrono::duration<double, std::milli> best = std::chrono::hours(1);
  for (int i = 0; i < 41; ++i) {
    const auto start = std::chrono::steady_clock::now();
    run();
    best = std::min<decltype(best)>(best,
                                    std::chrono::steady_clock::now() - start);
  }
  return best.count();
}

void CompareTimes(const char* name,
                  void (*loop)(float*, const float*, float, int)) {
  const accel::Device cpu = accel::OpenDevice("cpu");
  const accel::Stream stream = cpu.CreateStream();
  const accel::Kernel kernel =
      cpu.LoadModule({.image = accel::LoopsBundle()}).GetKernel(name);
  const accel::Buffer memory = cpu.AllocateHost(3 * sizeof(float) * kCount);
  auto* const x = reinterpret_cast<float*>(memory.data());
  float* const y = x + kCount;
  float* const expected = y + kCount;
  for (int i = 0; i < kCount; ++i) {
    x[i] = y[i] = expected[i] = static_cast<float>(i % 64) / 64;
  }

  const double openmp_ms =
      MeasureMinMilliseconds([&] { loop(expected, x, kFactor, kCount); });
  const double accel_ms = MeasureMinMilliseconds([&] {
    stream.Launch(kernel,
                  {.grid = {kCount / kBlockThreads}, .block = {kBlockThreads}},
                  y, x, kFactor, kCount);
    stream.Synchronize();
  });
  if (!std::equal(y, y + kCount, expected, [](float a, float b) {
        return std::abs(a - b) <= 1e-5F * b;
      })) {
    throw std::runtime_error("the results differ");
  }
  std::printf("%-12s accel %7.2f ms   OpenMP %7.2f ms   %.2f times the time\n",
              name, accel_ms, openmp_ms, accel_ms / openmp_ms);
}

}  // namespace

int main() try {
  CompareTimes("saxpy", Saxpy);
  CompareTimes("polynomial", Polynomial);
  CompareTimes("sigmoid", Sigmoid);
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
