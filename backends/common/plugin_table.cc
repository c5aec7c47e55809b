// Exports a plugin's Backend as the C table.

#include <cstddef>
#include <cstdint>
#include <memory>
#include <type_traits>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "accel/plugin.h"
#include "accel/support/status.h"
#include "backends/common/backend.h"

namespace accel::backend {
namespace {

struct PluginState {
  std::unique_ptr<Backend> backend = CreateBackend();
  DiscoveryResult discovery = backend->Start();
  std::vector<accel_device_info> infos;
};

PluginState* state = nullptr;

Device& Unwrap(accel_native_device device) {
  return *reinterpret_cast<Device*>(device);
}

Graph& Unwrap(accel_native_graph graph) {
  return *reinterpret_cast<Graph*>(graph);
}

// Calls a method that returns a status.
template <auto kMethod, typename... Args>
accel_code CallMethod(accel_native_device device, Args&&... args) {
  return Export({}, [&] {
    return (Unwrap(device).*kMethod)(std::forward<Args>(args)...);
  });
}

// Calls a method that returns a value, and stores that in `out`.
template <auto kMethod, typename T, typename... Args>
accel_code CallValueMethod(T* out, accel_native_device device, Args&&... args) {
  return Export({}, [&]() -> absl::Status {
    ACCEL_ASSIGN_OR_RETURN(
        *out, (Unwrap(device).*kMethod)(std::forward<Args>(args)...));
    return absl::OkStatus();
  });
}

// Calls a method that cannot report a failure.
template <auto kMethod, typename... Args>
void CallVoidMethod(accel_native_device device, Args... args) {
  Export({}, [&] {
    (Unwrap(device).*kMethod)(args...);
    return absl::OkStatus();
  });
}

accel_code Start(accel_backend_info* info) {
  return Export({}, [&] {
    state = new PluginState;
    const DiscoveryResult& discovery = state->discovery;
    for (const DeviceDescription& device : discovery.devices) {
      state->infos.push_back({.name = device.name.c_str(),
                              .architecture = device.architecture.c_str(),
                              .pci_address = device.pci_address.c_str(),
                              .properties = device.properties});
    }
    info->driver_version = discovery.driver_version.c_str();
    info->device_count = discovery.devices.size();
    info->reason = discovery.reason.c_str();
    info->remedy = discovery.remedy.c_str();
    return absl::OkStatus();
  });
}

accel_code DescribeDevice(uint32_t index, const accel_device_info** info,
                          const accel_device_traits** traits) {
  *info = &state->infos[index];
  *traits = &state->discovery.devices[index].traits;
  return ACCEL_OK;
}

// Calls a backend method that returns a new device.
template <auto kMethod, typename... Args>
accel_code CreateDevice(accel_native_device* device, Args... args) {
  return Export({}, [&]() -> absl::Status {
    ACCEL_ASSIGN_OR_RETURN(std::unique_ptr<Device> opened,
                           (*state->backend.*kMethod)(args...));
    *device = reinterpret_cast<accel_native_device>(opened.release());
    return absl::OkStatus();
  });
}

accel_code GetGlobal(accel_native_device device, accel_native_module module,
                     const char* name, void** data, size_t* size) {
  return Export({}, [&]() -> absl::Status {
    ACCEL_ASSIGN_OR_RETURN(const std::span<std::byte> bytes,
                           Unwrap(device).GetGlobal(module, name));
    *data = bytes.data();
    *size = bytes.size();
    return absl::OkStatus();
  });
}

// Calls a method that returns a new graph.
template <auto kMethod, typename... Args>
accel_code CreateGraph(accel_native_graph* graph, accel_native_device device,
                       const Args&... args) {
  return Export({}, [&]() -> absl::Status {
    ACCEL_ASSIGN_OR_RETURN(std::unique_ptr<Graph> created,
                           (Unwrap(device).*kMethod)(args...));
    *graph = reinterpret_cast<accel_native_graph>(created.release());
    return absl::OkStatus();
  });
}

// clang-format off
constexpr accel_plugin kTable = {
    .struct_size = sizeof(accel_plugin),
    .abi_version = ACCEL_PLUGIN_ABI_VERSION,
    .last_error = LastError,

    .start = Start,
    .describe_device = DescribeDevice,
    .open_device = [](auto index, auto* out) {
      return CreateDevice<&Backend::OpenDevice>(out, index);
    },
    .close_device = [](auto device) { delete &Unwrap(device); },

    .query_memory_usage = [](auto device, auto* out) {
      return CallValueMethod<&Device::QueryMemoryUsage>(out, device);
    },
    .allocate = [](auto device, auto kind, auto size, auto* out) {
      return CallValueMethod<&Device::Allocate>(out, device, kind, size);
    },
    .deallocate = CallVoidMethod<&Device::Deallocate>,
    .query_pointer = [](auto device, auto* pointer, auto* out) {
      return CallValueMethod<&Device::QueryPointer>(out, device, pointer);
    },

    .create_stream = [](auto device, auto priority, auto* out) {
      return CallValueMethod<&Device::CreateStream>(out, device, priority);
    },
    .destroy_stream = CallVoidMethod<&Device::DestroyStream>,
    .synchronize_stream = [](auto device, auto stream) {
      return CallMethod<&Device::SynchronizeStream>(device, stream);
    },
    .record_event = [](auto device, auto stream, bool timed, auto* out) {
      return CallValueMethod<&Device::RecordEvent>(out, device, stream, timed);
    },
    .release_event = CallVoidMethod<&Device::ReleaseEvent>,
    .query_event = [](auto device, auto event, auto* out) {
      return CallValueMethod<&Device::QueryEvent>(out, device, event);
    },
    .synchronize_event = [](auto device, auto event) {
      return CallMethod<&Device::SynchronizeEvent>(device, event);
    },
    .time_events = [](auto device, auto start, auto end, auto* out) {
      return CallValueMethod<&Device::TimeEvents>(out, device, start, end);
    },
    .wait_event = [](auto device, auto stream, auto event) {
      return CallMethod<&Device::WaitEvent>(device, stream, event);
    },

    .fill = [](auto device, auto stream, auto* desc) {
      return CallMethod<&Device::Fill>(device, stream, *desc);
    },
    .copy = [](auto device, auto stream, auto* desc, auto dst, auto src) {
      return CallMethod<&Device::Copy>(device, stream, *desc, dst, src);
    },

    .rank_target = [](auto device, auto* target) {
      uint32_t rank = 0;
      Export({}, [&] {
        rank = Unwrap(device).RankTarget(target);
        return absl::OkStatus();
      });
      return rank;
    },
    .load_module = [](auto device, auto* desc, auto* out) {
      return CallValueMethod<&Device::LoadModule>(out, device, *desc);
    },
    .unload_module = CallVoidMethod<&Device::UnloadModule>,
    .get_kernel = [](auto device, auto module, auto* name, auto* out,
                     auto* info) {
      return CallValueMethod<&Device::GetKernel>(
          out, device, module, name, *info);
    },
    .launch = [](auto device, auto stream, auto kernel, auto* config,
                 auto* args) {
      return CallMethod<&Device::Launch>(
          device, stream, kernel, *config, *args);
    },

    .reserve = [](auto device, auto size, auto* hint, auto* out) {
      return CallValueMethod<&Device::Reserve>(out, device, size, hint);
    },
    .unreserve = CallVoidMethod<&Device::Unreserve>,
    .create_physical = [](auto device, auto size, bool shareable, auto* out) {
      return CallValueMethod<&Device::CreatePhysical>(
          out, device, size, shareable);
    },
    .destroy_physical = CallVoidMethod<&Device::DestroyPhysical>,
    .map = [](auto device, auto* address, auto size, auto memory) {
      return CallMethod<&Device::Map>(device, address, size, memory);
    },
    .unmap = [](auto device, auto* address, auto size) {
      return CallMethod<&Device::Unmap>(device, address, size);
    },
    .set_access = [](auto device, auto* address, auto size, auto* descs,
                     auto count) {
      return CallMethod<&Device::SetAccess>(
          device, address, size, std::span(descs, count));
    },

    .reserve_cache = [](auto device, auto size, auto* out) {
      return CallValueMethod<&Device::ReserveCache>(out, device, size);
    },
    .set_window = [](auto device, auto stream, auto* window) {
      return CallMethod<&Device::SetWindow>(device, stream, *window);
    },

    .import_semaphore = [](auto device, auto kind, int fd, auto* out) {
      return CallValueMethod<&Device::ImportSemaphore>(out, device, kind, fd);
    },
    .destroy_semaphore = CallVoidMethod<&Device::DestroySemaphore>,
    .wait_semaphore = [](auto device, auto stream, auto* op) {
      return CallMethod<&Device::WaitSemaphore>(device, stream, *op);
    },
    .signal_semaphore = [](auto device, auto stream, auto* op) {
      return CallMethod<&Device::SignalSemaphore>(device, stream, *op);
    },

    .export_physical = [](auto device, auto memory, auto* out) {
      return CallValueMethod<&Device::ExportPhysical>(out, device, memory);
    },
    .import_physical = [](auto device, int fd, auto size, auto* out) {
      return CallValueMethod<&Device::ImportPhysical>(out, device, fd, size);
    },

    .register_host = [](auto device, auto* data, auto size) {
      return CallMethod<&Device::RegisterHost>(device, data, size);
    },
    .unregister_host = CallVoidMethod<&Device::UnregisterHost>,

    .purge_reservation = [](auto device, auto* base, auto size) {
      return CallMethod<&Device::PurgeReservation>(device, base, size);
    },
    .enable_peer = [](auto device, auto peer, auto* out) {
      return CallValueMethod<&Device::EnablePeer>(out, device, Unwrap(peer));
    },

    .borrow_context = [](auto index, auto* context, auto* out) {
      return CreateDevice<&Backend::BorrowContext>(out, index, context);
    },
    .get_native_handles = [](auto device, auto stream, auto* out) {
      return CallValueMethod<&Device::GetNativeHandles>(out, device, stream);
    },
    .get_native_event = [](auto device, auto event, auto* out) {
      return CallValueMethod<&Device::GetNativeEvent>(out, device, event);
    },
    .borrow_stream = [](auto device, auto* handle, auto* out) {
      return CallValueMethod<&Device::BorrowStream>(out, device, handle);
    },
    .return_stream = CallVoidMethod<&Device::ReturnStream>,
    .query_stream = [](auto device, auto stream, auto* out) {
      return CallValueMethod<&Device::QueryStream>(out, device, stream);
    },
    .is_capturing = [](auto device, auto stream, auto* out) {
      return CallValueMethod<&Device::IsCapturing>(out, device, stream);
    },
    .call_native = [](auto device, auto stream, auto* function, auto* data) {
      return CallMethod<&Device::CallNative>(
          device, stream, [=] { function(data); });
    },

    .create_graph = [](auto device, auto* desc, auto* out) {
      return CreateGraph<&Device::CreateGraph>(out, device, *desc);
    },
    .destroy_graph = [](auto, auto graph) { delete &Unwrap(graph); },
    .launch_graph = [](auto, auto stream, auto graph) {
      return Export({}, [&] { return Unwrap(graph).Launch(stream); });
    },
    .update_graph = [](auto, auto graph, auto index, auto* node) {
      return Export({}, [&] { return Unwrap(graph).Update(index, *node); });
    },
    .capture_native = [](auto device, auto stream, auto* function, auto* data,
                         auto* out) {
      return CallValueMethod<&Device::CaptureNative>(
          out, device, stream, [=] { function(data); });
    },
    .destroy_capture = CallVoidMethod<&Device::DestroyCapture>,

    .fill_batch = [](auto device, auto stream, auto* descs, auto count) {
      return CallMethod<&Device::FillBatch>(
          device, stream, std::span(descs, count));
    },
    .copy_batch = [](auto device, auto stream, auto* descs, auto count) {
      return CallMethod<&Device::CopyBatch>(
          device, stream, std::span(descs, count));
    },

    .get_global = GetGlobal,
    .set_buffer_finder = CallVoidMethod<&Device::SetBufferFinder>,

    .launch_with_attributes = [](auto device, auto stream, auto kernel,
                                 auto* config, auto* args, auto* attributes) {
      return CallMethod<&Device::LaunchWithAttributes>(
          device, stream, kernel, *config, *args, *attributes);
    },
    .create_graph_with_attributes = [](auto device, auto* desc,
                                       auto* attributes, auto* out) {
      return CreateGraph<&Device::CreateGraphWithAttributes>(
          out, device, *desc, std::span(attributes, desc->node_count));
    },

    .get_occupancy = [](auto device, auto kernel, auto* config,
                        auto* attributes, auto* out) {
      return CallValueMethod<&Device::GetOccupancy>(
          out, device, kernel, *config, *attributes);
    },
    .get_native_kernel = [](auto device, auto kernel, auto* out) {
      return CallValueMethod<&Device::GetNativeKernel>(out, device, kernel);
    },
};
// clang-format on

}  // namespace
}  // namespace accel::backend

const accel_plugin* accel_get_plugin() { return &accel::backend::kTable; }
