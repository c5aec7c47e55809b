#include "accel/compiler/passes/cpu_thread_loops.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "accel/compiler/dialect/cpu_frame.h"
#include "accel/compiler/passes/cpu_primitives.h"
#include "accel/cpu_abi.h"
#include "llvm/ADT/DenseMap.h"
#include "llvm/ADT/STLExtras.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/IR/DIBuilder.h"
#include "llvm/Transforms/Utils/Cloning.h"

namespace accel::passes::cpu {
namespace {

using ::accel_cpu_frame::Frame;
using ::llvm::Attribute;
using ::llvm::BasicBlock;
using ::llvm::Function;
using ::llvm::MDNode;
using ::llvm::Type;
using ::llvm::Value;

// The parameters of a PhaseFunction.
enum PhaseParameter : unsigned {
  kArguments,
  kBlock,
  kFrame,
  kXBegin,
  kXEnd,
  kYBegin,
  kYEnd,
  kZ,
  kPhaseParameterCount,
};

// Returns the type of a variable's column. The vectorizer rejects arrays of i1.
Type* GetColumnType(const Step& step, unsigned variable) {
  Type* const type = step.variables_type->getElementType(variable);
  return type->isIntegerTy(1) ? Type::getInt32Ty(type->getContext()) : type;
}

Function* DeclarePhaseFunction(const Step& step, unsigned phase_index,
                               const ArgumentBuffer& arguments) {
  llvm::IRBuilder<> types(step.function->getContext());
  llvm::SmallVector<Type*> parameters(kXBegin, types.getPtrTy());
  parameters.resize(kPhaseParameterCount, types.getInt32Ty());
  Function* const function = Function::Create(
      llvm::FunctionType::get(types.getVoidTy(), parameters, false),
      Function::InternalLinkage,
      step.function->getName() + "." + llvm::Twine(phase_index),
      step.function->getParent());
  function->addFnAttr(Attribute::NoInline);
  function->setDoesNotThrow();
  function->addFnAttr("probe-stack", "inline-asm");
  function->addParamAttr(kArguments, Attribute::NoAlias);
  function->addDereferenceableParamAttr(kArguments, arguments.size());
  function->addParamAttr(kArguments,
                         Attribute::getWithAlignment(function->getContext(),
                                                     arguments.alignment()));
  // A thread may have saved a pointer to one of its local arrays.
  if (step.locals_size == 0) function->addParamAttr(kFrame, Attribute::NoAlias);

  // Inlined code keeps its debug information only if the caller has some.
  if (const llvm::DISubprogram* kernel = step.function->getSubprogram()) {
    llvm::DIBuilder debug_info(*function->getParent(), true, kernel->getUnit());
    function->setSubprogram(debug_info.createFunction(
        kernel->getFile(), function->getName(), "", kernel->getFile(),
        kernel->getLine(),
        debug_info.createSubroutineType(debug_info.getOrCreateTypeArray({})),
        kernel->getLine(), llvm::DINode::FlagArtificial,
        llvm::DISubprogram::SPFlagDefinition));
    debug_info.finalizeSubprogram(function->getSubprogram());
  }
  return function;
}

// Generates this, without the parts that a phase does not need:
//
//   for each y:
//     for each run of threads that have the same uniform inputs:
//       evaluate each thread's guard
//       for each run of threads that have the same guard:
//         for each x: restore the inputs, call the step, save the outputs
class PhaseBuilder {
 public:
  PhaseBuilder(const Step& step, unsigned phase_index, const FrameLayout& frame,
               Function& function)
      : step_(step),
        phase_(step.phases[phase_index]),
        frame_(frame),
        function_(function),
        builder_(BasicBlock::Create(function.getContext(), "", &function)) {
    step_arguments_[kPhaseParameter] = builder_.getInt32(phase_index);
    if (llvm::DISubprogram* scope = function.getSubprogram()) {
      builder_.SetCurrentDebugLocation(
          llvm::DILocation::get(function.getContext(), 0, 0, scope));
    }
  }

  void Build(const ArgumentBuffer& arguments) {
    LoadBlockConstants(arguments);
    Value* const x_begin = function_.getArg(kXBegin);
    Value* const x_end = function_.getArg(kXEnd);
    CreateLoop(function_.getArg(kYBegin), function_.getArg(kYEnd),
               [&](Value* y) {
                 StartRow(y);
                 if (phase_.uniform_inputs.empty()) {
                   RunThreads(x_begin, x_end);
                 } else {
                   CreateLoop(x_begin, x_end, [&](Value* begin) {
                     Value* const end = LoadUniformInputs(begin, x_end);
                     RunThreads(begin, end);
                     return end;
                   });
                 }
                 return builder_.CreateNUWAdd(y, builder_.getInt32(1));
               });
    builder_.CreateRetVoid();
    for (llvm::CallInst* call : step_calls_) {
      llvm::InlineFunctionInfo info;
      llvm::InlineFunction(*call, info);
    }
  }

 private:
  void LoadBlockConstants(const ArgumentBuffer& arguments) {
    step_arguments_[kVariablesParameter] =
        builder_.CreateAlloca(step_.variables_type);
    if (phase_.guard == GuardKind::kDivergent) {
      guards_ = builder_.CreateAlloca(llvm::ArrayType::get(
          builder_.getInt32Ty(), accel_cpu_frame::kColumnLength));
    }
    Value* const block = function_.getArg(kBlock);
    for (unsigned builtin = 0; builtin < kBuiltinCount; ++builtin) {
      if (builtin < kThreadIdx || builtin == kDynamicShared) {
        step_arguments_[builtin] = LoadBuiltin(builder_, block, builtin);
      }
    }
    step_arguments_[kThreadIdx + 2] = function_.getArg(kZ);
    step_arguments_[kBlockParameter] = block;
    step_arguments_[kReceivedParameter] = GetColumn(offsetof(Frame, received));
    step_arguments_.append(
        arguments.LoadArguments(builder_, function_.getArg(kArguments)));
  }

  void StartRow(Value* y) {
    step_arguments_[kThreadIdx + 1] = y;
    Value* const row = builder_.CreateNUWAdd(
        builder_.CreateNUWMul(function_.getArg(kZ),
                              step_arguments_[kBlockDim + 1]),
        y);
    row_begin_ = builder_.CreateZExt(
        builder_.CreateNUWMul(row, step_arguments_[kBlockDim]),
        builder_.getInt64Ty());
  }

  Value* GetColumn(uint64_t offset) {
    return builder_.CreatePtrAdd(function_.getArg(kFrame),
                                 builder_.getInt64(offset));
  }

  // Returns the address of the element at `x` in the current row of a column.
  Value* GetElement(uint64_t column_offset, Type* type, Value* x) {
    return builder_.CreateInBoundsGEP(
        type,
        builder_.CreateInBoundsGEP(type, GetColumn(column_offset), row_begin_),
        x);
  }

  Value* GetElement(unsigned variable, Value* x) {
    return GetElement(frame_.column_offsets[variable],
                      GetColumnType(step_, variable), x);
  }

  Value* LoadInput(unsigned variable, Value* x) {
    return builder_.CreateTrunc(
        builder_.CreateLoad(GetColumnType(step_, variable),
                            GetElement(variable, x)),
        step_.variables_type->getElementType(variable));
  }

  Value* GetVariable(unsigned variable) {
    return builder_.CreateStructGEP(
        step_.variables_type, step_arguments_[kVariablesParameter], variable);
  }

  // Returns the end of the run of equal elements of `type` that starts at
  // `begin` in the array `elements`.
  Value* FindRunEnd(Value* elements, Type* type, Value* begin, Value* end) {
    return CallRuntime(
        builder_, type->isIntegerTy(32) ? "find_run_end_32" : "find_run_end_64",
        {elements, begin, end}, builder_.getInt32Ty());
  }

  // Loads the uniform inputs of the thread `begin`, and returns the end of the
  // run of threads that share them.
  Value* LoadUniformInputs(Value* begin, Value* end) {
    for (const unsigned variable : phase_.uniform_inputs) {
      uniform_values_[variable] = LoadInput(variable, begin);
      end = FindRunEnd(GetElement(variable, builder_.getInt32(0)),
                       GetColumnType(step_, variable), begin, end);
    }
    return end;
  }

  // Generates a loop whose `body` returns the next index. It runs at least
  // once. Returns the branch that repeats it.
  llvm::BranchInst* CreateLoop(Value* begin, Value* end,
                               llvm::function_ref<Value*(Value*)> body) {
    BasicBlock* const preheader = builder_.GetInsertBlock();
    BasicBlock* const header = CreateBlock();
    builder_.CreateBr(header);
    builder_.SetInsertPoint(header);
    llvm::PHINode* const index = builder_.CreatePHI(begin->getType(), 2);
    index->addIncoming(begin, preheader);
    Value* const next = body(index);
    index->addIncoming(next, builder_.GetInsertBlock());
    BasicBlock* const exit = CreateBlock();
    llvm::BranchInst* const latch =
        builder_.CreateCondBr(builder_.CreateICmpNE(next, end), header, exit);
    builder_.SetInsertPoint(exit);
    SetLoopProperties(*latch, {CreateProperty("llvm.loop.unroll.disable")});
    return latch;
  }

  BasicBlock* CreateBlock() {
    return BasicBlock::Create(function_.getContext(), "", &function_);
  }

  MDNode* CreateProperty(llvm::StringRef name,
                         llvm::Metadata* value = nullptr) {
    llvm::SmallVector<llvm::Metadata*> operands = {
        llvm::MDString::get(function_.getContext(), name)};
    if (value != nullptr) operands.push_back(value);
    return MDNode::get(function_.getContext(), operands);
  }

  void SetLoopProperties(llvm::BranchInst& latch,
                         llvm::ArrayRef<MDNode*> properties) {
    latch.setMetadata(
        llvm::LLVMContext::MD_loop,
        llvm::makePostTransformationMetadata(
            function_.getContext(),
            latch.getMetadata(llvm::LLVMContext::MD_loop), {}, properties));
  }

  // Generates a loop over the threads in [begin, end), for the vectorizer.
  void CreateThreadLoop(Value* begin, Value* end,
                        llvm::function_ref<void(Value*)> body) {
    builder_.CreateAssumption(builder_.CreateICmpULT(begin, end));
    builder_.CreateAssumption(builder_.CreateICmpULE(
        end, builder_.getInt32(ACCEL_CPU_MAX_BLOCK_THREADS)));
    llvm::BranchInst* const latch = CreateLoop(begin, end, [&](Value* x) {
      body(x);
      return builder_.CreateAdd(x, builder_.getInt32(1), "", /*HasNUW=*/true,
                                /*HasNSW=*/true);
    });
    // Rows are too short for several vectors in each iteration.
    SetLoopProperties(
        *latch,
        {CreateProperty("llvm.loop.interleave.count",
                        llvm::ConstantAsMetadata::get(builder_.getInt32(1)))});
    if (step_.uses_stack) return;
    // A dependence between the threads of one phase would be a data race.
    MDNode* const group = MDNode::getDistinct(function_.getContext(), {});
    for (llvm::Instruction& instruction : *latch->getParent()) {
      if (instruction.mayReadOrWriteMemory()) {
        instruction.setMetadata(llvm::LLVMContext::MD_access_group, group);
      }
    }
    SetLoopProperties(*latch,
                      {CreateProperty("llvm.loop.parallel_accesses", group)});
  }

  // Restores the inputs of the thread `x`, and calls the step.
  Value* CallStep(Value* x, GuardMode guard) {
    // An output that a path does not store must not carry over between threads.
    for (const unsigned variable : phase_.outputs) {
      builder_.CreateStore(llvm::PoisonValue::get(
                               step_.variables_type->getElementType(variable)),
                           GetVariable(variable));
    }
    for (const unsigned variable : phase_.inputs) {
      Value* const uniform = uniform_values_.lookup(variable);
      builder_.CreateStore(
          uniform != nullptr ? uniform : LoadInput(variable, x),
          GetVariable(variable));
    }
    Value* const thread = builder_.CreateNUWAdd(
        row_begin_, builder_.CreateZExt(x, builder_.getInt64Ty()));
    step_arguments_[kThreadIdx] = x;
    step_arguments_[kThreadParameter] = thread;
    step_arguments_[kGuardParameter] = builder_.getInt32(guard);
    step_arguments_[kLocalsParameter] = builder_.CreatePtrAdd(
        GetColumn(frame_.locals_offset),
        builder_.CreateNUWMul(thread, builder_.getInt64(step_.locals_size)));
    return step_calls_.emplace_back(
        builder_.CreateCall(step_.function, step_arguments_));
  }

  void RunThread(Value* x, GuardMode guard) {
    Value* const state = CallStep(x, guard);
    if (step_.phases.size() == 1) return;
    builder_.CreateStore(
        state, GetElement(offsetof(Frame, states), state->getType(), x));
    for (const unsigned variable : phase_.outputs) {
      Value* const value =
          builder_.CreateLoad(step_.variables_type->getElementType(variable),
                              GetVariable(variable));
      builder_.CreateStore(
          builder_.CreateZExt(value, GetColumnType(step_, variable)),
          GetElement(variable, x));
    }
  }

  // Runs the threads in [begin, end), whose guards all have the value `guard`.
  void RunGuardedThreads(Value* begin, Value* end, Value* guard) {
    BasicBlock* const versions[] = {CreateBlock(), CreateBlock()};
    BasicBlock* const join = CreateBlock();
    builder_.CreateCondBr(builder_.CreateIsNotNull(guard),
                          versions[kGuardIsTrue], versions[kGuardIsFalse]);
    for (const GuardMode mode : {kGuardIsTrue, kGuardIsFalse}) {
      builder_.SetInsertPoint(versions[mode]);
      CreateThreadLoop(begin, end, [&](Value* x) { RunThread(x, mode); });
      builder_.CreateBr(join);
    }
    builder_.SetInsertPoint(join);
  }

  // Runs the threads in [begin, end), which share their uniform inputs.
  void RunThreads(Value* begin, Value* end) {
    if (phase_.guard == GuardKind::kNone) {
      CreateThreadLoop(begin, end,
                       [&](Value* x) { RunThread(x, kGuardIsTrue); });
      return;
    }
    if (phase_.guard == GuardKind::kUniform) {
      RunGuardedThreads(begin, end, CallStep(begin, kEvaluateGuard));
      return;
    }
    Type* const type = builder_.getInt32Ty();
    CreateThreadLoop(begin, end, [&](Value* x) {
      Value* const guard = CallStep(x, kEvaluateGuard);
      builder_.CreateStore(guard, builder_.CreateInBoundsGEP(type, guards_, x));
    });
    CreateLoop(begin, end, [&](Value* run_begin) {
      Value* const run_end = FindRunEnd(guards_, type, run_begin, end);
      RunGuardedThreads(
          run_begin, run_end,
          builder_.CreateLoad(
              type, builder_.CreateInBoundsGEP(type, guards_, run_begin)));
      return run_end;
    });
  }

  const Step& step_;
  const Phase& phase_;
  const FrameLayout& frame_;
  Function& function_;
  llvm::IRBuilder<> builder_;
  llvm::SmallVector<Value*> step_arguments_ =
      llvm::SmallVector<Value*>(kFirstKernelParameter);
  llvm::SmallVector<llvm::CallInst*> step_calls_;
  // The linear index of the current row's first thread.
  Value* row_begin_ = nullptr;
  // An array with the guard of each thread in the row.
  Value* guards_ = nullptr;
  llvm::DenseMap<unsigned, Value*> uniform_values_;
};

}  // namespace

FrameLayout::FrameLayout(const Step& step, unsigned max_block_threads)
    : column_offsets({offsetof(Frame, masks), offsetof(Frame, posted)}),
      size(sizeof(Frame)) {
  const llvm::DataLayout& layout = step.function->getDataLayout();
  const auto allocate = [&](uint64_t bytes, llvm::Align minimum_alignment) {
    alignment = std::max(alignment, minimum_alignment);
    const uint64_t offset = llvm::alignTo(size, alignment);
    size = offset + bytes;
    return offset;
  };
  for (unsigned variable = kFirstLiveVariable;
       variable < step.variables_type->getNumElements(); ++variable) {
    Type* const type = GetColumnType(step, variable);
    column_offsets.push_back(
        allocate(layout.getTypeAllocSize(type) *
                     (max_block_threads + accel_cpu_frame::kColumnPadding),
                 layout.getABITypeAlign(type)));
  }
  locals_offset =
      allocate(step.locals_size * max_block_threads, step.locals_alignment);
}

Function* CreatePhaseFunction(const Step& step, unsigned phase_index,
                              const FrameLayout& frame,
                              const ArgumentBuffer& arguments) {
  Function* const function = DeclarePhaseFunction(step, phase_index, arguments);
  PhaseBuilder(step, phase_index, frame, *function).Build(arguments);
  return function;
}

}  // namespace accel::passes::cpu
