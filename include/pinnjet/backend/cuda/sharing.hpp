// How many ranks share a device, and so its memory.
//
// A device's number says nothing: where each rank sees only its own card, as under Slurm, all of
// them have device 0. So the ranks that train together compare their devices' UUIDs.
#pragma once

#include <pinnjet/backend/cuda/runtime.hpp>
#include <pinnjet/core/ranks.hpp>

#include <algorithm>
#include <map>
#include <mutex>
#include <vector>

namespace pinnjet::detail::gpu {

class DeviceSharing {
 public:
  /// Every rank of the group must call it, with the device that it is about to use.
  static void compare(int device) {
    cudaDeviceProp properties{};
    check(cudaGetDeviceProperties(&properties, device), "describing the device");
    constexpr Index bytes = sizeof properties.uuid.bytes;
    const Ranks place = ranks();
    std::vector<double> uuids(place.size * bytes);
    double* const own = &uuids[place.rank * bytes];
    std::copy_n(properties.uuid.bytes, bytes, own);
    transport.sum(uuids);
    int alike = 0;
    for (int rank = 0; rank < place.size; ++rank) {
      alike += std::equal(own, own + bytes, &uuids[rank * bytes]) ? 1 : 0;
    }
    const std::lock_guard held(lock_);
    known()[device] = {alike, alike + neighbours().in_other_groups};
  }

  /// Waits for no rank. Those that have not been compared are taken to be spread evenly over the
  /// visible devices; if this one names its device, they may all name it.
  static int count(int device, bool named) {
    int devices = 1;
    if (!named) check(cudaGetDeviceCount(&devices), "looking for a device");
    const int spread = static_cast<int>(ceil_div(ranks().local_size, devices));
    const std::lock_guard held(lock_);
    const auto found = known().find(device);
    if (found == known().end()) return spread;
    return std::clamp(spread, found->second.least, found->second.most);
  }

 private:
  struct Bounds {
    int least, most;
  };

  static std::map<int, Bounds>& known() {
    static std::map<int, Bounds> by_device;
    return by_device;
  }

  static inline std::mutex lock_;
};

}  // namespace pinnjet::detail::gpu
