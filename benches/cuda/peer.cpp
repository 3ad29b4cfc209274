// Runs kernels.cu through the raw driver API, checks the results, and prints name, median and unit.
//
// Usage: cuda_peer MODULE [--once] WORKLOAD...
//
// MODULE is a cubin or PTX. A sample is the wall time from the first launch to the end of the wait.
// `--once` takes one sample with no warm-up.
#include <cuda.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <iterator>
#include <map>
#include <string>
#include <vector>

#include "workloads.h"

namespace {

#define CHECK(call) check(call, #call)
void check(CUresult status, const char* call) {
  if (status == CUDA_SUCCESS) return;
  std::fprintf(stderr, "%s failed with status %d\n", call, static_cast<int>(status));
  std::exit(2);
}

CUmodule module;
CUstream stream;
int warm_ups = 2, samples = 9;

unsigned mix(unsigned i, unsigned seed) {
  unsigned x = (i + seed * 0x9E3779B9u) * 2654435761u;
  return (x ^ x >> 15) * 2246822519u;
}
float unit(unsigned i, unsigned seed) { return static_cast<float>(mix(i, seed) >> 22) / 1024.0f; }
float small(unsigned i, unsigned seed) { return static_cast<float>(mix(i, seed) >> 29) - 3.0f; }

// Device memory, with a pinned copy on the host.
template <class T> class Array {
 public:
  explicit Array(unsigned length) : bytes_(length * sizeof(T)) {
    CHECK(cuMemAlloc(&address, bytes_));
    CHECK(cuMemHostAlloc(reinterpret_cast<void**>(&host_), bytes_, 0));
  }
  template <class F> Array(unsigned length, F element) : Array(length) {
    for (unsigned i = 0; i < length; ++i) host_[i] = static_cast<T>(element(i));
    copy(address, reinterpret_cast<CUdeviceptr>(host_));
  }
  Array(const Array&) = delete;
  ~Array() {
    CHECK(cuMemFree(address));
    CHECK(cuMemFreeHost(host_));
  }

  void clear() { CHECK(cuMemsetD8Async(address, 0, bytes_, stream)); }
  void fetch() { copy(reinterpret_cast<CUdeviceptr>(host_), address); }
  T operator[](unsigned i) const { return host_[i]; }

  // Fetches the elements, and tells whether `holds(index, element)` for each.
  template <class F> bool all(F holds) {
    fetch();
    for (unsigned i = 0; i < bytes_ / sizeof(T); ++i)
      if (!holds(i, host_[i])) return false;
    return true;
  }

  CUdeviceptr address = 0;

 private:
  void copy(CUdeviceptr to, CUdeviceptr from) {
    CHECK(cuMemcpyAsync(to, from, bytes_, stream));
    CHECK(cuStreamSynchronize(stream));
  }
  size_t bytes_;
  T* host_ = nullptr;
};
using Floats = Array<float>;

struct Extent {
  unsigned x, y = 1;
};

class Kernel {
 public:
  Kernel(const char* name, Extent threads, Extent block = {kBlock})
      : grid_{threads.x / block.x, threads.y / block.y}, block_(block) {
    CHECK(cuModuleGetFunction(&function_, module, name));
  }
  template <class... Arrays> void operator()(Arrays&... arrays) const {
    void* arguments[] = {&arrays.address...};
    CHECK(cuLaunchKernel(function_, grid_.x, grid_.y, 1, block_.x, block_.y, 1, 0, stream, arguments,
                         nullptr));
  }

 private:
  CUfunction function_ = nullptr;
  Extent grid_, block_;
};

template <class F> double median_ms(F launch) {
  std::vector<double> times;
  for (int run = 0; run < warm_ups + samples; ++run) {
    const auto start = std::chrono::steady_clock::now();
    launch();
    CHECK(cuStreamSynchronize(stream));
    const std::chrono::duration<double, std::milli> time = std::chrono::steady_clock::now() - start;
    if (run >= warm_ups) times.push_back(time.count());
  }
  std::sort(times.begin(), times.end());
  return times[times.size() / 2];
}

struct Result {
  double time;
  bool correct;
  const char* unit = "ms";
};

auto units(unsigned seed) {
  return [seed](unsigned i) { return unit(i, seed); };
}
auto smalls(unsigned seed) {
  return [seed](unsigned i) { return small(i, seed); };
}
bool near(double found, double wanted) { return std::fabs(found - wanted) <= 1e-4; }

Result count(unsigned launches, bool wait_after_each) {
  Array<unsigned> counter(1, [](unsigned) { return 7; });
  const Kernel increment("increment", {1}, {1});
  const double ms = median_ms([&] {
    for (unsigned k = 0; k < launches; ++k) {
      increment(counter);
      if (wait_after_each) CHECK(cuStreamSynchronize(stream));
    }
  });
  counter.fetch();
  return {ms * 1e3 / launches, counter[0] == 7 + launches * (warm_ups + samples), "us"};
}

Result triad() {
  Array<double> a(kStream), b(kStream, units(1)), c(kStream, units(2));
  const Kernel kernel("triad", {kStream});
  const double ms = median_ms([&] { kernel(a, b, c); });
  return {ms, a.all([&](unsigned i, double found) { return found == b[i] + 3.0 * c[i]; })};
}

Result dot() {
  Array<double> total(1), a(kStream, units(1)), b(kStream, units(2));
  const Kernel kernel("dot", {1024 * kBlock});
  const double ms = median_ms([&] {
    total.clear();
    kernel(total, a, b);
  });
  double wanted = 0;
  for (unsigned i = 0; i < kStream; ++i) wanted += a[i] * b[i];
  return {ms, total.all([&](unsigned, double found) { return found == wanted; })};
}

Result stencil() {
  constexpr unsigned n = kGrid;
  Floats out(n * n), in(n * n, units(1));
  const Kernel kernel("stencil", {n, n}, {32, 8});
  const double ms = median_ms([&] { kernel(out, in); });
  return {ms, out.all([&](unsigned i, float found) {
            if (i / n == 0 || i % n == 0 || i / n == n - 1 || i % n == n - 1) return found == in[i];
            return found == 0.5f * in[i] + 0.125f * (in[i - n] + in[i + n] + in[i - 1] + in[i + 1]);
          })};
}

Result black_scholes() {
  Floats call(kOptions), put(kOptions);
  Floats spot(kOptions, [](unsigned i) { return 10.0f + 40.0f * unit(i, 1); });
  Floats strike(kOptions, [](unsigned i) { return 10.0f + 40.0f * unit(i, 2); });
  Floats years(kOptions, [](unsigned i) { return 0.25f + 4.0f * unit(i, 3); });
  const Kernel kernel("black_scholes", {kOptions});
  const double ms = median_ms([&] { kernel(call, put, spot, strike, years); });
  const auto cdf = [](double x) { return 0.5 * std::erfc(-x / std::sqrt(2.0)); };
  put.fetch();
  return {ms, call.all([&](unsigned i, float found) {
            const double s = spot[i], k = strike[i], t = years[i];
            const double spread = kVolatility * std::sqrt(t), discounted = k * std::exp(-kRate * t);
            const double d1 = std::log(s / discounted) / spread + 0.5 * spread;
            const double wanted = s * cdf(d1) - discounted * cdf(d1 - spread);
            return near(found, wanted) && near(put[i], wanted - s + discounted);
          })};
}

Result mandelbrot() {
  Array<unsigned> image(kImage * kImage);
  const Kernel kernel("mandelbrot", {kImage, kImage}, {32, 8});
  const double ms = median_ms([&] { kernel(image); });
  return {ms, image.all([](unsigned i, unsigned found) {
            return found == escape_count(i / kImage, i % kImage);
          })};
}

Result nbody() {
  constexpr unsigned n = kBodies;
  Floats ax(n), ay(n), az(n), x(n, units(1)), y(n, units(2)), z(n, units(3));
  Floats mass(n, [](unsigned i) { return (0.5f + unit(i, 4)) / 4096.0f; });
  // Small blocks spread these few threads over more multiprocessors.
  const Kernel kernel("nbody", {n}, {64});
  const double ms = median_ms([&] { kernel(ax, ay, az, x, y, z, mass); });
  ay.fetch();
  az.fetch();
  return {ms, ax.all([&](unsigned i, float found) {
            double sx = 0, sy = 0, sz = 0;
            for (unsigned j = 0; j < n; ++j) {
              const double dx = x[j] - x[i], dy = y[j] - y[i], dz = z[j] - z[i];
              const double square = dx * dx + dy * dy + dz * dz + kSoftening;
              const double pull = mass[j] / (square * std::sqrt(square));
              sx += dx * pull;
              sy += dy * pull;
              sz += dz * pull;
            }
            return near(found, sx) && near(ay[i], sy) && near(az[i], sz);
          })};
}

Result matmul_tiled() {
  constexpr unsigned n = kMatrix;
  Floats c(n * n), a(n * n, smalls(1)), b(n * n, smalls(2));
  const Kernel kernel("matmul_tiled", {n, n}, {kTile, kTile});
  const double ms = median_ms([&] { kernel(c, a, b); });
  return {ms, c.all([&](unsigned i, float found) {
            float wanted = 0;
            for (unsigned k = 0; k < n; ++k) wanted += a[i / n * n + k] * b[k * n + i % n];
            return found == wanted;
          })};
}

Result reduce_tree() {
  Floats input(kLong, smalls(1)), first(kLong >> 8), second(kLong >> 16), total(1);
  const Kernel wide("reduce_tree", {kLong}), middle("reduce_tree", {kLong >> 8}),
      narrow("reduce_tree", {kLong >> 16});
  const double ms = median_ms([&] {
    wide(first, input);
    middle(second, first);
    narrow(total, second);
  });
  double wanted = 0;
  for (unsigned i = 0; i < kLong; ++i) wanted += input[i];
  return {ms, total.all([&](unsigned, float found) { return found == wanted; })};
}

Result histogram() {
  Array<unsigned> counts(kBlock), data(kLong, [](unsigned i) { return mix(i, 1); });
  const Kernel kernel("histogram", {kLong / kWordsPerThread});
  const double ms = median_ms([&] {
    counts.clear();
    kernel(counts, data);
  });
  std::vector<unsigned> wanted(kBlock);
  for (unsigned i = 0; i < kLong; ++i) ++wanted[data[i] >> 24];
  return {ms, counts.all([&](unsigned i, unsigned found) { return found == wanted[i]; })};
}

Result chain5() {
  constexpr unsigned n = kLong;
  Floats x(n, units(1)), y(n, units(2)), t1(n), t2(n), t3(n), t4(n), z(n);
  const Kernel add("chain_add", {n}), mul("chain_mul", {n}), sub("chain_sub", {n}),
      square("chain_square", {n}), blend("chain_blend", {n});
  const double ms = median_ms([&] {
    add(t1, x, y);
    mul(t2, t1, x);
    sub(t3, t2, y);
    square(t4, t3);
    blend(z, t4, x);
  });
  return {ms, z.all([&](unsigned i, float found) {
            const float third = (x[i] + y[i]) * x[i] - y[i];
            return found == 0.5f * (third * third) + x[i];
          })};
}

const std::map<std::string, Result (*)()> kWorkloads = {
    {"submit_chain", [] { return count(20000, false); }},
    {"submit_roundtrip", [] { return count(2000, true); }},
    {"triad", triad},
    {"dot", dot},
    {"stencil", stencil},
    {"black_scholes", black_scholes},
    {"mandelbrot", mandelbrot},
    {"nbody", nbody},
    {"matmul_tiled", matmul_tiled},
    {"reduce_tree", reduce_tree},
    {"histogram", histogram},
    {"chain5", chain5},
};

}  // namespace

int main(int argc, char** argv) {
  std::ifstream file(argc > 1 ? argv[1] : "", std::ios::binary);
  if (!file) {
    std::fprintf(stderr, "usage: cuda_peer MODULE [--once] WORKLOAD...\n");
    return 2;
  }
  const std::string image(std::istreambuf_iterator<char>(file), {});
  CUdevice device;
  CUcontext context;
  CHECK(cuInit(0));
  CHECK(cuDeviceGet(&device, 0));
  CHECK(cuDevicePrimaryCtxRetain(&context, device));
  CHECK(cuCtxPushCurrent(context));
  CHECK(cuModuleLoadData(&module, image.c_str()));
  CHECK(cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING));

  for (const std::string& name : std::vector<std::string>(argv + 2, argv + argc)) {
    if (name == "--once") {
      warm_ups = 0, samples = 1;
      continue;
    }
    const auto workload = kWorkloads.find(name);
    if (workload == kWorkloads.end()) {
      std::fprintf(stderr, "there is no workload `%s`\n", name.c_str());
      return 2;
    }
    const Result result = workload->second();
    if (!result.correct) {
      std::fprintf(stderr, "%s gave a wrong result\n", name.c_str());
      return 1;
    }
    std::printf("%s\t%.4f\t%s\n", name.c_str(), result.time, result.unit);
  }
}
