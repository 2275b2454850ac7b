// The training loop, and the bookkeeping around it.
#define PINNJET_EMITTING

#include <pinnjet/backend/cpu/resources.ipp>
#include <pinnjet/backend/cpu/thread_pool.ipp>
#include <pinnjet/core/state.ipp>
#include <pinnjet/pinnjet.hpp>
#include <pinnjet/solve/condition_review.ipp>
#include <pinnjet/train/loop.ipp>
#include <pinnjet/train/progress.ipp>

namespace pinnjet {

using Extents = std::vector<Index>;
template void StateVisitor::array(const std::string&, std::span<float>, const Extents&) const;
template void StateVisitor::array(const std::string&, std::span<double>, const Extents&) const;
template void StateVisitor::array(const std::string&, std::span<std::int64_t>,
                                  const Extents&) const;
template void StateVisitor::array(const std::string&, std::span<std::uint64_t>,
                                  const Extents&) const;

namespace detail {

template <>
bool use_the_same_march_openmp_and_eigen_flags_as_pinnjet_compiled<SimdSetting, ThreadSetting,
                                                                   LayoutSetting>() {
  return true;
}

}  // namespace detail
}  // namespace pinnjet
