// Runs the kernels of suite.ispc on OpenMP's threads.
#include <cstdlib>

#include "suite.h"
#include "suite_ispc.h"

constexpr int kRows = 2048, kCols = 1024;

template <class F> float* filled(size_t n, F element) {
  auto* data = static_cast<float*>(std::aligned_alloc(64, n * sizeof(float)));
  for (size_t i = 0; i < n; ++i) data[i] = element(i);
  return data;
}

static float* units(size_t n, u32 seed) { return filled(n, [=](size_t i) { return unit(i, seed); }); }

// Measures `task(out, part)` for each of `first..end`.
template <class F> Outcome in_parallel(size_t n, int first, int end, F task) {
  float* out = filled(n, [](size_t) { return 0; });
  return measure(out, n, [&] {
#pragma omp parallel for
    for (int part = first; part < end; ++part) task(out, part);
  });
}

// Measures `task(x, y)` for each row of the input and its row of `outputs` numbers.
template <class F> Outcome by_rows(size_t outputs, F task) {
  float* x = units(kRows * kCols, 1);
  return in_parallel(kRows * outputs, 0, kRows, [=](float* y, int r) { task(x + r * kCols, y + r * outputs); });
}

int main(int argc, char** argv) {
  return run_named(argc, argv, {
      {"layer_norm", [] {
         return by_rows(kCols, [gain = units(kCols, 2)](float* x, float* y) { ispc::layer_norm_row(x, gain, y, kCols); });
       }},
      {"softmax", [] { return by_rows(kCols, [](float* x, float* y) { ispc::softmax_row(x, y, kCols); }); }},
      {"shuffles", [] { return by_rows(kCols / 32, [](float* x, float* y) { ispc::sums_of_32(x, y, kCols / 32); }); }},
      {"heat_3d", [] {
         const int n = 192;
         return in_parallel(n * n * n, 1, n - 1, [old = units(n * n * n, 1)](float* next, int z) {
           ispc::heat_plane(old, next, n, z);
         });
       }},
  });
}
