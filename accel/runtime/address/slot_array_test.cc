#include "accel/runtime/address/slot_array.h"

#include <cstddef>
#include <cstdint>

#include "accel/runtime/address/generation.h"
#include "gtest/gtest.h"

namespace accel::core {
namespace {

struct Slot {
  uint64_t handle = 0;
  Slot* next = nullptr;
};

TEST(SlotArrayTest, FindReturnsTheSlotOfAnyGeneration) {
  static constinit SlotArray<Slot, 256> slots;
  EXPECT_EQ(slots.Find(0), nullptr);
  const auto initialize = [](Slot& slot, uint64_t handle) {
    slot.handle = handle;
  };
  size_t count = 0;
  for (Slot* slot = slots.AddChunk(7, slots.AddChunk(7, nullptr, initialize),
                                   initialize);
       slot != nullptr; slot = slot->next, ++count) {
    EXPECT_EQ(GetHandleTag(slot->handle), 7);
    EXPECT_EQ(slots.Find(slot->handle + 3 * GenerationSnapshot::kLifetimeStep),
              slot);
  }
  EXPECT_EQ(count, 512);
  EXPECT_EQ(slots.Find(512), nullptr);
}

}  // namespace

}  // namespace accel::core
