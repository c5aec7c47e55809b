// Hardware queues: a thread for each, which runs its packets in order.

#include <array>
#include <atomic>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <thread>
#include <vector>

#include "hsa/amd_hsa_queue.h"
#include "hsa/hsa.h"
#include "hsa/hsa_ext_amd.h"
#include "tests/fake_gpu/machine.h"
#include "tests/hip/hsa/executables.h"
#include "tests/hip/hsa/signals.h"

namespace accel::fake_gpu {
namespace {

struct alignas(64) Packet {
  uint16_t header = HSA_PACKET_TYPE_INVALID;
  std::array<std::byte, 62> body = {};
};

uint8_t GetPacketType(Packet& packet) {
  return std::atomic_ref(packet.header).load() & 0xFF;
}

class Queue {
 public:
  static Queue& From(const hsa_queue_t* queue) {
    return *reinterpret_cast<Queue*>(const_cast<hsa_queue_t*>(queue));
  }

  explicit Queue(uint32_t size) : packets_(size) {
    native()->base_address = packets_.data();
    native()->size = size;
    hsa_signal_create(0, 0, nullptr, &native()->doorbell_signal);
    thread_ = std::thread(&Queue::Run, this);
  }

  ~Queue() {
    stopping_ = true;
    hsa_signal_store_screlease(native()->doorbell_signal, 0);
    thread_.join();
    hsa_signal_destroy(native()->doorbell_signal);
    GetHostDevice().DestroyStream(stream_);
  }

  hsa_queue_t* native() { return &abi_.hsa_queue; }
  std::atomic<uint64_t>& read_index() { return read_index_; }
  std::atomic<uint64_t>& write_index() { return write_index_; }

 private:
  void Run() {
    while (true) {
      Packet& packet = packets_[read_index_ % packets_.size()];
      WaitForSignal(native()->doorbell_signal, [&](hsa_signal_value_t) {
        return stopping_ || GetPacketType(packet) != HSA_PACKET_TYPE_INVALID;
      });
      if (GetPacketType(packet) == HSA_PACKET_TYPE_INVALID) return;
      const uint64_t start = GetTimestamp();
      const hsa_signal_t completion = Execute(packet);
      std::atomic_ref(packet.header) = HSA_PACKET_TYPE_INVALID;
      ++read_index_;
      CompleteSignal(completion, start);
    }
  }

  // Returns the packet's completion signal.
  hsa_signal_t Execute(Packet& packet) {
    switch (GetPacketType(packet)) {
      case HSA_PACKET_TYPE_KERNEL_DISPATCH: {
        const auto dispatch =
            std::bit_cast<hsa_kernel_dispatch_packet_t>(packet);
        RunKernel(dispatch, stream_);
        return dispatch.completion_signal;
      }
      case HSA_PACKET_TYPE_BARRIER_AND: {
        const auto barrier = std::bit_cast<hsa_barrier_and_packet_t>(packet);
        for (const hsa_signal_t signal : barrier.dep_signal) {
          WaitForZero(signal);
        }
        return barrier.completion_signal;
      }
      case HSA_PACKET_TYPE_VENDOR_SPECIFIC: {
        const auto barrier =
            std::bit_cast<hsa_amd_barrier_value_packet_t>(packet);
        Require(barrier.header.AmdFormat == HSA_AMD_PACKET_TYPE_BARRIER_VALUE,
                "the fake knows each vendor packet");
        WaitForSignal(barrier.signal, [&](hsa_signal_value_t value) {
          return IsConditionMet(value & barrier.mask, barrier.cond,
                                barrier.value);
        });
        return barrier.completion_signal;
      }
      default:
        ReportViolation("the fake knows each packet type");
    }
  }

  // First, because HIP reads it through the hsa_queue_t.
  amd_queue_t abi_ = {};
  std::vector<Packet> packets_;
  std::atomic<uint64_t> read_index_ = 0;
  std::atomic<uint64_t> write_index_ = 0;
  std::atomic<bool> stopping_ = false;
  accel_native_stream stream_ = CheckOk(GetHostDevice().CreateStream(0));
  std::thread thread_;
};

}  // namespace

extern "C" {

hsa_status_t hsa_queue_create(hsa_agent_t, uint32_t size, hsa_queue_type32_t,
                              void (*)(hsa_status_t, hsa_queue_t*, void*),
                              void*, uint32_t, uint32_t, hsa_queue_t** queue) {
  *queue = (new Queue(size))->native();
  return HSA_STATUS_SUCCESS;
}

hsa_status_t hsa_queue_destroy(hsa_queue_t* queue) {
  delete &Queue::From(queue);
  return HSA_STATUS_SUCCESS;
}

hsa_status_t hsa_amd_queue_set_priority(hsa_queue_t*,
                                        hsa_amd_queue_priority_t) {
  return HSA_STATUS_SUCCESS;
}

uint64_t hsa_queue_add_write_index_screlease(const hsa_queue_t* queue,
                                             uint64_t value) {
  return Queue::From(queue).write_index().fetch_add(value);
}

uint64_t hsa_queue_load_write_index_relaxed(const hsa_queue_t* queue) {
  return Queue::From(queue).write_index();
}

uint64_t hsa_queue_load_read_index_relaxed(const hsa_queue_t* queue) {
  return Queue::From(queue).read_index();
}

uint64_t hsa_queue_load_read_index_scacquire(const hsa_queue_t* queue) {
  return Queue::From(queue).read_index();
}

}  // extern "C"

}  // namespace accel::fake_gpu
