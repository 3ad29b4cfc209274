// What the C++ peers share: inputs, and for the wider set timing and the output that `compare` reads.
// benches/src/suite/ has that set, and says what each kernel does.
#pragma once

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdint>
#include <cstdio>
#include <map>
#include <string>
#include <vector>

using std::size_t;
using u32 = std::uint32_t;

inline u32 mix(size_t i, u32 seed) {
  u32 x = (static_cast<u32>(i) + seed * 0x9E3779B9u) * 2654435761u;
  return (x ^ x >> 15) * 2246822519u;
}

// A multiple of 1/1024 in [0, 1).
inline float unit(size_t i, u32 seed) { return static_cast<float>(mix(i, seed) >> 22) / 1024.0f; }

struct Outcome {
  double ms, digest;
};

// The median of nine runs after two warm-ups, and the digest of what they leave in `out`.
template <class T, class F> Outcome measure(const T* out, size_t n, F run) {
  std::vector<double> samples;
  for (int i = 0; i < 11; ++i) {
    const auto start = std::chrono::steady_clock::now();
    run();
    const std::chrono::duration<double, std::milli> time = std::chrono::steady_clock::now() - start;
    if (i >= 2) samples.push_back(time.count());
  }
  std::sort(samples.begin(), samples.end());
  double digest = 0;
  for (size_t i = 0; i < n; ++i) digest += std::abs(static_cast<double>(out[i])) * (1 + i % 251);
  return {samples[4], digest};
}

inline int run_named(int argc, char** argv, const std::map<std::string, Outcome (*)()>& workloads) {
  for (int i = 1; i < argc; ++i) {
    if (!workloads.count(argv[i])) return std::fprintf(stderr, "unknown workload: %s\n", argv[i]), 2;
    const Outcome outcome = workloads.at(argv[i])();
    std::printf("%s\t%.3f\tms\t%.9e\n", argv[i], outcome.ms, outcome.digest);
  }
  return 0;
}
