// What the stand-in for CUDA can count or provoke. On a real device there is nothing here.
#if !defined(__CUDACC__)
#include "cuda/double.hpp"
#include "support/backend.hpp"

namespace stream {

using cuda_double::machine;

TEST_CASE("an Adam step is one graph launch, with no allocation and no wait") {
  const auto cost_of = [](pj::Index steps, std::size_t memory = 0) {
    TestMlp<pj::Gaussian, pj::RowEquilibrated> net({2, 4, 4, 1}, {0.4});
    const cuda_double::Machine before = machine();
    pj::train(net, equations::burgers(200), pj::Adam{},
              {.steps = steps, .compute = {.memory = memory}, .validate = false});
    CHECK(machine().in_use == before.in_use);
    return std::array{machine().allocations - before.allocations, machine().waits - before.waits,
                      machine().graph_launches - before.graph_launches,
                      machine().pinned_copies - before.pinned_copies};
  };
  TestMlp<>({2, 1}).predict(pj::Matrix::Ones(1, 2));  // a stream and a handle are kept from now on
  const auto few = cost_of(4);
  CHECK(cost_of(44) == std::array{few[0], few[1], few[2] + 40, 0L});
  const auto streamed = cost_of(4, 4000);  // the points do not fit
  const auto longer = cost_of(14, 4000);
  CHECK((longer[0] == streamed[0] && longer[1] == streamed[1] && longer[3] > streamed[3]));
}

TEST_CASE("TF32 is used only on request") {
  const TestMlp<pj::Gaussian, pj::RowEquilibrated, float> net({2, 4, 4, 1});
  const pj::Matrix at = pj::Matrix::Ones(3, 2);
  net.predict(at);
  CHECK(machine().tf32_products == 0);
  net.predict(at, {.tf32 = true});
  CHECK(std::exchange(machine().tf32_products, 0) == 3);
}

TEST_CASE("predictions share a cuBLAS handle") {
  const TestMlp<> net({2, 4, 1});
  const pj::Matrix at = pj::Matrix::Ones(3, 2);
  const pj::Matrix first = net.predict(at);
  const long handles = machine().handles;
  CHECK(distance(net.predict(at), first) == 0);
  CHECK(machine().handles == handles);
}

TEST_CASE("batches do not depend on the memory that is free") {
  const pj::detail::Footprint pass{1000, 4, 1'000'000};
  const pj::Index alone = pj::Cuda().tile_points<float>(pass);
  const pj::Cuda::Buffer<char> others(machine().memory / 2);
  CHECK(pj::Cuda().tile_points<float>(pass) == alone);
}

TEST_CASE("static objects leave their resources to the end of the process") {
  static pj::Cuda backend;  // the stand-in aborts if it is called as these end
  static const pj::Cuda::Buffer<double> buffer(3);
  CHECK(pj::detail::fetch(backend, buffer.data()) == 0);
}

TEST_CASE("ranks share the memory of a device only if it is the same card") {
  // This is the first of four ranks that each see one device. The others have cards 1, 2 and 2.
  static int elsewhere = 0;
  const pj::detail::Transport before = pj::detail::transport;
  const auto room = [] {
    pj::Cuda backend;
    const double own = pj::Cuda::Algebra<double>(backend).room();
    return own / static_cast<double>(pj::detail::gpu::free_memory());
  };
  const auto room_on = [&](char card) {
    machine().card = card;
    pj::Cuda::meet({});
    return room();
  };
  pj::detail::transport = {.ranks =
                               [] {
                                 return pj::Ranks{0, 4, 0, 4 + elsewhere};
                               },
                           .sum =
                               [](std::span<double> values) {
                                 for (const int rank : {1, 2, 3})
                                   values[16 * rank + 15] += std::min(rank, 2);
                               },
                           .neighbours =
                               [] {
                                 return pj::detail::Neighbours{4 + elsewhere, 1, elsewhere};
                               }};
  CHECK(room() == 0.25);
  CHECK_THAT(room_on(2), WithinRel(1.0 / 3));
  CHECK(room_on(1) == 0.5);
  elsewhere = 3;  // ranks of another group, which may be on any card
  CHECK(room_on(0) == 0.25);
  elsewhere = 0;
  CHECK(room_on(0) == 1);
  pj::detail::transport = before;
}

TEST_CASE("the Jacobian's memory does not grow with a batch") {
  const auto bytes = [](pj::Index points) {
    TestMlp<> net({2, 4, 1});
    auto problem = equations::burgers(points);
    pj::detail::Loss<double, pj::Cuda> loss(net, problem, 0, {});
    return loss.linearization().work_bytes();
  };
  CHECK(bytes(20'000) == bytes(2000));
}

TEST_CASE("no driver, no device and no memory are told apart") {
  const TestMlp<> net({2, 4, 1});
  const pj::Matrix at = pj::Matrix::Ones(3, 2);
  machine().driver = cudaErrorInsufficientDriver;
  CHECK_THROWS_WITH(net.predict(at), says("no NVIDIA driver"));
  machine().driver = cudaErrorNoDevice;
  CHECK_THROWS_WITH(net.predict(at), says("no CUDA device"));
  machine().driver = cudaSuccess;
  CHECK_THROWS_WITH(net.predict(at, {.device = 3}), says("device is 3"));
  const std::size_t memory = std::exchange(machine().memory, 1 << 20);
  CHECK_THROWS_WITH(net.predict(at), says("out of memory"));
  machine().memory = memory;
}

}  // namespace stream
#endif
