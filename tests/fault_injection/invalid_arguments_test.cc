// Calls every function of accel.h with valid arguments, and then with every
// invalid value that each parameter's type allows. The list of functions comes
// from the header, and a parameter of an unhandled type does not compile.

#include <sys/eventfd.h>
#include <unistd.h>

#include <cstddef>
#include <cstdint>
#include <memory>
#include <set>
#include <string>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

#include "accel/accel.h"
#include "gtest/gtest.h"
#include "tests/conformance/test_bundle.h"
#include "tests/fault_injection/handles.h"

namespace accel::fault_injection {
namespace {

constexpr int kUnknown = 77;
constexpr size_t kGranularity = size_t{64} << 10;

// Returns the function and index of each parameter that may be null.
const std::set<std::pair<std::string_view, size_t>>& GetOptionalParameters() {
  static const auto* const optional =
      new std::set<std::pair<std::string_view, size_t>>{
          {"accel_device_open", 0},
          {"accel_range_reserve", 2},
          {"accel_kernel_get_occupancy", 2},
          {"accel_stream_launch_with_window", 5},
          {"accel_stream_launch_with_desc", 3},
          {"accel_stream_set_access_policy", 2},
          {"accel_command_list_memset", 2},
          {"accel_command_list_copy", 2},
          {"accel_command_list_launch", 4},
          {"accel_command_list_launch", 5},
          {"accel_command_list_launch_with_desc", 3},
          {"accel_command_list_enqueue_native", 2},
          {"accel_graph_update_launch", 4}};
  return *optional;
}

void CheckOk(accel_code code) {
  EXPECT_EQ(code, ACCEL_OK) << accel_last_error();
}

accel_code DoNothing(auto...) { return ACCEL_OK; }

// One object of each type on a device, and descriptors that use them.
struct TestObjects {
  explicit TestObjects(const char* device_name) {
    auto& [device, stream, event, semaphore, buffer, range, growable, memory,
           module, kernel, list, graph] = handles;
    void* unused = nullptr;
    CheckOk(accel_device_open(device_name, &device));
    CheckOk(accel_device_get_location(device, &access.location));
    CheckOk(accel_stream_create(device, 0, &stream));
    CheckOk(accel_event_create(device, /*timed=*/true, &event));
    CheckOk(accel_stream_record(stream, event));
    CheckOk(accel_timeline_create(1, &semaphore));
    CheckOk(accel_buffer_allocate(device, ACCEL_MEMORY_DEVICE, 8, &buffer,
                                  &fill.dst));
    CheckOk(accel_range_reserve(device, 2 * kGranularity, nullptr, &range,
                                &unused));
    CheckOk(accel_range_commit(range, kGranularity, kGranularity));
    CheckOk(accel_growable_create(device, kGranularity, &growable, &unused));
    CheckOk(accel_physical_memory_create(device, kGranularity, true, &memory));
    CheckOk(accel_module_load(device, &image, &module));
    CheckOk(accel_module_get_kernel(module, "store", &kernel));
    copy.dst = fill.dst;
    copy.src = static_cast<char*>(fill.dst) + 4;
    wait.semaphore = point.timeline = semaphore;
    CheckOk(accel_command_list_create(device, &list));
    CheckOk(accel_command_list_memset(list, &fill, nullptr));
    CheckOk(accel_command_list_copy(list, &copy, nullptr));
    CheckOk(accel_command_list_launch(list, kernel, &config, &args, nullptr,
                                      nullptr));
    CheckOk(accel_command_list_compile(list, &graph));
  }
  TestObjects(const TestObjects&) = delete;
  TestObjects& operator=(const TestObjects&) = delete;
  ~TestObjects() {
    DestroyHandles();
    close(fd);
  }

  void DestroyHandles() const {
    std::apply([](auto... handle) { (Destroy(handle), ...); }, handles);
  }

  std::tuple<accel_device, accel_stream, accel_event, accel_semaphore,
             accel_buffer, accel_range, accel_growable, accel_physical_memory,
             accel_module, accel_kernel, accel_command_list, accel_graph>
      handles;
  const int fd = eventfd(0, EFD_CLOEXEC);
  accel_memset_desc fill = {.width = 4};
  accel_copy_desc copy = {.width = 4};
  accel_mem_access_desc access = {.flags = ACCEL_ACCESS_READ};
  accel_wait_desc wait;
  accel_timeline_point point;
  accel_module_desc image = {.image = conformance::GetTestBundle().data(),
                             .image_size = conformance::GetTestBundle().size()};
  accel_launch_config config;
  const uint32_t value = 0;
  const void* values[2] = {static_cast<void*>(&fill.dst), &value};
  const size_t sizes[2] = {sizeof(void*), sizeof(value)};
  accel_launch_args args = {2, values, sizes};
};

// Makes the arguments for one call.
class ArgumentFactory {
 public:
  template <typename T>
  using InvalidValues = std::vector<std::pair<std::string, T>>;

  explicit ArgumentFactory(std::string_view function) : function_(function) {
    destroyed_.DestroyHandles();
  }

  template <typename T>
  T GetValid(size_t index) {
    using Pointee = std::remove_pointer_t<T>;
    if constexpr (Handle<T>) {
      return std::get<T>(objects_.handles);
    } else if constexpr (std::is_void_v<Pointee>) {
      return GetValidPointer(index);
    } else if constexpr (std::is_function_v<Pointee>) {
      return DoNothing;
    } else if constexpr (std::is_same_v<T, const char*>) {
      return function_ == "accel_module_get_kernel" ? "store" : "cpu";
    } else if constexpr (std::is_const_v<Pointee>) {
      return KeepAlive(GetValidDesc(std::remove_const_t<Pointee>()));
    } else if constexpr (std::is_pointer_v<T>) {
      return KeepAlive(Pointee());
    } else if constexpr (std::is_same_v<T, accel_location>) {
      return objects_.access.location;
    } else if constexpr (std::is_same_v<T, int>) {
      return function_ == "accel_stream_create" ? 0 : objects_.fd;
    } else {
      return static_cast<T>(GetValidNumber(index, std::is_enum_v<T>));
    }
  }

  template <typename T>
  InvalidValues<T> GetInvalid(size_t index) {
    using Pointee = std::remove_pointer_t<T>;
    InvalidValues<T> invalid;
    if constexpr (Handle<T>) {
      invalid = GetInvalidHandles<T>();
      if (!function_.ends_with("_destroy")) {
        invalid.emplace_back("null", nullptr);
      }
      if (index > 0 && IsTiedToDevice<T>()) {
        invalid.emplace_back("another device's",
                             std::get<T>(other_device_.handles));
      }
    } else if constexpr (std::is_void_v<Pointee>) {
      if (!TakesAnyHandle(index)) return invalid;
      invalid.emplace_back("null", nullptr);
      std::apply(
          [&](auto... handle) {
            (invalid.emplace_back("destroyed", handle), ...);
          },
          destroyed_.handles);
    } else if constexpr (std::is_pointer_v<T>) {
      if (!GetOptionalParameters().contains({function_, index})) {
        invalid.emplace_back("null", nullptr);
      }
      if constexpr (std::is_const_v<Pointee> && std::is_class_v<Pointee>) {
        for (const auto& desc : GetInvalidDescs(*GetValid<T>(index))) {
          invalid.emplace_back(
              "invalid field " + std::to_string(invalid.size()),
              KeepAlive(desc));
        }
      }
    } else if constexpr (std::is_enum_v<T>) {
      invalid = {{"unknown", T{kUnknown}}, {"negative", static_cast<T>(-1)}};
    } else if constexpr (std::is_same_v<T, accel_location>) {
      invalid = {{"unknown", {.type = accel_location_type{kUnknown}}}};
    }
    return invalid;
  }

 private:
  template <typename T>
  T* KeepAlive(T value) {
    const auto owner = std::make_shared<T>(value);
    keep_alive_.push_back(owner);
    return owner.get();
  }

  bool TakesAnyHandle(size_t index) const {
    return index == 0 && function_ == "accel_set_name";
  }

  void* GetValidPointer(size_t index) const {
    if (TakesAnyHandle(index)) return std::get<accel_stream>(objects_.handles);
    return objects_.fill.dst;
  }

  // 1 is valid for most counts, values, timeouts and enumerators.
  size_t GetValidNumber(size_t index, bool is_enum) const {
    if (is_enum) return 1;
    if (function_ == "accel_graph_update_memset") return 0;
    if (function_.starts_with("accel_graph_update_launch") ||
        function_ == "accel_graph_get_window") {
      return 2;
    }
    const bool needs_unmapped_offset =
        function_ == "accel_range_commit" || function_ == "accel_range_map";
    if (needs_unmapped_offset && index == 1) return 0;
    const bool is_granular = function_.starts_with("accel_range") ||
                             function_.starts_with("accel_physical");
    return is_granular && index < 3 ? kGranularity : 1;
  }

  // Timelines belong to no device, any stream may wait for an event or use a
  // buffer, and one cpu device can map another's physical memory.
  template <typename T>
  bool IsTiedToDevice() const {
    return std::is_same_v<T, accel_kernel> || std::is_same_v<T, accel_graph> ||
           (std::is_same_v<T, accel_event> &&
            function_ != "accel_stream_wait_event");
  }

  template <Handle T>
  InvalidValues<T> GetInvalidHandles() {
    InvalidValues<T> invalid = {{"destroyed", std::get<T>(destroyed_.handles)},
                                {"a pointer", reinterpret_cast<T>(this)}};
    const auto add = [&]<typename Other>(Other handle) {
      if (std::is_same_v<T, Other>) return;
      invalid.emplace_back("of another type", reinterpret_cast<T>(handle));
    };
    std::apply([&](auto... handle) { (add(handle), ...); }, objects_.handles);
    return invalid;
  }

  // Each overload returns a valid descriptor of its argument's type.
  auto GetValidDesc(accel_memset_desc) const { return objects_.fill; }
  auto GetValidDesc(accel_copy_desc) const { return objects_.copy; }
  auto GetValidDesc(accel_mem_access_desc) const { return objects_.access; }
  auto GetValidDesc(accel_wait_desc) const { return objects_.wait; }
  auto GetValidDesc(accel_timeline_point) const { return objects_.point; }
  auto GetValidDesc(accel_module_desc) const { return objects_.image; }
  auto GetValidDesc(accel_launch_args) const { return objects_.args; }
  accel_launch_desc GetValidDesc(accel_launch_desc) const {
    return {.args = objects_.args};
  }
  static auto GetValidDesc(accel_launch_config defaults) { return defaults; }
  static auto GetValidDesc(accel_launch_attributes defaults) {
    return defaults;
  }
  static auto GetValidDesc(accel_launch_options defaults) { return defaults; }
  static auto GetValidDesc(accel_reserve_options defaults) { return defaults; }
  static auto GetValidDesc(accel_foreign_memory defaults) { return defaults; }
  static auto GetValidDesc(accel_access_policy_window defaults) {
    return defaults;
  }
  static accel_native_call GetValidDesc(accel_native_call) {
    return {DoNothing};
  }
  static accel_timeline_callbacks GetValidDesc(accel_timeline_callbacks) {
    return {.query = DoNothing, .wait = DoNothing};
  }

  // Returns copies of `valid`, each with one invalid handle, pointer or
  // enumerator.
  template <typename T>
  std::vector<T> GetInvalidDescs(const T& valid) {
    std::vector<T> invalid;
    const auto add_copy = [&]() -> T& { return invalid.emplace_back(valid); };
    const auto invalidate_semaphore = [&](auto field) {
      add_copy().*field = nullptr;
      for (const auto& [description, handle] :
           GetInvalidHandles<accel_semaphore>()) {
        add_copy().*field = handle;
      }
    };
    if constexpr (requires { valid.dst; }) add_copy().dst = nullptr;
    if constexpr (requires { valid.src; }) add_copy().src = nullptr;
    if constexpr (requires { valid.function; }) add_copy().function = nullptr;
    if constexpr (requires { valid.semaphore; }) {
      invalidate_semaphore(&T::semaphore);
    }
    if constexpr (requires { valid.timeline; }) {
      invalidate_semaphore(&T::timeline);
    }
    if constexpr (requires { valid.footprint; }) {
      add_copy().footprint.read_count = 1;
      add_copy().footprint.write_count = 1;
    }
    if constexpr (std::is_same_v<T, accel_foreign_memory>) {
      add_copy().size = 1;
    } else if constexpr (std::is_same_v<T, accel_mem_access_desc>) {
      add_copy().flags = accel_access{kUnknown};
      add_copy().location.type = accel_location_type{kUnknown};
      add_copy().location.backend = kUnknown;
    } else if constexpr (std::is_same_v<T, accel_module_desc>) {
      add_copy().format = accel_module_format{kUnknown};
      add_copy().image = nullptr;
      add_copy().constant_count = 1;
    } else if constexpr (std::is_same_v<T, accel_launch_args>) {
      add_copy().values = nullptr;
      add_copy().sizes = nullptr;
    } else if constexpr (std::is_same_v<T, accel_launch_attributes>) {
      add_copy().struct_size = 0;
    } else if constexpr (std::is_same_v<T, accel_launch_desc>) {
      static constexpr accel_value_kind kKinds[] = {ACCEL_VALUE_POINTER,
                                                    accel_value_kind{kUnknown}};
      add_copy().struct_size = 0;
      add_copy().argument_kinds = kKinds;
      for (const auto& attributes :
           GetInvalidDescs(accel_launch_attributes())) {
        add_copy().attributes = KeepAlive(attributes);
      }
      for (const auto& args : GetInvalidDescs(valid.args)) {
        add_copy().args = args;
      }
    } else if constexpr (std::is_same_v<T, accel_access_policy_window>) {
      add_copy().hit = accel_access_property{kUnknown};
      add_copy().miss = accel_access_property{kUnknown};
    } else if constexpr (std::is_same_v<T, accel_launch_options>) {
      for (const auto& window : GetInvalidDescs(valid.window)) {
        add_copy().window = window;
      }
    } else if constexpr (std::is_same_v<T, accel_timeline_callbacks>) {
      add_copy().query = nullptr;
      add_copy().wait = nullptr;
    }
    return invalid;
  }

  const std::string_view function_;
  TestObjects destroyed_{"cpu:0"};
  TestObjects objects_{"cpu:0"};
  TestObjects other_device_{"cpu:1"};
  std::vector<std::shared_ptr<const void>> keep_alive_;
};

std::string GetMessage(accel_code code) {
  return code == ACCEL_OK ? "OK" : accel_last_error();
}

template <typename... Args>
void CheckFunction(std::string_view name, accel_code (*function)(Args...)) {
  ArgumentFactory arguments(name);
  std::vector<std::pair<std::string, std::string>> rejections;
  std::tuple<Args...> valid;
  const auto check_parameter = [&]<size_t kIndex>() {
    auto args = valid;
    auto& argument = std::get<kIndex>(args);
    using T = std::remove_reference_t<decltype(argument)>;
    for (const auto& [description, value] : arguments.GetInvalid<T>(kIndex)) {
      argument = value;
      const std::string label =
          "parameter " + std::to_string(kIndex) + ", " + description;
      const accel_code code = std::apply(function, args);
      EXPECT_EQ(code, ACCEL_INVALID_ARGUMENT)
          << label << ": " << GetMessage(code);
      EXPECT_TRUE(GetMessage(code).starts_with(std::string(name) + ": "))
          << label << ": " << GetMessage(code);
      rejections.emplace_back(label, GetMessage(code));
    }
  };
  [&]<size_t... kIndex>(std::index_sequence<kIndex...>) {
    valid = {arguments.GetValid<Args>(kIndex)...};
    (check_parameter.template operator()<kIndex>(), ...);
  }(std::index_sequence_for<Args...>());
  EXPECT_FALSE(rejections.empty());

  // The valid call may need a capability that `cpu` lacks, but must not fail
  // with the same error as an invalid one.
  const std::string valid_message = GetMessage(std::apply(function, valid));
  for (const auto& [label, message] : rejections) {
    EXPECT_NE(message, valid_message) << label;
  }
}

#define ACCEL_FUNCTION(name) \
  TEST(InvalidArgumentsTest, name) { CheckFunction(#name, name); }
#include "tests/fault_injection/functions.inc"

}  // namespace
}  // namespace accel::fault_injection
