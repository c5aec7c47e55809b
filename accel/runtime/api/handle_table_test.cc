#include "accel/runtime/api/handle_table.h"

#include <memory>

#include "absl/status/status.h"
#include "gtest/gtest.h"

namespace accel::core {
namespace {

struct Opaque;
using Handle = Opaque*;

constinit HandleTable<Handle, int> table("number", 1);
constinit HandleTable<Handle, int> other_table("other number", 2);

Handle InsertNumber(HandleTable<Handle, int>& target, int number) {
  Handle handle = nullptr;
  EXPECT_TRUE(
      target.Insert(&handle, [&] { return std::make_shared<int>(number); })
          .ok());
  return handle;
}

TEST(HandleTableTest, RemovedHandleStaysInvalidWhenSlotIsReused) {
  const Handle removed = InsertNumber(table, 1);
  ASSERT_TRUE(table.SetName(removed, "first").ok());
  EXPECT_EQ(table.GetName(removed), "first");
  EXPECT_EQ(*table.Remove(removed).value(), 1);

  const Handle current = InsertNumber(table, 2);
  ASSERT_EQ(table.FindSlot(current), table.FindSlot(removed));
  EXPECT_TRUE(
      table.Find(removed).status().message().contains("has been destroyed"));
  EXPECT_FALSE(table.Remove(removed).ok());
  EXPECT_EQ(table.FindSlot(removed)->Peek(removed), nullptr);
  EXPECT_EQ(*table.Find(current).value(), 2);
  EXPECT_EQ(table.GetName(current), "");
}

TEST(HandleTableTest, FindRejectsNullAndHandlesOfOtherTables) {
  InsertNumber(table, 1);
  const Handle other = InsertNumber(other_table, 2);
  EXPECT_TRUE(
      table.Find(other).status().message().contains("not of that type"));
  EXPECT_EQ(table.Find(nullptr).status().message(), "the number is null");
}

TEST(HandleTableTest, FailedInsertFreesItsSlot) {
  const Handle removed = InsertNumber(table, 1);
  ASSERT_TRUE(table.Remove(removed).ok());
  Handle handle = nullptr;
  EXPECT_EQ(table.Insert(&handle, [] { return absl::AbortedError(""); }),
            absl::AbortedError(""));
  EXPECT_EQ(handle, nullptr);
  EXPECT_EQ(table.FindSlot(InsertNumber(table, 2)), table.FindSlot(removed));
}

}  // namespace

}  // namespace accel::core
