// An error message starts with the name of the function that the user called.

#include <cstdint>
#include <functional>
#include <string>

#include "accel/accel.hpp"
#include "gmock/gmock.h"
#include "gtest/gtest.h"

namespace accel {
namespace {

using ::testing::HasSubstr;
using ::testing::StartsWith;

// Returns the text of `message` before the first colon.
std::string GetPrefix(const std::string& message) {
  return message.substr(0, message.find(':'));
}

// Returns the prefix of the message for the C result `code`.
std::string GetCPrefix(accel_code code) {
  return code == ACCEL_OK ? "no error" : GetPrefix(accel_last_error());
}

// Returns the prefix of the message of the Error that `call` throws.
std::string GetThrownPrefix(const std::function<void()>& call) {
  try {
    call();
  } catch (const Error& error) {
    return GetPrefix(error.what());
  }
  return "no error";
}

class ErrorPrefixTest : public testing::Test {
 protected:
  const Device device_ = OpenDevice("cpu");
  const Stream stream_ = device_.CreateStream();
};

TEST_F(ErrorPrefixTest, CFunctionIsFollowedByObjectNames) {
  EXPECT_EQ(GetCPrefix(accel_stream_callback(stream_.handle(), {}, {})),
            "accel_stream_callback");
  stream_.SetName("upload");
  EXPECT_EQ(GetCPrefix(accel_stream_callback(stream_.handle(), {}, {})),
            "accel_stream_callback (stream \"upload\")");
}

TEST_F(ErrorPrefixTest, CFunctionsThatShareAnImplementationAreDistinguished) {
  EXPECT_EQ(GetCPrefix(accel_stream_launch({}, {}, {}, {})),
            "accel_stream_launch");
  EXPECT_EQ(GetCPrefix(accel_stream_launch_with_window({}, {}, {}, {}, {}, {})),
            "accel_stream_launch_with_window");
  EXPECT_EQ(GetCPrefix(accel_buffer_borrow({}, {}, {})), "accel_buffer_borrow");
  EXPECT_EQ(GetCPrefix(accel_buffer_register_host({}, {}, {})),
            "accel_buffer_register_host");
}

TEST_F(ErrorPrefixTest, PoolFastPathsReportTheCFunction) {
  accel_buffer buffer = nullptr;
  void* data = nullptr;
  // The first allocation enables the fast path.
  ASSERT_EQ(accel_stream_allocate(stream_.handle(), 256, &buffer, &data),
            ACCEL_OK);
  ASSERT_EQ(accel_buffer_destroy(buffer), ACCEL_OK);
  EXPECT_EQ(GetCPrefix(accel_buffer_destroy(buffer)), "accel_buffer_destroy");
  EXPECT_EQ(GetCPrefix(accel_stream_declare_use(stream_.handle(), buffer)),
            "accel_stream_declare_use");
  EXPECT_EQ(GetCPrefix(accel_stream_allocate(stream_.handle(), SIZE_MAX,
                                             &buffer, &data)),
            "accel_stream_allocate");
  EXPECT_EQ(GetCPrefix(accel_pool_trim(nullptr, 0)), "accel_pool_trim");
}

TEST_F(ErrorPrefixTest, DestroyFunctionsReportTheirOwnNames) {
  // Each handle is stale once its temporary owner is destroyed.
  const accel_buffer buffer = device_.Allocate(256).handle();
  const accel_stream stream = device_.CreateStream().handle();
  const accel_event event = device_.CreateEvent().handle();
  EXPECT_EQ(GetCPrefix(accel_buffer_destroy(buffer)), "accel_buffer_destroy");
  EXPECT_EQ(GetCPrefix(accel_stream_destroy(stream)), "accel_stream_destroy");
  EXPECT_EQ(GetCPrefix(accel_event_destroy(event)), "accel_event_destroy");
}

TEST_F(ErrorPrefixTest, CppMethodIsFollowedByObjectNames) {
  stream_.SetName("accel_upload");
  EXPECT_EQ(GetThrownPrefix([&] { stream_.Memset({.width = 1}); }),
            "Memset (stream \"accel_upload\")");
}

TEST_F(ErrorPrefixTest, CppTemplatesOmitTheirTemplateArguments) {
  EXPECT_EQ(GetThrownPrefix([] { Stream().Call([] {}); }), "Call");
  EXPECT_EQ(GetThrownPrefix([&] { stream_.Launch(Kernel(), {}, 1, 2.0F); }),
            "Launch");
  EXPECT_EQ(GetThrownPrefix([] { CommandList().Launch(Kernel(), {}, 1); }),
            "Launch");
}

TEST_F(ErrorPrefixTest, CppHelpersReportTheirPublicCaller) {
  EXPECT_EQ(GetThrownPrefix([] { Device().info(); }), "info");
  EXPECT_EQ(GetThrownPrefix([] { Device().Allocate(1); }), "Allocate");
  EXPECT_EQ(GetThrownPrefix([] { Device().AllocateHost(1); }), "AllocateHost");
  EXPECT_EQ(GetThrownPrefix([] { Device().Borrow({}, 0); }), "Borrow");
  EXPECT_EQ(GetThrownPrefix([] { Device().RegisterHost({}, 0); }),
            "RegisterHost");
  EXPECT_EQ(GetThrownPrefix([] { WaitAny({}); }), "WaitAny");
  EXPECT_EQ(GetThrownPrefix([&] { stream_.Allocate(SIZE_MAX); }), "Allocate");
}

TEST_F(ErrorPrefixTest, CallbackErrorKeepsItsOwnPrefix) {
  stream_.Call([] { Event().Synchronize(); });
  ASSERT_EQ(accel_stream_synchronize(stream_.handle()), ACCEL_INVALID_ARGUMENT);
  EXPECT_THAT(accel_last_error(), StartsWith("accel_stream_synchronize: "));
  EXPECT_THAT(accel_last_error(), HasSubstr(": Synchronize: "));
}

}  // namespace
}  // namespace accel
