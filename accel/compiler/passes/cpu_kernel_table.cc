#include "accel/compiler/passes/cpu_kernel_table.h"

#include <cstdint>
#include <string>
#include <utility>

#include "accel/compiler/passes/cpu_arguments.h"
#include "accel/compiler/passes/cpu_primitives.h"
#include "accel/compiler/passes/cpu_shared_memory.h"
#include "accel/compiler/passes/cpu_step.h"
#include "accel/compiler/passes/cpu_thread_loops.h"
#include "accel/compiler/passes/diagnostics.h"
#include "accel/compiler/passes/linkage.h"
#include "accel/cpu_abi.h"
#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/ScopeExit.h"
#include "llvm/Demangle/Demangle.h"

namespace accel::passes::cpu {
namespace {

using ::llvm::Constant;
using ::llvm::Function;
using ::llvm::GlobalVariable;
using ::llvm::Value;

// accel_cpu_kernel::run has 2 MiB of stack, and the phases need some of it.
constexpr uint64_t kMaxFrameSize = 1536 << 10;

// The parameters of accel_cpu_kernel::run.
enum RunParameter : unsigned { kBlockPointer, kArgumentPointers, kFirstThread };

GlobalVariable* CreateConstant(llvm::Module& module, Constant* value) {
  return new GlobalVariable(module, value->getType(), /*isConstant=*/true,
                            GlobalVariable::PrivateLinkage, value);
}

GlobalVariable* CreateArray(llvm::Module& module, llvm::Type* element_type,
                            llvm::ArrayRef<Constant*> elements) {
  return CreateConstant(
      module,
      llvm::ConstantArray::get(
          llvm::ArrayType::get(element_type, elements.size()), elements));
}

GlobalVariable* CreateSizeArray(llvm::Module& module,
                                llvm::ArrayRef<uint64_t> sizes) {
  return CreateConstant(
      module, llvm::ConstantDataArray::get(module.getContext(), sizes));
}

void Export(llvm::GlobalValue& value, const llvm::Twine& name) {
  value.setName(name);
  value.setLinkage(llvm::GlobalValue::ExternalLinkage);
  value.setVisibility(llvm::GlobalValue::ProtectedVisibility);
}

// Returns the first argument of `__launch_bounds__`, or 0.
unsigned GetLaunchBound(const Function& kernel) {
  return kernel.getFnAttributeAsParsedInteger("nvvm.maxntid");
}

// Generates the accel_cpu_kernel of one kernel.
class EntryBuilder {
 public:
  explicit EntryBuilder(Function& kernel)
      : kernel_(kernel),
        module_(*kernel.getParent()),
        arguments_(kernel),
        builder_(kernel.getContext()) {}

  Constant* Build(const StepBuilder& steps) {
    Function& run = CreateFunction(
        {builder_.getPtrTy(), builder_.getPtrTy(), builder_.getInt32Ty()});
    builder_.SetInsertPoint(&run.front());
    Value* const buffer =
        arguments_.CreateCopy(builder_, run.getArg(kArgumentPointers));
    if (llvm::Error error = RunAsLoops(steps, run, buffer)) {
      ReportRemark(kernel_, llvm::demangle(kernel_.getName()) +
                                " runs its threads as fibers, which is several "
                                "times as slow, because " +
                                llvm::toString(std::move(error)));
      RunAsFibers(run, buffer);
    }
    builder_.CreateRetVoid();

    const std::string name = kernel_.getName().str();
    kernel_.setName(name + ".thread");
    kernel_.setLinkage(Function::InternalLinkage);
    kernel_.setCallingConv(llvm::CallingConv::C);
    Export(run, name);
    return CreateConstant(
        module_, llvm::ConstantStruct::getAnon(
                     {&run, &run, builder_.getInt32(GetLaunchBound(kernel_)),
                      builder_.getInt32(kernel_.arg_size()),
                      CreateSizeArray(module_, arguments_.argument_sizes())}));
  }

 private:
  // Returns a new function with an empty entry block.
  Function& CreateFunction(llvm::ArrayRef<llvm::Type*> parameters) {
    Function* const function = Function::Create(
        llvm::FunctionType::get(builder_.getVoidTy(), parameters, false),
        Function::InternalLinkage, kernel_.getName() + ".call", module_);
    function->setDoesNotThrow();
    llvm::BasicBlock::Create(module_.getContext(), "", function);
    return *function;
  }

  // Fails, with the reason, before it generates any code in `run`.
  llvm::Error RunAsLoops(const StepBuilder& steps, Function& run,
                         Value* buffer) {
    llvm::Expected<Step> step = steps.CreateStep(kernel_);
    if (!step) return step.takeError();
    const llvm::scope_exit erase_step(
        [&] { step->function->eraseFromParent(); });
    const unsigned bound = GetLaunchBound(kernel_);
    const FrameLayout frame(*step,
                            bound != 0 ? bound : ACCEL_CPU_MAX_BLOCK_THREADS);
    if (frame.size > kMaxFrameSize) {
      return llvm::createStringError(
          "the local variables of a block need " + llvm::Twine(frame.size) +
          " bytes, and the limit is " + llvm::Twine(kMaxFrameSize) +
          "; __launch_bounds__ can lower the need");
    }

    llvm::SmallVector<Constant*> phases;
    for (const auto& [index, phase] : llvm::enumerate(step->phases)) {
      phases.push_back(llvm::ConstantStruct::getAnon(
          {CreatePhaseFunction(*step, index, frame, arguments_),
           builder_.getInt32(phase.order)}));
    }
    if (phases.size() == 1) {
      CallRuntime(
          builder_, "run_phase",
          {phases[0]->getOperand(0), buffer, run.getArg(kBlockPointer)});
      return llvm::Error::success();
    }
    llvm::AllocaInst* const memory = builder_.CreateAlloca(
        llvm::ArrayType::get(builder_.getInt8Ty(), frame.size));
    memory->setAlignment(frame.alignment);
    CallRuntime(builder_, "run_phases",
                {CreateArray(module_, phases[0]->getType(), phases), buffer,
                 run.getArg(kBlockPointer), memory});
    return llvm::Error::success();
  }

  void RunAsFibers(Function& run, Value* buffer) {
    Function& run_thread = CreateFunction({builder_.getPtrTy()});
    llvm::IRBuilder<> builder(&run_thread.front());
    builder
        .CreateCall(&kernel_,
                    arguments_.LoadArguments(builder, run_thread.getArg(0)))
        ->setAttributes(
            kernel_.getAttributes().removeFnAttributes(kernel_.getContext()));
    builder.CreateRetVoid();
    kernel_.addFnAttr(llvm::Attribute::NoInline);
    CallRuntime(builder_, "run_fibers",
                {run.getArg(kBlockPointer), run.getArg(kFirstThread),
                 &run_thread, buffer});
  }

  Function& kernel_;
  llvm::Module& module_;
  const ArgumentBuffer arguments_;
  llvm::IRBuilder<> builder_;
};

}  // namespace

void CreateKernelTable(llvm::Module& module) {
  const StepBuilder steps(module);
  llvm::SmallVector<Constant*> entries;
  llvm::SmallVector<uint64_t> shared_sizes;
  for (Function* kernel : llvm::to_vector(llvm::make_pointer_range(
           llvm::make_filter_range(module, IsKernel)))) {
    shared_sizes.push_back(GetSharedMemorySize(*kernel));
    entries.push_back(EntryBuilder(*kernel).Build(steps));
  }
  llvm::IRBuilder<> constants(module.getContext());
  Constant* const begin = CreateArray(module, constants.getPtrTy(), entries);
  Constant* const end = llvm::ConstantExpr::getInBoundsGetElementPtr(
      constants.getPtrTy(), begin, constants.getInt64(entries.size()));
  Export(*CreateConstant(module, llvm::ConstantStruct::getAnon(
                                     {constants.getInt32(ACCEL_CPU_ABI_VERSION),
                                      begin, end})),
         "accel_cpu_module");
  Export(*CreateSizeArray(module, shared_sizes),
         "accel_cpu_module_shared_sizes");
}

}  // namespace accel::passes::cpu
