// Tests streams and a real Vulkan queue that wait for each other.

#include <unistd.h>
#include <vulkan/vulkan_core.h>

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <iostream>
#include <string>

#include "accel/accel.hpp"
#include "gtest/gtest.h"
#include "tests/conformance/errors.h"

namespace accel {
namespace {

using conformance::kTestTimeout;
using std::chrono::milliseconds;

void CheckOk(VkResult result) {
  if (result < VK_SUCCESS) throw Error(Code::kInternal, std::to_string(result));
}

// Returns a zeroed Vulkan struct with `type` and `next` set.
template <typename T>
T MakeStruct(VkStructureType type, const void* next = nullptr) {
  T value = {};
  value.sType = type;
  value.pNext = const_cast<void*>(next);
  return value;
}

// One device and queue, which last as long as the process.
class Vulkan {
 public:
  Vulkan() {
    auto application =
        MakeStruct<VkApplicationInfo>(VK_STRUCTURE_TYPE_APPLICATION_INFO);
    application.apiVersion = VK_API_VERSION_1_2;
    auto create = MakeStruct<VkInstanceCreateInfo>(
        VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO);
    create.pApplicationInfo = &application;
    VkInstance instance = nullptr;
    CheckOk(vkCreateInstance(&create, nullptr, &instance));
    uint32_t count = 1;
    VkPhysicalDevice gpu = nullptr;
    CheckOk(vkEnumeratePhysicalDevices(instance, &count, &gpu));
    vkGetPhysicalDeviceProperties(gpu, &properties_);
    std::cout << "Vulkan device: " << properties_.deviceName << '\n';
    OpenDevice(gpu);
  }

  bool is_gpu() const {
    return properties_.deviceType != VK_PHYSICAL_DEVICE_TYPE_CPU;
  }

  VkSemaphore CreateSemaphore(VkSemaphoreType type, bool exportable) const {
    auto exports = MakeStruct<VkExportSemaphoreCreateInfo>(
        VK_STRUCTURE_TYPE_EXPORT_SEMAPHORE_CREATE_INFO);
    exports.handleTypes = VK_EXTERNAL_SEMAPHORE_HANDLE_TYPE_OPAQUE_FD_BIT;
    auto kind = MakeStruct<VkSemaphoreTypeCreateInfo>(
        VK_STRUCTURE_TYPE_SEMAPHORE_TYPE_CREATE_INFO,
        exportable ? &exports : nullptr);
    kind.semaphoreType = type;
    const auto create = MakeStruct<VkSemaphoreCreateInfo>(
        VK_STRUCTURE_TYPE_SEMAPHORE_CREATE_INFO, &kind);
    VkSemaphore semaphore = nullptr;
    CheckOk(vkCreateSemaphore(device_, &create, nullptr, &semaphore));
    return semaphore;
  }

  int Export(VkSemaphore semaphore) const {
    auto get = MakeStruct<VkSemaphoreGetFdInfoKHR>(
        VK_STRUCTURE_TYPE_SEMAPHORE_GET_FD_INFO_KHR);
    get.semaphore = semaphore;
    get.handleType = VK_EXTERNAL_SEMAPHORE_HANDLE_TYPE_OPAQUE_FD_BIT;
    int fd = -1;
    CheckOk(reinterpret_cast<PFN_vkGetSemaphoreFdKHR>(vkGetDeviceProcAddr(
        device_, "vkGetSemaphoreFdKHR"))(device_, &get, &fd));
    return fd;
  }

  TimelineFunctions GetTimelineFunctions(VkSemaphore timeline) const {
    return {
        .query =
            [device = device_, timeline] {
              uint64_t value = 0;
              CheckOk(vkGetSemaphoreCounterValue(device, timeline, &value));
              return value;
            },
        .wait =
            [device = device_, timeline](uint64_t value, auto timeout) {
              auto wait = MakeStruct<VkSemaphoreWaitInfo>(
                  VK_STRUCTURE_TYPE_SEMAPHORE_WAIT_INFO);
              wait.semaphoreCount = 1;
              wait.pSemaphores = &timeline;
              wait.pValues = &value;
              CheckOk(vkWaitSemaphores(device, &wait, timeout.count()));
            },
        .signal =
            [device = device_, timeline](uint64_t value) {
              auto signal = MakeStruct<VkSemaphoreSignalInfo>(
                  VK_STRUCTURE_TYPE_SEMAPHORE_SIGNAL_INFO);
              signal.semaphore = timeline;
              signal.value = value;
              CheckOk(vkSignalSemaphore(device, &signal));
            },
    };
  }

  // Makes the queue wait for `wait_value` on `from`, and then signal `value` on
  // `to`.
  void SubmitWaitAndSignal(VkSemaphore from, uint64_t wait_value,
                           VkSemaphore to, uint64_t value) const {
    auto values = MakeStruct<VkTimelineSemaphoreSubmitInfo>(
        VK_STRUCTURE_TYPE_TIMELINE_SEMAPHORE_SUBMIT_INFO);
    values.waitSemaphoreValueCount = values.signalSemaphoreValueCount = 1;
    values.pWaitSemaphoreValues = &wait_value;
    values.pSignalSemaphoreValues = &value;
    const VkPipelineStageFlags stage = VK_PIPELINE_STAGE_ALL_COMMANDS_BIT;
    auto submit =
        MakeStruct<VkSubmitInfo>(VK_STRUCTURE_TYPE_SUBMIT_INFO, &values);
    submit.waitSemaphoreCount = submit.signalSemaphoreCount = 1;
    submit.pWaitSemaphores = &from;
    submit.pWaitDstStageMask = &stage;
    submit.pSignalSemaphores = &to;
    CheckOk(vkQueueSubmit(queue_, 1, &submit, nullptr));
  }

 private:
  void OpenDevice(VkPhysicalDevice gpu) {
    const float priority = 1;
    auto queue = MakeStruct<VkDeviceQueueCreateInfo>(
        VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO);
    queue.queueCount = 1;
    queue.pQueuePriorities = &priority;
    auto features = MakeStruct<VkPhysicalDeviceVulkan12Features>(
        VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES);
    features.timelineSemaphore = VK_TRUE;
    const char* extension = VK_KHR_EXTERNAL_SEMAPHORE_FD_EXTENSION_NAME;
    auto create = MakeStruct<VkDeviceCreateInfo>(
        VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO, &features);
    create.queueCreateInfoCount = 1;
    create.pQueueCreateInfos = &queue;
    create.enabledExtensionCount = is_gpu() ? 1 : 0;
    create.ppEnabledExtensionNames = &extension;
    CheckOk(vkCreateDevice(gpu, &create, nullptr, &device_));
    vkGetDeviceQueue(device_, 0, 0, &queue_);
  }

  VkPhysicalDeviceProperties properties_ = {};
  VkDevice device_ = nullptr;
  VkQueue queue_ = nullptr;
};

class VulkanTest : public testing::Test {
 protected:
  static const Vulkan& vulkan() {
    static const Vulkan* const instance = new Vulkan;
    return *instance;
  }

  Semaphore Import(SemaphoreKind kind, VkSemaphore semaphore) const {
    const int fd = vulkan().Export(semaphore);
    Semaphore imported = device_.ImportSemaphore(kind, fd);
    EXPECT_EQ(close(fd), 0);
    return imported;
  }

  // Makes the stream wait for the odd values of a timeline, and the Vulkan
  // queue for the even ones.
  void ExpectPingPong(const Semaphore& semaphore,
                      VkSemaphore vulkan_semaphore) const {
    constexpr uint64_t kRoundCount = 10;
    const TimelineFunctions native =
        vulkan().GetTimelineFunctions(vulkan_semaphore);
    for (uint64_t i = 1; i <= kRoundCount; ++i) {
      stream_.Wait({.semaphore = semaphore, .value = 2 * i - 1});
      stream_.Memset({.dst = flag_.data(), .width = 1, .value = i});
      stream_.Signal(semaphore, 2 * i);
      vulkan().SubmitWaitAndSignal(vulkan_semaphore, 2 * i, vulkan_semaphore,
                                   2 * i + 1);
    }
    EXPECT_FALSE(stream_.IsIdle());
    EXPECT_EQ(native.query(), 0);
    native.signal(1);
    native.wait(2 * kRoundCount + 1, kTestTimeout);
    ASSERT_EQ(native.query(), 2 * kRoundCount + 1);
    EXPECT_EQ(*flag_.data(), std::byte{kRoundCount});

    stream_.Wait(
        {.semaphore = semaphore, .value = 99, .timeout = milliseconds(5)});
    EXPECT_ERROR(stream_.Synchronize(), Code::kDeadlineExceeded);
    native.signal(99);
    device_.Synchronize();
  }

  const Device device_ = OpenDevice();
  const Stream stream_ = device_.CreateStream();
  const Buffer flag_ = device_.AllocateHost(1);
};

TEST_F(VulkanTest, WrapTimelineSynchronizesWithAQueue) {
  VkSemaphore timeline =
      vulkan().CreateSemaphore(VK_SEMAPHORE_TYPE_TIMELINE, false);
  ExpectPingPong(WrapTimeline(vulkan().GetTimelineFunctions(timeline)),
                 timeline);
}

TEST_F(VulkanTest, ImportedTimelineSynchronizesWithAQueue) {
  if (!device_.info().imports_timelines || !vulkan().is_gpu()) {
    GTEST_SKIP() << "needs a GPU whose driver imports timelines";
  }
  VkSemaphore timeline =
      vulkan().CreateSemaphore(VK_SEMAPHORE_TYPE_TIMELINE, true);
  ExpectPingPong(Import(SemaphoreKind::kTimeline, timeline), timeline);
}

TEST_F(VulkanTest, ImportedBinarySemaphoresSynchronizeWithAQueue) {
  if (!device_.info().imports_binary_semaphores || !vulkan().is_gpu()) {
    GTEST_SKIP() << "needs a GPU whose driver imports binary semaphores";
  }
  VkSemaphore stream_semaphore =
      vulkan().CreateSemaphore(VK_SEMAPHORE_TYPE_BINARY, true);
  VkSemaphore queue_semaphore =
      vulkan().CreateSemaphore(VK_SEMAPHORE_TYPE_BINARY, true);
  VkSemaphore timeline =
      vulkan().CreateSemaphore(VK_SEMAPHORE_TYPE_TIMELINE, false);
  const TimelineFunctions native_timeline =
      vulkan().GetTimelineFunctions(timeline);
  const Semaphore to_stream = Import(SemaphoreKind::kBinary, stream_semaphore);
  const Semaphore to_queue = Import(SemaphoreKind::kBinary, queue_semaphore);

  // A binary semaphore's signal is submitted before its wait.
  for (uint64_t i = 1; i <= 3; ++i) {
    native_timeline.signal(2 * i - 1);
    vulkan().SubmitWaitAndSignal(timeline, 2 * i - 1, stream_semaphore, 0);
    stream_.Wait({.semaphore = to_stream});
    stream_.Memset({.dst = flag_.data(), .width = 1, .value = i});
    stream_.Signal(to_queue, 0);
    stream_.Synchronize();
    vulkan().SubmitWaitAndSignal(queue_semaphore, 0, timeline, 2 * i);
    native_timeline.wait(2 * i, kTestTimeout);
    ASSERT_EQ(native_timeline.query(), 2 * i);
    EXPECT_EQ(*flag_.data(), static_cast<std::byte>(i));
  }
}

}  // namespace
}  // namespace accel
