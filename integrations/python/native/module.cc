// Modules and their kernels.

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "integrations/python/native/binding.h"
#include "integrations/python/native/commands.h"
#include "integrations/python/native/dtype.h"
#include "integrations/python/native/interpreter.h"
#include "integrations/python/native/objects.h"

namespace accel::python {
namespace {

using Kind = Parameter::Kind;

// Returns null unless `kind` and `size` are those of a known number.
const Dtype* FindNumberDtype(ValueKind kind, size_t size) {
  const auto find = [&](DLDataTypeCode code) {
    const Dtype& dtype = FindDtype(code, size);
    return &dtype == &kOpaque ? nullptr : &dtype;
  };
  switch (kind) {
    case ValueKind::kBool:
      return find(kDLBool);
    case ValueKind::kSigned:
      return find(kDLInt);
    case ValueKind::kUnsigned:
      return find(kDLUInt);
    case ValueKind::kFloat:
    case ValueKind::kHalf:
      return find(kDLFloat);
    case ValueKind::kBfloat16:
      return find(kDLBfloat);
    default:
      return nullptr;
  }
}

Parameter ToParameter(const ParameterInfo& info) {
  const Dtype* const element =
      FindNumberDtype(info.element_kind, info.element_size);
  if (info.kind == ValueKind::kPointer) {
    return {Kind::kPointer, info.size, element, info.is_const};
  }
  if (info.kind == ValueKind::kStruct) {
    if (info.element_kind == ValueKind::kPointer) return {.size = info.size};
    // Alignment may make the struct larger than its member.
    return {Kind::kStruct, info.size,
            info.element_size == info.size ? element : nullptr};
  }
  const Dtype* const dtype = FindNumberDtype(info.kind, info.size);
  return {dtype == nullptr ? Kind::kUndeclared : Kind::kValue, info.size,
          dtype};
}

// Empty if the types are unknown.
Span<const ParameterInfo*> GetParameterInfos(const KernelInfo& info) {
  return {info.parameters,
          info.parameters == nullptr ? 0 : info.parameter_count};
}

// Returns the parameter list of `self`, or None if it is unknown.
nb::object GetSignature(const KernelObject& self) {
  const KernelInfo& info = self.kernel.info();
  if (info.parameters == nullptr) return nb::none();
  return ToPythonStr(absl::StrJoin(
      GetParameterInfos(info), ", ",
      [](std::string* out, const ParameterInfo* parameter) {
        absl::StrAppend(out, parameter->type_name,
                        *parameter->name == '\0' ? "" : " ", parameter->name);
      }));
}

struct ModuleObject : Instance {
  ModuleObject(nb::handle self, DeviceObject& device, Module module,
               bool is_source)
      : Instance(self),
        device(device),
        module(std::move(module)),
        is_source(is_source) {}

  const Ref<DeviceObject> device;
  const Module module;
  const bool is_source;
};

nb::object GetKernel(const ModuleObject& self, nb::handle name,
                     nb::handle signature) {
  std::string text(ToStringView(name, "name"));
  if (!signature.is_none()) {
    absl::StrAppend(&text, "(", ToStringView(signature, "signature"), ")");
  }
  Kernel kernel = CallWithoutGil([&] { return self.module.GetKernel(text); });
  return MakeInstance<KernelObject>(std::move(kernel), name, self.is_source);
}

nb::object GetGlobal(const ModuleObject& self, nb::handle name) {
  const std::string_view text = ToStringView(name, "name");
  Global global = CallWithoutGil([&] { return self.module.GetGlobal(text); });
  const size_t size = global.size();
  return MakeInstance<BufferObject>(*self.device, MemoryKind::kDevice, size,
                                    std::move(global));
}

nb::list ListKernelNames(const ModuleObject& self) {
  nb::list names;
  for (const std::string& name : self.module.ListKernels()) {
    names.append(ToPythonStr(name));
  }
  return names;
}

nb::tuple ToTuple(Span<size_t> values) {
  nb::list list;
  for (const size_t value : values) list.append(value);
  return nb::tuple(list);
}

nb::object MakeParameterRecord(const ParameterInfo& info) {
  return MakeRecord("ParameterInfo",
                    {{"name", ToPythonStr(info.name)},
                     {"type_name", ToPythonStr(info.type_name)},
                     {"kind", info.kind},
                     {"size", info.size},
                     {"element_kind", info.element_kind},
                     {"element_size", info.element_size},
                     {"is_const", info.is_const},
                     {"may_read", info.may_read},
                     {"may_write", info.may_write},
                     {"may_escape", info.may_escape},
                     {"pointer_offsets",
                      ToTuple({info.pointer_offsets, info.pointer_count})}});
}

nb::object GetKernelInfo(const KernelObject& self) {
  const KernelInfo& info = self.kernel.info();
  nb::object sizes = nb::none();
  if (info.parameters_are_known) {
    sizes = ToTuple({info.parameter_sizes, info.parameter_count});
  }
  nb::list parameters;
  for (const ParameterInfo* parameter : GetParameterInfos(info)) {
    parameters.append(MakeParameterRecord(*parameter));
  }
  return MakeRecord(
      "KernelInfo",
      {{"max_block_threads", info.max_block_threads},
       {"suggested_block_threads", info.suggested_block_threads},
       {"warp_size", info.warp_size},
       {"static_shared_memory", info.static_shared_memory},
       {"max_dynamic_shared_memory", info.max_dynamic_shared_memory},
       {"register_count", info.register_count},
       {"spill_memory", info.spill_memory},
       {"max_cluster_blocks", info.max_cluster_blocks},
       {"requires_cooperative_launch", info.requires_cooperative_launch},
       {"parameter_sizes", sizes},
       {"parameters", info.parameters == nullptr
                          ? nb::none()
                          : nb::object(nb::tuple(parameters))}});
}

uint32_t SuggestBlockThreads(const KernelObject& self, nb::handle per_block,
                             nb::handle per_thread) {
  const SharedMemoryUsage usage = {
      ToUnsigned(per_block, "shared_memory"),
      ToUnsigned(per_thread, "shared_memory_per_thread")};
  return CallWithoutGil([&] { return self.kernel.SuggestBlockThreads(usage); });
}

uintptr_t GetNativeKernel(const KernelObject& self) {
  return ToAddress(CallWithoutGil([&] { return self.kernel.native(); }));
}

}  // namespace

KernelObject::KernelObject(nb::handle self, Kernel loaded, nb::handle name,
                           bool is_source)
    : Instance(self), kernel(std::move(loaded)), name(nb::borrow(name)) {
  const KernelInfo& info = kernel.info();
  has_parameter_count = info.parameters_are_known || info.parameters != nullptr;
  needs_signature = is_source && info.parameters == nullptr;
  for (size_t i = 0; has_parameter_count && i < info.parameter_count; ++i) {
    parameters.push_back(info.parameters == nullptr
                             ? Parameter{.size = info.parameter_sizes[i]}
                             : ToParameter(*info.parameters[i]));
  }
}

nb::object LoadModule(DeviceObject& device, nb::handle image,
                      ModuleFormat format, nb::handle build_flags,
                      nb::handle constants) {
  const nb::object loaded =
      nb::module_::import_("accel._image")
          .attr("read_request")(image, build_flags, constants);
  const auto bytes = nb::cast<nb::bytes>(loaded.attr("image"));
  const nb::object flags = loaded.attr("build_flags");
  ModuleDesc desc = {format, std::string_view(bytes.c_str(), bytes.size()),
                     std::string(ToStringView(flags, "build_flags"))};
  for (const nb::handle constant : loaded.attr("constants")) {
    desc.constants.push_back({static_cast<uint32_t>(ToUnsigned(
                                  constant[0], "a constant's id", UINT32_MAX)),
                              ToUnsigned(constant[1], "a constant's bits")});
  }
  const auto load = [device = device.device, desc,
                     image_owner = Retain(bytes)] {
    return device.LoadModule(desc);
  };
  return MakeInstance<ModuleObject>(device, CallInterruptibly(load),
                                    nb::cast<bool>(loaded.attr("is_source")));
}

void BindKernels(ModuleBinder& module) {
  Launch::InternKeywords();
  ClassBinder<KernelObject> kernel(module, "Kernel", nb::is_final());
  DefineNaming(kernel, [](const auto& self) { return self.kernel.handle(); });
  kernel
      .def("__repr__",
           [](const KernelObject& self) {
             const nb::object signature = GetSignature(self);
             return nb::str("<accel.Kernel {}({})>")
                 .format(self.name,
                         signature.is_none() ? nb::str("...") : signature);
           })
      .def("get_occupancy", GetOccupancy, nb::kw_only(), "block"_a,
           "shared_memory"_a = 0, "cluster"_a = 1)
      .def("suggest_block_threads", SuggestBlockThreads, nb::kw_only(),
           "shared_memory"_a = 0, "shared_memory_per_thread"_a = 0)
      .def("native", GetNativeKernel)
      .def_prop_ro("info", GetKernelInfo)
      .def_ro("name", &KernelObject::name)
      .def_prop_ro("signature", GetSignature);
  ClassBinder<ModuleObject> loaded(module, "Module", nb::is_final());
  DefineNaming(loaded, [](const auto& self) { return self.module.handle(); });
  loaded
      .def("__repr__",
           [](const ModuleObject& self) {
             try {
               return nb::str("<accel.Module of {}>")
                   .format(ListKernelNames(self));
             } catch (const Error&) {
               return nb::str("<accel.Module>");
             }
           })
      .def_prop_ro("build_log",
                   [](const ModuleObject& self) {
                     return ToPythonStr(self.module.GetBuildLog());
                   })
      .def("list_kernels", ListKernelNames)
      .def("get_global", GetGlobal, "name"_a)
      .def("get_kernel", GetKernel, "name"_a, "signature"_a = nb::none());
}

}  // namespace accel::python
