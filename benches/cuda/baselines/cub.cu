// CUB's algorithms, as baselines. Their scratch memory is allocated beforehand.
//
// Usage: cub [--small] WORKLOAD...
#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_reduce.cuh>
#include <cub/device/device_scan.cuh>

#include "bench.h"

namespace {

// `algorithm(scratch, bytes, input, output)` only sets `bytes` if `scratch` is null.
template <class F> Measured measure(unsigned dropped_bits, unsigned results, F algorithm) {
  Array<unsigned> input(items(), [=](unsigned i) { return mix(i, 1) >> dropped_bits; }), output(results);
  size_t bytes = 0;
  CHECK(algorithm(nullptr, bytes, input.on_device(), output.on_device()));
  Array<char> scratch(static_cast<unsigned>(bytes) + 1);
  const double time = by_events(
      [&] { CHECK(algorithm(scratch.on_device(), bytes, input.on_device(), output.on_device())); });
  return {time, output.exact()};
}

Measured reduce() {
  return measure(28, 1, [](void* scratch, size_t& bytes, const unsigned* input, unsigned* output) {
    return cub::DeviceReduce::Sum(scratch, bytes, input, output, items(), stream);
  });
}

Measured scan() {
  return measure(28, items(), [](void* scratch, size_t& bytes, const unsigned* input, unsigned* output) {
    return cub::DeviceScan::InclusiveSum(scratch, bytes, input, output, items(), stream);
  });
}

Measured sort() {
  return measure(0, items(), [](void* scratch, size_t& bytes, const unsigned* input, unsigned* output) {
    return cub::DeviceRadixSort::SortKeys(scratch, bytes, input, output, items(), 0, 32, stream);
  });
}

}  // namespace

int main(int argc, char** argv) {
  return run_named({{"reduce", reduce}, {"scan", scan}, {"sort", sort}}, argc, argv);
}
