// The baselines that use the raw driver API. It loads the modules `kernels`, `strict` and `fast`, as
// cubins or PTX, from the current folder.
//
// Usage: driver [--small] WORKLOAD...
#include <fstream>
#include <iterator>

#include "bench.h"

namespace {

constexpr unsigned kBlock = 256;
using Floats = Array<float>;
using Words = Array<unsigned>;

struct Extent {
  unsigned x, y = 1;
};

class Kernel {
 public:
  Kernel(const char* name, Extent threads, Extent block = {kBlock}, const char* module_name = "kernels")
      : grid_{threads.x / block.x, threads.y / block.y}, block_(block) {
    std::ifstream file(module_name, std::ios::binary);
    if (!file) {
      std::fprintf(stderr, "the module `%s` is not in the current folder\n", module_name);
      std::exit(1);
    }
    const std::string image(std::istreambuf_iterator<char>(file), {});
    CUmodule module;
    CHECK(cuModuleLoadData(&module, image.c_str()));
    CHECK(cuModuleGetFunction(&function_, module, name));
  }

  template <class... Arguments> void operator()(const Arguments&... arguments) const {
    void* pointers[] = {const_cast<void*>(pointer_to(arguments))...};
    CHECK(cuLaunchKernel(function_, grid_.x, grid_.y, 1, block_.x, block_.y, 1, 0, stream, pointers, nullptr));
  }

 private:
  template <class T> static const void* pointer_to(const Array<T>& array) { return &array.address; }
  template <class T> static const void* pointer_to(const T& scalar) { return &scalar; }
  CUfunction function_ = nullptr;
  Extent grid_, block_;
};

auto units(unsigned seed, float scale = 1, float start = 0) {
  return [=](unsigned i) { return start + scale * unit(i, seed); };
}
auto smalls(unsigned seed) {
  return [=](unsigned i) { return small(i, seed); };
}
auto top_bits(unsigned bits) {
  return [=](unsigned i) { return mix(i, 1) >> (32 - bits); };
}

Measured launches(bool waits_for_each) {
  const unsigned count = side() / 4;
  Words counter(1);
  const Kernel increment("increment", {1}, {1});
  const auto chain = [&] {
    for (unsigned k = 0; k < count; ++k) {
      increment(counter);
      if (waits_for_each) finish();
    }
    finish();
  };
  return {by_clock(chain, [&] { counter.clear(); }) / count, counter.exact()};
}

Measured read_one_number() {
  Words terms(8 * side(), top_bits(4)), total(1);
  const Kernel sum("sum_words", {8 * side()});
  return {by_clock([&] { total.clear(), sum(total, terms), total.download(); }), total.exact()};
}

Measured every_item_fails() {
  const unsigned n = items();
  Words out(n), indices(n, [=](unsigned) { return n; }), failure(2);
  const Kernel gather("checked_gather", {n});
  const auto fail = [&] { gather(out, indices, n, failure), failure.download(); };
  const double time = by_clock(fail, [&] { failure.clear(); });
  return {time, Words(1, [&](unsigned) { return failure.host[1] == n; }).exact()};
}

Measured upload() {
  Words words(items(), top_bits(32));
  return {by_clock([&] { words.upload(); }), words.exact()};
}

Measured download() {
  Words words(items(), top_bits(32));
  return {by_clock([&] { words.download(); }), words.exact()};
}

Measured triad() {
  Array<double> a(items()), b(items(), units(1)), c(items(), units(2));
  const Kernel kernel("triad", {items()});
  return {by_events([&] { kernel(a, b, c); }), a.exact()};
}

Measured dot() {
  Array<double> total(1), a(items(), units(1)), b(items(), units(2));
  const Kernel kernel("dot", {std::min(items(), 4096 * kBlock)});
  return {by_events([&] { total.clear(), kernel(total, a, b, items()); }), total.exact()};
}

Measured stencil() {
  Floats out(items()), in(items(), units(1));
  const Kernel kernel("stencil", {side(), side()}, {32, 8});
  return {by_events([&] { kernel(out, in, side()); }), out.exact()};
}

Measured struct_loads() {
  Floats after(2 * items()), before(2 * items(), units(1));
  const Kernel kernel("struct_loads", {items() / 4});
  return {by_events([&] { kernel(after, before, 0.125f); }), after.exact()};
}

Measured pixels() {
  Words negative(items()), image(items(), top_bits(32));
  const Kernel kernel("pixels", {items()});
  return {by_events([&] { kernel(negative, image); }), negative.exact()};
}

Measured float_atomics() {
  Floats sums(1 << 16), terms(items(), smalls(2));
  Words bins(items(), top_bits(16));
  const Kernel kernel("float_atomics", {items()});
  return {by_events([&] { kernel(sums, bins, terms); }, [&] { sums.clear(); }), sums.exact()};
}

Measured black_scholes() {
  const unsigned n = items();
  Floats call(n), spot(n, units(1, 40, 10)), strike(n, units(2, 40, 10)), years(n, units(3, 4, 0.25f));
  const Kernel kernel("black_scholes", {n});
  return {by_events([&] { kernel(call, spot, strike, years); }), call.near()};
}

Measured mandelbrot() {
  Words image(items());
  const Kernel kernel("mandelbrot", {side(), side()}, {32, 8});
  return {by_events([&] { kernel(image, side(), 3.0f / static_cast<float>(side())); }), image.exact()};
}

Measured nbody(const char* mode) {
  const unsigned n = std::max(items() / 256, 256u);
  Floats pulls(4 * n), bodies(4 * n, units(1));
  const Kernel kernel("nbody", {n}, {kBlock}, mode);
  return {by_events([&] { kernel(pulls, bodies, n); }), pulls.near()};
}

Measured sin_exp(const char* mode) {
  Floats y(items()), x(items(), units(1, 3));
  const Kernel kernel("sin_exp", {items()}, {kBlock}, mode);
  return {by_events([&] { kernel(y, x); }), y.near()};
}

Measured matmul_tiled() {
  const unsigned n = side() / 2;
  Floats product(n * n), a(n * n, smalls(1)), b(n * n, smalls(2));
  const Kernel kernel("matmul_tiled", {n, n}, {16, 16});
  return {by_events([&] { kernel(product, a, b, n); }), product.exact()};
}

Measured histogram() {
  Words counts(kBlock), words(items(), top_bits(32));
  const Kernel kernel("histogram", {items() / 16});
  return {by_events([&] { kernel(counts, words); }, [&] { counts.clear(); }), counts.exact()};
}

Measured collective(const char* name) {
  Floats y(items()), x(items(), smalls(1));
  const Kernel kernel(name, {items()});
  return {by_events([&] { kernel(y, x); }), y.exact()};
}

Measured softmax() {
  Floats shares(items()), scores(items(), units(1, 8));
  const Kernel kernel("softmax", {side() * kBlock});
  return {by_events([&] { kernel(shares, scores, side()); }), shares.near()};
}

const Workloads kWorkloads = {
    {"launch_chain", [] { return launches(false); }},
    {"launch_and_wait", [] { return launches(true); }},
    {"read_one_number", read_one_number},
    {"every_item_fails", every_item_fails},
    {"upload", upload},
    {"download", download},
    {"upload_pinned", upload},
    {"triad", triad},
    {"dot", dot},
    {"stencil", stencil},
    {"struct_loads", struct_loads},
    {"pixels", pixels},
    {"float_atomics", float_atomics},
    {"black_scholes", black_scholes},
    {"mandelbrot", mandelbrot},
    {"nbody", [] { return nbody("strict"); }},
    {"nbody_fast", [] { return nbody("fast"); }},
    {"sin_exp", [] { return sin_exp("strict"); }},
    {"sin_exp_fast", [] { return sin_exp("fast"); }},
    {"matmul_tiled", matmul_tiled},
    {"histogram", histogram},
    {"warp_reduce", [] { return collective("warp_reduce"); }},
    {"group_reduce", [] { return collective("group_reduce"); }},
    {"group_scan", [] { return collective("group_scan"); }},
    {"softmax", softmax},
};

}  // namespace

int main(int argc, char** argv) { return run_named(kWorkloads, argc, argv); }
