// Matrix products of arrays.

#include "accel/gemm.hpp"

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>

#include "integrations/python/native/binding.h"
#include "integrations/python/native/commands.h"
#include "integrations/python/native/interpreter.h"
#include "integrations/python/native/layout.h"
#include "integrations/python/native/objects.h"
#include "integrations/python/native/operands.h"

namespace accel::python {
namespace {

struct GemmObject : Instance {
  GemmObject(nb::handle self, Gemm gemm)
      : Instance(self), gemm(std::move(gemm)) {}
  ~GemmObject() { Destroy(gemm); }

  Gemm gemm;
};

ElementType GetElementType(const Layout& layout, const char* name) {
  constexpr std::pair<std::string_view, ElementType> kTypes[] = {
      {"float32", ElementType::kFloat32},
      {"float16", ElementType::kFloat16},
      {"bfloat16", ElementType::kBfloat16},
      {"int8", ElementType::kInt8},
      {"int32", ElementType::kInt32}};
  for (const auto& [type_name, type] : kTypes) {
    if (type_name == layout.dtype->name) return type;
  }
  Raise(PyExc_TypeError,
        "%s is an array of %s; expected float32, float16, bfloat16, int8 or "
        "int32",
        name, layout.GetElementName());
}

struct MatrixShape {
  MatrixAxis batch, rows, columns;
};

// Adds `array` to `operands`, and describes it in `operand`, a GemmInput or a
// GemmOutput.
MatrixShape ReadMatrices(Operands& operands, nb::handle array, const char* name,
                         Usage usage, auto& operand) {
  const Layout layout = operands.AddOperand(array, name, usage).layout;
  operand.data = layout.data;
  operand.type = GetElementType(layout, name);
  const size_t rank = layout.axes.size();
  if (rank != 2 && rank != 3) {
    Raise(PyExc_ValueError, "%s has %d dimensions; expected 2 or 3", name,
          rank);
  }
  bool is_aligned = true;
  const auto get_axis = [&](size_t index) {
    const auto [size, stride] = layout.axes[index];
    const auto element_size = static_cast<int64_t>(layout.itemsize);
    is_aligned &= size <= 1 || stride % element_size == 0;
    return MatrixAxis{size, stride / element_size};
  };
  const MatrixShape shape = {rank == 3 ? get_axis(0) : MatrixAxis(),
                             get_axis(rank - 2), get_axis(rank - 1)};
  if (!is_aligned ||
      !SetLayout(operand, shape.rows, shape.columns, shape.batch)) {
    Raise(PyExc_ValueError,
          "%s has shape %s and strides %s; expected contiguous rows or columns "
          "that do not overlap, and no negative stride",
          name, nb::repr(layout.shape()).c_str(),
          nb::repr(layout.strides()).c_str());
  }
  return shape;
}

GemmDesc ReadDesc(Operands& operands, nb::handle a_array, nb::handle b_array,
                  nb::handle c_array, double alpha, double beta) {
  GemmDesc desc = {.alpha = alpha, .beta = beta};
  const MatrixShape a =
      ReadMatrices(operands, a_array, "a", Footprint::kRead, desc.a);
  const MatrixShape b =
      ReadMatrices(operands, b_array, "b", Footprint::kRead, desc.b);
  const MatrixShape c =
      ReadMatrices(operands, c_array, "c", Footprint::kWritten, desc.c);
  if (a.columns.size != b.rows.size || a.rows.size != c.rows.size ||
      b.columns.size != c.columns.size) {
    Raise(PyExc_ValueError,
          "a is %d x %d, b %d x %d and c %d x %d; expected m x k, k x n and "
          "m x n",
          a.rows.size, a.columns.size, b.rows.size, b.columns.size, c.rows.size,
          c.columns.size);
  }
  for (const auto& [name, count] :
       {std::pair("a", a.batch.size), std::pair("b", b.batch.size)}) {
    if (count != 1 && count != c.batch.size) {
      Raise(PyExc_ValueError, "%s has %d matrices; expected 1, or %d as c has",
            name, count, c.batch.size);
    }
  }
  desc.m = c.rows.size;
  desc.n = c.columns.size;
  desc.k = a.columns.size;
  desc.batch_count = c.batch.size;
  return desc;
}

void Enqueue(const GemmObject& self, nb::handle stream, nb::handle a,
             nb::handle b, nb::handle c, double alpha, double beta) {
  auto& owner = CastOrRaise<StreamObject>(stream, "stream");
  Operands operands(owner);
  const GemmDesc desc = ReadDesc(operands, a, b, c, alpha, beta);
  operands.Run([&] {
    const Stream& handle = owner.get();
    CallWithoutGil([&] { self.gemm.Enqueue(handle, desc); });
  });
}

size_t Record(const GemmObject& self, nb::handle commands, nb::handle a,
              nb::handle b, nb::handle c, double alpha, double beta) {
  Operands operands(GetListDevice(commands));
  const GemmDesc desc = ReadDesc(operands, a, b, c, alpha, beta);
  return AddCommand(commands, operands, [&](const CommandList& list) {
    return self.gemm.Record(list, desc);
  });
}

}  // namespace

nb::object CreateGemm(DeviceObject& device, bool builtin_only) {
  return MakeInstance<GemmObject>(CallWithoutGil(
      [&] { return Gemm(device.device, {.builtin_only = builtin_only}); }));
}

void BindGemm(ModuleBinder& module) {
  ClassBinder<GemmObject>(module, "Gemm", nb::is_final())
      .def_prop_ro("vendor_library",
                   [](const GemmObject& self) -> nb::object {
                     const std::string name = self.gemm.GetVendorLibrary();
                     if (name.empty()) return nb::none();
                     return ToPythonStr(name);
                   })
      .def("enqueue", Enqueue, "stream"_a, "a"_a, "b"_a, "c"_a, nb::kw_only(),
           "alpha"_a = 1.0, "beta"_a = 0.0)
      .def("record", Record, "commands"_a, "a"_a, "b"_a, "c"_a, nb::kw_only(),
           "alpha"_a = 1.0, "beta"_a = 0.0);
}

}  // namespace accel::python
