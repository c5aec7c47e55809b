// accel/plugin.h as C++ classes. The contract of each method is that of the
// table entry with the same name.

#ifndef BACKENDS_COMMON_BACKEND_H_
#define BACKENDS_COMMON_BACKEND_H_

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "accel/plugin.h"

namespace accel::backend {

// The attributes of each node of a graph, which may be null.
using NodeAttributes = std::span<const accel_launch_attributes* const>;

class Graph {
 public:
  virtual ~Graph() = default;

  virtual absl::Status Launch(accel_native_stream stream) = 0;
  virtual absl::Status Update(size_t index, const accel_graph_node& node) = 0;
};

class Device {
 public:
  virtual ~Device() = default;

  virtual absl::StatusOr<accel_memory_usage> QueryMemoryUsage() = 0;
  virtual absl::StatusOr<void*> Allocate(accel_memory_kind kind,
                                         size_t size) = 0;
  virtual void Deallocate(accel_memory_kind kind, void* data, size_t size) = 0;
  virtual absl::StatusOr<accel_pointer_info> QueryPointer(
      const void* pointer) = 0;

  virtual absl::StatusOr<accel_native_stream> CreateStream(
      int32_t priority) = 0;
  virtual void DestroyStream(accel_native_stream stream) = 0;
  virtual absl::Status SynchronizeStream(accel_native_stream stream) = 0;

  virtual absl::StatusOr<accel_native_event> RecordEvent(
      accel_native_stream stream, bool timed) = 0;
  virtual void ReleaseEvent(accel_native_event event) = 0;
  virtual absl::StatusOr<bool> QueryEvent(accel_native_event event) = 0;
  virtual absl::Status SynchronizeEvent(accel_native_event event) = 0;
  virtual absl::StatusOr<int64_t> TimeEvents(accel_native_event start,
                                             accel_native_event end) = 0;
  virtual absl::Status WaitEvent(accel_native_stream stream,
                                 accel_native_event event) = 0;

  virtual absl::Status Fill(accel_native_stream stream,
                            const accel_memset_desc& desc) = 0;
  virtual absl::Status Copy(accel_native_stream stream,
                            const accel_copy_desc& desc,
                            accel_memory_kind dst_kind,
                            accel_memory_kind src_kind) = 0;
  // Optional. The defaults return kUnimplemented.
  virtual absl::Status FillBatch(accel_native_stream stream,
                                 std::span<const accel_memset_desc> descs);
  virtual absl::Status CopyBatch(accel_native_stream stream,
                                 std::span<const accel_copy_desc> descs);

  // Optional. The default ignores `find`.
  virtual void SetBufferFinder(accel_memory_span (* /*find*/)(const void*)) {}

  virtual uint32_t RankTarget(std::string_view target) = 0;
  virtual absl::StatusOr<accel_native_module> LoadModule(
      const accel_module_desc& desc) = 0;
  virtual void UnloadModule(accel_native_module module) = 0;
  virtual absl::StatusOr<accel_native_kernel> GetKernel(
      accel_native_module module, const char* name,
      accel_kernel_info& info) = 0;
  virtual absl::Status Launch(accel_native_stream stream,
                              accel_native_kernel kernel,
                              const accel_launch_config& config,
                              const accel_launch_args& args) = 0;
  virtual absl::StatusOr<std::span<std::byte>> GetGlobal(
      accel_native_module module, const char* name) = 0;
  virtual absl::Status LaunchWithAttributes(
      accel_native_stream stream, accel_native_kernel kernel,
      const accel_launch_config& config, const accel_launch_args& args,
      const accel_launch_attributes& attributes) = 0;
  virtual absl::StatusOr<accel_occupancy> GetOccupancy(
      accel_native_kernel kernel, const accel_launch_config& config,
      const accel_launch_attributes& attributes) = 0;
  virtual absl::StatusOr<void*> GetNativeKernel(accel_native_kernel kernel) = 0;

  virtual absl::StatusOr<void*> Reserve(size_t size, void* hint) = 0;
  virtual void Unreserve(void* base, size_t size) = 0;
  virtual absl::StatusOr<accel_native_memory> CreatePhysical(
      size_t size, bool shareable) = 0;
  virtual void DestroyPhysical(accel_native_memory memory) = 0;
  virtual absl::Status Map(void* address, size_t size,
                           accel_native_memory memory) = 0;
  virtual absl::Status Unmap(void* address, size_t size) = 0;
  virtual absl::Status SetAccess(
      void* address, size_t size,
      std::span<const accel_mem_access_desc> descs) = 0;

  // Optional: access policy windows and semaphore import. The defaults return
  // kUnimplemented.
  virtual absl::StatusOr<size_t> ReserveCache(size_t size);
  virtual absl::Status SetWindow(accel_native_stream stream,
                                 const accel_access_policy_window& window);
  virtual absl::StatusOr<accel_native_semaphore> ImportSemaphore(
      accel_semaphore_kind kind, int fd);
  virtual void DestroySemaphore(accel_native_semaphore semaphore);
  virtual absl::Status WaitSemaphore(accel_native_stream stream,
                                     const accel_native_semaphore_op& op);
  virtual absl::Status SignalSemaphore(accel_native_stream stream,
                                       const accel_native_semaphore_op& op);

  // Optional: memory sharing and host memory registration. The defaults return
  // kUnimplemented.
  virtual absl::StatusOr<int> ExportPhysical(accel_native_memory memory);
  virtual absl::StatusOr<accel_native_memory> ImportPhysical(int fd,
                                                             size_t size);
  virtual absl::Status RegisterHost(void* data, size_t size);
  virtual void UnregisterHost(void* /*data*/, size_t /*size*/) {}

  // Optional. By default PurgeReservation() does nothing, and the other two
  // return false.
  virtual absl::Status PurgeReservation(void* base, size_t size);
  virtual absl::StatusOr<bool> EnablePeer(Device& peer);
  virtual absl::StatusOr<bool> IsCapturing(accel_native_stream stream);

  // Optional: native handles and graphs. The defaults return kUnimplemented.
  virtual absl::StatusOr<accel_native_handles> GetNativeHandles(
      accel_native_stream stream);
  virtual absl::StatusOr<void*> GetNativeEvent(accel_native_event event);
  virtual absl::StatusOr<accel_native_stream> BorrowStream(void* handle);
  virtual absl::StatusOr<bool> QueryStream(accel_native_stream stream);
  virtual void ReturnStream(accel_native_stream /*stream*/) {}
  virtual absl::Status CallNative(accel_native_stream stream,
                                  absl::FunctionRef<void()> function);
  virtual absl::StatusOr<std::unique_ptr<Graph>> CreateGraph(
      const accel_graph_desc& desc);
  virtual absl::StatusOr<std::unique_ptr<Graph>> CreateGraphWithAttributes(
      const accel_graph_desc& desc, NodeAttributes attributes);
  virtual absl::StatusOr<accel_native_capture> CaptureNative(
      accel_native_stream stream, absl::FunctionRef<void()> function);
  virtual void DestroyCapture(accel_native_capture /*capture*/) {}
};

struct DeviceDescription {
  std::string name = {};
  std::string architecture = {};
  std::string pci_address = {};
  accel_device_properties properties = {};
  accel_device_traits traits = {};
};

// The result of initializing a driver and enumerating its devices.
struct DiscoveryResult {
  std::string driver_version = {};
  std::vector<DeviceDescription> devices = {};
  // If `devices` is empty, the cause and the corrective action.
  std::string reason = {};
  std::string remedy = {};
};

class Backend {
 public:
  virtual ~Backend() = default;

  virtual DiscoveryResult Start() = 0;
  virtual absl::StatusOr<std::unique_ptr<Device>> OpenDevice(
      uint32_t index) = 0;
  // Optional. The default returns kUnimplemented.
  virtual absl::StatusOr<std::unique_ptr<Device>> BorrowContext(uint32_t index,
                                                                void* context);
};

// Creates the plugin's backend. Each plugin defines this function and links
// //backends/common:plugin_table, which calls it once and never destroys the
// result.
std::unique_ptr<Backend> CreateBackend();

}  // namespace accel::backend

#endif  // BACKENDS_COMMON_BACKEND_H_
