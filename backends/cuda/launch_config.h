// Converts the configuration and attributes of a launch.

#ifndef BACKENDS_CUDA_LAUNCH_CONFIG_H_
#define BACKENDS_CUDA_LAUNCH_CONFIG_H_

#include <cuda.h>

#include <array>
#include <cstdint>

#include "accel/types.h"
#include "backends/cuda/kernel.h"

namespace accel::cuda {

// The first compute capability with clusters and dependent launches.
inline constexpr int kLaunchControlCapability = 90;

// The size that every GPU with clusters supports.
inline constexpr uint32_t kMaxClusterBlocks = 8;

inline uint32_t CountClusterBlocks(const accel_launch_attributes& attributes) {
  return attributes.cluster.x * attributes.cluster.y * attributes.cluster.z;
}

// Returns whether a launch of `kernel` may start before the previous one ends.
inline bool MayStartEarly(const Kernel& kernel,
                          const accel_launch_attributes& attributes) {
  return attributes.dependent && kernel.has_launch_control;
}

inline CUlaunchAttributeValue ToClusterValue(accel_dim3 cluster) {
  CUlaunchAttributeValue value = {};
  value.clusterDim = {cluster.x, cluster.y, cluster.z};
  return value;
}

inline CUlaunchConfig ToLaunchConfig(const accel_launch_config& config,
                                     CUstream stream) {
  return {config.grid.x,
          config.grid.y,
          config.grid.z,
          config.block.x,
          config.block.y,
          config.block.z,
          static_cast<unsigned>(config.shared_memory),
          stream,
          /*attrs=*/nullptr,
          /*numAttrs=*/0};
}

// A CUlaunchConfig, and the attributes that it points to.
class LaunchConfigWithAttributes {
 public:
  LaunchConfigWithAttributes(const Kernel& kernel,
                             const accel_launch_config& config,
                             const accel_launch_attributes& attributes,
                             CUstream stream)
      : config_(ToLaunchConfig(config, stream)) {
    config_.attrs = attributes_.data();
    if (CountClusterBlocks(attributes) > 1) {
      Append(CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION) =
          ToClusterValue(attributes.cluster);
    }
    if (attributes.cooperative) {
      Append(CU_LAUNCH_ATTRIBUTE_COOPERATIVE).cooperative = 1;
    }
    if (MayStartEarly(kernel, attributes)) {
      Append(CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION)
          .programmaticStreamSerializationAllowed = 1;
    }
  }
  LaunchConfigWithAttributes(const LaunchConfigWithAttributes&) = delete;
  LaunchConfigWithAttributes& operator=(const LaunchConfigWithAttributes&) =
      delete;

  const CUlaunchConfig* get() const { return &config_; }

 private:
  CUlaunchAttributeValue& Append(CUlaunchAttributeID id) {
    CUlaunchAttribute& attribute = attributes_[config_.numAttrs++];
    attribute.id = id;
    return attribute.value;
  }

  std::array<CUlaunchAttribute, 3> attributes_ = {};
  CUlaunchConfig config_;
};

}  // namespace accel::cuda

#endif  // BACKENDS_CUDA_LAUNCH_CONFIG_H_
