// The wider set in SYCL, on an in-order queue with shared memory. It is built as sycl_peer.cpp is.
#include <sycl/sycl.hpp>

#include "suite.h"

using sycl::id, sycl::nd_item, sycl::nd_range, sycl::range;

static sycl::queue q{sycl::cpu_selector_v, sycl::property::queue::in_order{}};

template <class F> auto* filled(size_t n, F element) {
  auto* data = sycl::malloc_shared<decltype(element(n))>(n, q);
  for (size_t i = 0; i < n; ++i) data[i] = element(i);
  return data;
}

template <class T = float> T* zeros(size_t n) { return filled(n, [](size_t) { return T{}; }); }

static float* units(size_t n, u32 seed) { return filled(n, [=](size_t i) { return unit(i, seed); }); }

template <class T, class F> Outcome timed(const T* out, size_t n, F submit) {
  return measure(out, n, [&] { submit(), q.wait_and_throw(); });
}

template <class S, class F> Outcome matvec(F element) {
  size_t rows = 3072, n = 768;
  auto w = filled(rows * n, [=](size_t i) { return element(i, 1); });
  auto x = filled(n, [=](size_t i) { return element(i, 2); });
  S* y = zeros<S>(rows);
  return timed(y, rows, [&] {
    for (int round = 0; round < 8; ++round)
      q.parallel_for(rows, [=](size_t r) {
        S sum = 0;
        for (size_t k = 0; k < n; ++k) sum += S(w[r * n + k]) * S(x[k]);
        y[r] = sum;
      });
  });
}

template <bool transposed> Outcome gemm() {
  size_t n = 512;
  float *a = units(n * n, 1), *b = units(n * n, 2), *c = zeros(n * n);
  return timed(c, n * n, [&] {
    q.parallel_for(range{n, n}, [=](id<2> at) {
      size_t i = at[0], j = at[1];
      float sum = 0;
      for (size_t k = 0; k < n; ++k) sum += a[i * n + k] * b[transposed ? j * n + k : k * n + j];
      c[i * n + j] = sum;
    });
  });
}

static Outcome atax() {
  size_t n = 2000;
  float *a = units(n * n, 1), *x = units(n, 2), *ax = zeros(n), *y = zeros(n);
  return timed(y, n, [&] {
    q.parallel_for(n, [=](size_t i) {
      ax[i] = 0;
      for (size_t j = 0; j < n; ++j) ax[i] += a[i * n + j] * x[j];
    });
    q.parallel_for(n, [=](size_t j) {
      y[j] = 0;
      for (size_t i = 0; i < n; ++i) y[j] += a[i * n + j] * ax[i];
    });
  });
}

static Outcome kmeans() {
  size_t n = 50000, features = 34, clusters = 16;
  float *points = units(n * features, 1), *centres = units(clusters * features, 2);
  u32* labels = zeros<u32>(n);
  return timed(labels, n, [&] {
    q.parallel_for(n, [=](size_t i) {
      u32 label = 0;
      float least = 3e38f;
      for (size_t centre = 0; centre < clusters; ++centre) {
        float distance = 0;
        for (size_t f = 0; f < features; ++f) {
          float gap = points[i * features + f] - centres[centre * features + f];
          distance += gap * gap;
        }
        if (distance < least) label = centre, least = distance;
      }
      labels[i] = label;
    });
  });
}

static Outcome bilinear() {
  int n = 1024;
  auto image = reinterpret_cast<sycl::uchar4*>(filled(n * n, [](size_t i) { return mix(i, 1); }));
  struct Pixel {
    std::uint8_t channels[4];
    operator double() const { return 8 * channels[0] + 4 * channels[1] + 2 * channels[2] + channels[3]; }
  };
  Pixel* turned = zeros<Pixel>(n * n);
  return timed(turned, n * n, [&] {
    q.parallel_for(range<2>(n, n), [=](id<2> at) {
      float y = at[0], x = at[1], u = 0.8f * x - 0.3f * y + 200.0f, v = 0.3f * x + 0.8f * y;
      int c = sycl::floor(u), r = sycl::floor(v);
      Pixel pixel{};
      if (c >= 0 && r >= 0 && c < n - 1 && r < n - 1) {
        float s = u - c, t = v - r;
        sycl::uchar4 above[] = {image[r * n + c], image[r * n + c + 1]};
        sycl::uchar4 below[] = {image[(r + 1) * n + c], image[(r + 1) * n + c + 1]};
        for (int k = 0; k < 4; ++k) {
          float upper = above[0][k] * (1 - s) + above[1][k] * s;
          float lower = below[0][k] * (1 - s) + below[1][k] * s;
          pixel.channels[k] = upper * (1 - t) + lower * t;
        }
      }
      turned[at[0] * n + at[1]] = pixel;
    });
  });
}

static Outcome neighbours() {
  size_t n = 1 << 15, count = 64;
  auto atoms = filled(n, [](size_t i) { return 8 * sycl::float4{unit(i, 1), unit(i, 2), unit(i, 3), unit(i, 4)}; });
  u32* list = filled(count * n, [=](size_t i) { return u32((i + 1 + mix(i, 5) % 1024) % n); });
  float* forces = zeros(3 * n);
  return timed(forces, 3 * n, [&] {
    q.parallel_for(n, [=](size_t i) {
      sycl::float4 own = atoms[i];
      float force[3] = {};
      for (size_t k = 0; k < count; ++k) {
        sycl::float4 other = atoms[list[k * n + i]];
        float gap[] = {own[0] - other[0], own[1] - other[1], own[2] - other[2]};
        float square = gap[0] * gap[0] + gap[1] * gap[1] + gap[2] * gap[2] + 1;
        if (square < 16) {
          float inverse = 1 / square, sixth = inverse * inverse * inverse;
          for (int axis = 0; axis < 3; ++axis) force[axis] += gap[axis] * (inverse * sixth * (1.5f * sixth - 2));
        }
      }
      for (int axis = 0; axis < 3; ++axis) forces[3 * i + axis] = force[axis];
    });
  });
}

static Outcome fft() {
  struct Complex { float re, im; };
  size_t stages = 18, half = 1 << 17;
  Complex* signal = filled(2 * half, [](size_t i) { return Complex{unit(i, 1), unit(i, 2)}; });
  Complex* twiddles = filled(half, [=](size_t i) {
    return Complex{float(std::cos(-M_PI * i / half)), float(std::sin(-M_PI * i / half))};
  });
  Complex* spare[] = {zeros<Complex>(2 * half), zeros<Complex>(2 * half)};
  float* sizes = zeros(2 * half);
  return timed(sizes, 2 * half, [&] {
    Complex* from = signal;
    for (size_t stage = 0; stage < stages; from = spare[stage++ % 2]) {
      Complex* to = spare[stage % 2];
      size_t span = size_t{1} << stage, step = half >> stage;
      q.parallel_for(half, [=](size_t i) {
        size_t k = i & (span - 1);
        Complex a = from[i], b = from[i + half], w = twiddles[k * step];
        Complex turned{b.re * w.re - b.im * w.im, b.re * w.im + b.im * w.re};
        to[2 * i - k] = {a.re + turned.re, a.im + turned.im};
        to[2 * i - k + span] = {a.re - turned.re, a.im - turned.im};
      });
    }
    q.parallel_for(2 * half, [=](size_t i) { sizes[i] = sycl::fabs(from[i].re) + sycl::fabs(from[i].im); });
  });
}

static Outcome binary_search() {
  size_t n = 1 << 18, len = 1 << 16;
  float *sorted = filled(len, [=](size_t i) { return float(i) / len; }), *wanted = units(n, 1);
  u32* places = zeros<u32>(n);
  return timed(places, n, [&] {
    q.parallel_for(n, [=](size_t i) {
      size_t low = 0, high = len;
      while (low < high) {
        size_t middle = (low + high) / 2;
        if (sorted[middle] < wanted[i]) low = middle + 1; else high = middle;
      }
      places[i] = low;
    });
  });
}

static Outcome bitonic() {
  size_t n = 1 << 17;
  float *input = units(n, 1), *keys = zeros(n);
  return timed(keys, n, [&] {
    q.copy(input, keys, n);
    for (size_t run = 2; run <= n; run *= 2)
      for (size_t distance = run / 2; distance > 0; distance /= 2)
        q.parallel_for(n, [=](size_t i) {
          size_t partner = i ^ distance;
          if (partner > i) {
            float a = keys[i], b = keys[partner];
            if ((a > b) == ((i & run) == 0)) keys[i] = b, keys[partner] = a;
          }
        });
  });
}

static Outcome nearest() {
  size_t n = 4096, count = 1024;
  float *x = units(n, 1), *y = units(n, 2), *xs = units(count, 3), *ys = units(count, 4), *eighth = zeros(n);
  return timed(eighth, n, [&] {
    q.parallel_for(n, [=](size_t i) {
      float best[8] = {9, 9, 9, 9, 9, 9, 9, 9};
      for (size_t j = 0; j < count; ++j) {
        float dx = x[i] - xs[j], dy = y[i] - ys[j], square = dx * dx + dy * dy;
        if (square < best[7]) {
          int at = 7;
          for (; at > 0 && best[at - 1] > square; --at) best[at] = best[at - 1];
          best[at] = square;
        }
      }
      eighth[i] = best[7];
    });
  });
}

constexpr size_t kRows = 2048, kGroup = 256;

static Outcome layer_norm() {
  size_t n = 1024;
  float *x = units(kRows * n, 1), *gain = units(n, 2), *y = zeros(kRows * n);
  return timed(y, kRows * n, [&] {
    q.parallel_for(nd_range<1>(kRows * kGroup, kGroup), [=](nd_item<1> it) {
      size_t row = it.get_group(0) * n, me = it.get_local_id(0);
      float part = 0, squares = 0;
      for (size_t c = me; c < n; c += kGroup) part += x[row + c];
      float mean = sycl::reduce_over_group(it.get_group(), part, sycl::plus<>()) / n;
      for (size_t c = me; c < n; c += kGroup) squares += (x[row + c] - mean) * (x[row + c] - mean);
      float scale = 1 / sycl::sqrt(sycl::reduce_over_group(it.get_group(), squares, sycl::plus<>()) / n + 1e-5f);
      for (size_t c = me; c < n; c += kGroup) y[row + c] = (x[row + c] - mean) * scale * gain[c];
    });
  });
}

static Outcome softmax() {
  size_t n = 1024;
  float *x = units(kRows * n, 1), *y = zeros(kRows * n);
  return timed(y, kRows * n, [&] {
    q.parallel_for(nd_range<1>(kRows * kGroup, kGroup), [=](nd_item<1> it) {
      size_t row = it.get_group(0) * n, me = it.get_local_id(0);
      float most = -3e38f, sum = 0;
      for (size_t c = me; c < n; c += kGroup) most = sycl::fmax(most, x[row + c]);
      most = sycl::reduce_over_group(it.get_group(), most, sycl::maximum<>());
      for (size_t c = me; c < n; c += kGroup) sum += y[row + c] = sycl::exp(x[row + c] - most);
      float scale = 1 / sycl::reduce_over_group(it.get_group(), sum, sycl::plus<>());
      for (size_t c = me; c < n; c += kGroup) y[row + c] *= scale;
    });
  });
}

static Outcome shuffles() {
  size_t n = kRows * 1024;
  float *x = units(n, 1), *sums = zeros(n / 32);
  return timed(sums, n / 32, [&] {
    q.parallel_for(nd_range<1>(n, kGroup), [=](nd_item<1> it) [[sycl::reqd_sub_group_size(32)]] {
      size_t i = it.get_global_id(0);
      float sum = x[i];
      for (u32 distance : {16, 8, 4, 2, 1}) sum += sycl::permute_group_by_xor(it.get_sub_group(), sum, distance);
      if (i % 32 == 0) sums[i / 32] = sum;
    });
  });
}

static Outcome group_scan() {
  size_t n = 1 << 20;
  u32 *x = filled(n, [](size_t i) { return mix(i, 1) >> 28; }), *sums = zeros<u32>(n);
  return timed(sums, n, [&] {
    q.submit([&](sycl::handler& cgh) {
      sycl::local_accessor<u32> tree(2 * kGroup, cgh);
      cgh.parallel_for(nd_range<1>(n / 2, kGroup), [=](nd_item<1> it) {
        size_t i = it.get_global_id(0), me = it.get_local_id(0), span = 1;
        tree[2 * me] = x[2 * i], tree[2 * me + 1] = x[2 * i + 1];
        for (; span <= kGroup; span *= 2) {
          sycl::group_barrier(it.get_group());
          if (me < kGroup / span) tree[span * (2 * me + 2) - 1] += tree[span * (2 * me + 1) - 1];
        }
        if (me == 0) tree[2 * kGroup - 1] = 0;
        while (span /= 2) {
          sycl::group_barrier(it.get_group());
          if (me < kGroup / span) {
            size_t left = span * (2 * me + 1) - 1, right = span * (2 * me + 2) - 1;
            u32 carried = tree[left];
            tree[left] = tree[right], tree[right] += carried;
          }
        }
        sycl::group_barrier(it.get_group());
        sums[2 * i] = tree[2 * me], sums[2 * i + 1] = tree[2 * me + 1];
      });
    });
  });
}

static Outcome heat_3d() {
  size_t n = 192;
  float *old = units(n * n * n, 1), *next = zeros(n * n * n);
  return timed(next, n * n * n, [&] {
    q.parallel_for(range{n, n, n}, [=](id<3> at) {
      size_t z = at[0], y = at[1], x = at[2], i = (z * n + y) * n + x;
      if (z > 0 && y > 0 && x > 0 && z < n - 1 && y < n - 1 && x < n - 1) {
        float around = old[i - n * n] + old[i + n * n] + old[i - n] + old[i + n] + old[i - 1] + old[i + 1];
        next[i] = 0.25f * old[i] + 0.125f * around;
      }
    });
  });
}

static Outcome jacobi_flat() {
  size_t n = 1000;
  float *old = units(n * n, 1), *next = zeros(n * n);
  return timed(next, n * n, [&] {
    for (int round = 0; round < 4; ++round)
      q.parallel_for(n * n, [=](size_t i) {
        size_t y = i / n, x = i % n;
        if (y > 0 && x > 0 && y < n - 1 && x < n - 1)
          next[y * n + x] = old[y * n + x - 1] + old[y * n + x + 1] + old[(y - 1) * n + x] + old[(y + 1) * n + x];
      });
  });
}

static Outcome hotspot() {
  size_t n = 1024;
  float *old = units(n * n, 1), *power = units(n * n, 2), *next = zeros(n * n);
  return timed(next, n * n, [&] {
    for (int round = 0; round < 4; ++round)
      q.parallel_for(range{n, n}, [=](id<2> at) {
        size_t y = at[0], x = at[1];
        float own = old[y * n + x];
        float down = old[(y ? y - 1 : 0) * n + x] + old[std::min(y + 1, n - 1) * n + x];
        float across = old[y * n + (x ? x - 1 : 0)] + old[y * n + std::min(x + 1, n - 1)];
        next[y * n + x] = own + 0.5f * (power[y * n + x] + (0.1f * (down - 2 * own) + 0.2f * (across - 2 * own)));
      });
  });
}

static Outcome convolution() {
  int n = 1024, side = 7;
  float *image = units(n * n, 1), *filter = units(side * side, 2), *out = zeros(n * n);
  return timed(out, n * n, [&] {
    q.parallel_for(range<2>(n, n), [=](id<2> at) {
      float sum = 0;
      for (int i = 0; i < side; ++i)
        for (int j = 0; j < side; ++j) {
          int r = int(at[0]) + i - side / 2, c = int(at[1]) + j - side / 2;
          if (r >= 0 && r < n && c >= 0 && c < n) sum += image[r * n + c] * filter[i * side + j];
        }
      out[at[0] * n + at[1]] = sum;
    });
  });
}

static Outcome halo_tile() {
  size_t n = 1024;
  float *old = units(n * n, 1), *next = zeros(n * n);
  return timed(next, n * n, [&] {
    q.submit([&](sycl::handler& cgh) {
      sycl::local_accessor<float, 2> tile({18, 18}, cgh);
      cgh.parallel_for(nd_range<2>({n, n}, {16, 16}), [=](nd_item<2> it) {
        for (size_t at = it.get_local_linear_id(); at < 18 * 18; at += 256) {
          size_t r = std::clamp<size_t>(16 * it.get_group(0) + at / 18, 1, n) - 1;
          size_t c = std::clamp<size_t>(16 * it.get_group(1) + at % 18, 1, n) - 1;
          tile[at / 18][at % 18] = old[r * n + c];
        }
        sycl::group_barrier(it.get_group());
        size_t y = it.get_local_id(0), x = it.get_local_id(1);
        next[it.get_global_linear_id()] = tile[y][x + 1] + tile[y + 2][x + 1] + tile[y + 1][x] + tile[y + 1][x + 2];
      });
    });
  });
}

static Outcome pathfinder() {
  size_t rows = 32, n = 200000;
  u32 *wall = filled(rows * n, [](size_t i) { return mix(i, 1) >> 28; }), *costs = zeros<u32>(n), *spare = zeros<u32>(n);
  return timed(costs, n, [&] {
    q.parallel_for(n, [=](size_t c) { costs[c] = 0; });
    u32 *old = costs, *next = spare;
    for (size_t row = 0; row < rows; ++row, std::swap(old, next))
      q.parallel_for(n, [=](size_t c) {
        u32 left = c > 0 ? old[c - 1] : old[c], right = c + 1 < n ? old[c + 1] : old[c];
        next[c] = wall[row * n + c] + sycl::min(sycl::min(left, old[c]), right);
      });
  });
}

static Outcome floyd() {
  size_t n = 256;
  u32 *edges = filled(n * n, [](size_t i) { return 1 + mix(i, 1) % 1000; }), *paths = zeros<u32>(n * n);
  return timed(paths, n * n, [&] {
    q.copy(edges, paths, n * n);
    for (size_t k = 0; k < n; ++k)
      q.parallel_for(range{n, n}, [=](id<2> at) {
        u32 through = paths[at[0] * n + k] + paths[k * n + at[1]];
        if (through < paths[at[0] * n + at[1]]) paths[at[0] * n + at[1]] = through;
      });
  });
}

template <class F> Outcome map_doubles(F f) {
  size_t n = 1 << 20;
  auto doubles = [=](u32 seed) { return filled(n, [=](size_t i) { return 0.5 + 20.0 * unit(i, seed); }); };
  double *x = doubles(1), *y = doubles(2), *out = zeros<double>(n);
  return timed(out, n, [&] { q.parallel_for(n, [=](size_t i) { out[i] = f(x[i], y[i]); }); });
}

static Outcome grid_stride() {
  size_t n = 4000000;
  float *x = units(n, 1), *y = units(n, 2), *out = zeros(n);
  return timed(out, n, [&] {
    q.parallel_for(nd_range<1>(80 * 256, 256), [=](nd_item<1> it) {
      for (size_t i = it.get_global_id(0); i < n; i += it.get_global_range(0)) out[i] = 0.5f * x[i] + y[i];
    });
  });
}

int main(int argc, char** argv) {
  return run_named(argc, argv, {
      {"matvec", [] { return matvec<float>(unit); }},
      {"matvec_i8", [] { return matvec<int>([](size_t i, u32 seed) { return std::int8_t(mix(i, seed) >> 24); }); }},
      {"powf_f64", [] { return map_doubles([](double x, double y) { return sycl::pow(x, 0.1 * y); }); }},
      {"sin_f64", [] { return map_doubles([](double x, double) { return sycl::sin(x); }); }},
      {"gemm", gemm<false>}, {"gemm_transposed", gemm<true>}, {"atax", atax}, {"kmeans", kmeans},
      {"bilinear", bilinear}, {"neighbours", neighbours}, {"fft", fft}, {"binary_search", binary_search},
      {"bitonic", bitonic}, {"nearest", nearest}, {"layer_norm", layer_norm}, {"softmax", softmax},
      {"shuffles", shuffles}, {"group_scan", group_scan}, {"heat_3d", heat_3d}, {"jacobi_flat", jacobi_flat},
      {"hotspot", hotspot}, {"convolution", convolution}, {"halo_tile", halo_tile}, {"pathfinder", pathfinder},
      {"floyd", floyd}, {"grid_stride", grid_stride},
  });
}
