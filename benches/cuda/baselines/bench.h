// What the baselines share: sizes, inputs, timing and digests, each as in ../syclone.
#pragma once

#include <cuda.h>

#include <algorithm>
#include <chrono>
#include <cinttypes>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <map>
#include <string>
#include <vector>

// New headers rename it to a function that older drivers lack.
#undef cuEventElapsedTime
extern "C" CUresult cuEventElapsedTime(float* milliseconds, CUevent start, CUevent end);

#define CHECK(call) check(static_cast<int>(call), #call)
inline void check(int status, const char* call) {
  if (status == 0) return;
  std::fprintf(stderr, "%s failed with status %d\n", call, status);
  std::exit(1);
}

inline CUstream stream;
inline bool is_small;
inline unsigned side() { return is_small ? 64 : 8192; }
inline unsigned items() { return side() * side(); }
inline void finish() { CHECK(cuStreamSynchronize(stream)); }

inline unsigned mix(unsigned i, unsigned seed) {
  const unsigned x = (i + seed * 0x9E3779B9u) * 2654435761u;
  return (x ^ x >> 15) * 2246822519u;
}
inline float unit(unsigned i, unsigned seed) { return static_cast<float>(mix(i, seed) >> 22) / 1024.0f; }
inline float small(unsigned i, unsigned seed) { return static_cast<float>(mix(i, seed) >> 29) - 3.0f; }

// Device memory, with a pinned copy on the host.
template <class T> class Array {
 public:
  explicit Array(unsigned length) : length_(length) {
    CHECK(cuMemAlloc(&address, bytes()));
    CHECK(cuMemHostAlloc(reinterpret_cast<void**>(&host), bytes(), 0));
  }
  template <class F> Array(unsigned length, F element) : Array(length) {
    for (unsigned i = 0; i < length; ++i) host[i] = static_cast<T>(element(i));
    upload();
  }
  Array(const Array&) = delete;
  ~Array() {
    CHECK(cuMemFree(address));
    CHECK(cuMemFreeHost(host));
  }

  T* on_device() const { return reinterpret_cast<T*>(address); }
  void clear() { CHECK(cuMemsetD8Async(address, 0, bytes(), stream)); }
  void upload() { copy(address, reinterpret_cast<CUdeviceptr>(host)); }
  void download() { copy(reinterpret_cast<CUdeviceptr>(host), address); }

  // A hash of every bit.
  std::string exact() {
    download();
    uint64_t hash = 1;
    for (size_t at = 0; at < bytes(); at += 4) {
      uint32_t word;
      std::memcpy(&word, reinterpret_cast<const char*>(host) + at, 4);
      hash = ((hash << 5 | hash >> 59) ^ word) * 0x100000001b3;
    }
    return format("#%016" PRIx64, hash);
  }

  // A weighted sum of magnitudes.
  std::string near() {
    download();
    double sum = 0;
    for (unsigned i = 0; i < length_; ++i) sum += std::fabs(static_cast<double>(host[i])) * unit(i, 9);
    return format("%.9e", sum);
  }

  CUdeviceptr address = 0;
  T* host = nullptr;

 private:
  size_t bytes() const { return length_ * sizeof(T); }
  void copy(CUdeviceptr to, CUdeviceptr from) {
    CHECK(cuMemcpyAsync(to, from, bytes(), stream));
    finish();
  }
  template <class N> static std::string format(const char* pattern, N number) {
    char text[32];
    std::snprintf(text, sizeof text, pattern, number);
    return text;
  }
  unsigned length_;
};

using Clock = std::chrono::steady_clock;

// Keeps the device busy until its clocks are up, and gives the number of samples to take.
template <class F> int warm_up(F run) {
  run();
  if (is_small) return 1;
  for (const auto start = Clock::now(); Clock::now() - start < std::chrono::milliseconds(300);) run();
  return 15;
}

inline double median(std::vector<double> times) {
  std::sort(times.begin(), times.end());
  return times[times.size() / 2];
}

inline void nothing() {}

// The device's microseconds for what `submit` enqueues. All samples are enqueued before any is read.
template <class F, class P = void (*)()> double by_events(F submit, P prepare = nothing) {
  std::vector<CUevent> events(2 * warm_up([&] { prepare(), submit(), finish(); }));
  for (CUevent& event : events) CHECK(cuEventCreate(&event, CU_EVENT_DEFAULT));
  for (size_t at = 0; at < events.size(); at += 2) {
    prepare();
    CHECK(cuEventRecord(events[at], stream));
    submit();
    CHECK(cuEventRecord(events[at + 1], stream));
  }
  finish();
  std::vector<double> times;
  for (size_t at = 0; at < events.size(); at += 2) {
    float milliseconds;
    CHECK(cuEventElapsedTime(&milliseconds, events[at], events[at + 1]));
    times.push_back(1e3 * milliseconds);
  }
  for (CUevent event : events) CHECK(cuEventDestroy(event));
  return median(times);
}

// The host's microseconds for `run`, which waits for its own work.
template <class F, class P = void (*)()> double by_clock(F run, P prepare = nothing) {
  const auto sample = [&] {
    prepare(), finish();
    const auto start = Clock::now();
    run();
    return std::chrono::duration<double, std::micro>(Clock::now() - start).count();
  };
  std::vector<double> times(warm_up(sample));
  std::generate(times.begin(), times.end(), sample);
  return median(times);
}

struct Measured {
  double microseconds;
  std::string digest;
};
using Workloads = std::map<std::string, Measured (*)()>;

// Runs the workloads that the arguments name, after an optional `--small`, on the first device.
inline int run_named(const Workloads& workloads, int argc, char** argv) {
  CUdevice device;
  CUcontext context;
  CHECK(cuInit(0));
  CHECK(cuDeviceGet(&device, 0));
  CHECK(cuDevicePrimaryCtxRetain(&context, device));
  CHECK(cuCtxPushCurrent(context));
  CHECK(cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING));
  for (const std::string& name : std::vector<std::string>(argv + 1, argv + argc)) {
    if (name == "--small") {
      is_small = true;
    } else if (const auto workload = workloads.find(name); workload != workloads.end()) {
      const Measured measured = workload->second();
      std::printf("%s\t%.2f\t%s\n", name.c_str(), measured.microseconds, measured.digest.c_str());
    } else {
      std::fprintf(stderr, "there is no workload `%s`\n", name.c_str());
      return 2;
    }
  }
  return 0;
}
