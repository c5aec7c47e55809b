// The semantics are those of NVIDIA's "Parallel Thread Execution ISA".

#include "accel/compiler/passes/ptx_instructions.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <iterator>
#include <numbers>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "accel/compiler/passes/linkage.h"
#include "accel/compiler/passes/ptx_parser.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSwitch.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/Module.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"

namespace accel::passes::ptx {
namespace {

namespace Intrinsic = llvm::Intrinsic;  // NOLINT(*-naming)
using llvm::CmpInst;
using llvm::Instruction;
using llvm::StringRef;
using llvm::Value;

// The arguments of __accel_ptx_read_register.
constexpr llvm::StringLiteral kSpecialRegisters[] = {
    "%tid.x",    "%tid.y",    "%tid.z",   "%ntid.x",  "%ntid.y",
    "%ntid.z",   "%ctaid.x",  "%ctaid.y", "%ctaid.z", "%nctaid.x",
    "%nctaid.y", "%nctaid.z", "%warpid"};

// The start of the name of each predicate register's variable.
constexpr llvm::StringLiteral kPredicateName = "predicate";

// A type modifier, such as .s32.
struct Type {
  llvm::Type* ir = nullptr;
  bool is_signed = false;

  unsigned GetWidth() const { return ir->getPrimitiveSizeInBits(); }
  bool IsFloat() const { return ir->isFPOrFPVectorTy(); }
};

std::optional<Type> ParseType(StringRef name, llvm::IRBuilderBase& builder) {
  llvm::Type* const type =
      llvm::StringSwitch<llvm::Type*>(name)
          .Case("pred", builder.getInt1Ty())
          .Cases({"b8", "u8", "s8"}, builder.getInt8Ty())
          .Cases({"b16", "u16", "s16"}, builder.getInt16Ty())
          .Cases({"b32", "u32", "s32"}, builder.getInt32Ty())
          .Cases({"b64", "u64", "s64"}, builder.getInt64Ty())
          .Case("f16", builder.getHalfTy())
          .Case("f16x2", llvm::FixedVectorType::get(builder.getHalfTy(), 2))
          .Case("f32", builder.getFloatTy())
          .Case("f64", builder.getDoubleTy())
          .Default(nullptr);
  if (type == nullptr) return std::nullopt;
  return Type{type, name.starts_with("s")};
}

// Translates one statement. A method that meets something unsupported calls
// Fail() and continues, so that the others need no error handling.
class Emitter {
 public:
  Emitter(const Statement& statement, llvm::IRBuilderBase& builder,
          Registers& registers)
      : statement_(statement), b_(builder), registers_(registers) {
    for (const std::string& modifier : statement.modifiers) {
      if (const std::optional<Type> type = ParseType(modifier, builder)) {
        types_.push_back(*type);
      } else {
        modifiers_.emplace_back(modifier);
      }
    }
    type_ = types_.empty() ? Type{b_.getInt32Ty()} : types_.front();
  }

  bool Emit() {
    const llvm::DebugLoc location = b_.getCurrentDebugLocation();
    Instruction* const next = &*b_.GetInsertPoint();
    if (!statement_.guard.empty()) {
      b_.SetInsertPoint(llvm::SplitBlockAndInsertIfThen(
          ReadWord(statement_.guard, b_.getInt1Ty()), next->getIterator(),
          /*Unreachable=*/false));
      b_.SetCurrentDebugLocation(location);
    }
    (this->*FindMethod())();
    b_.SetInsertPoint(next);
    return !has_failed_ && modifiers_.empty();
  }

 private:
  using Method = void (Emitter::*)();

  Method FindMethod() const {
    return llvm::StringSwitch<Method>(statement_.opcode)
        .Case(".reg", &Emitter::EmitDeclaration)
        .Cases({"mov", "cvta"}, &Emitter::EmitMove)
        .Cases({"ld", "ldu", "st"}, &Emitter::EmitAccess)
        .Case("cvt", &Emitter::EmitConversion)
        .Case("setp", &Emitter::EmitComparison)
        .Case("selp", &Emitter::EmitSelect)
        .Default(type_.IsFloat() ? &Emitter::EmitFloatOperation
                                 : FindIntegerMethod());
  }

  Method FindIntegerMethod() const {
    return llvm::StringSwitch<Method>(statement_.opcode)
        .Cases({"atom", "red"}, &Emitter::EmitAtomic)
        .Case("cp", &Emitter::EmitAsyncCopy)
        .Cases({"add", "addc", "sub", "subc"}, &Emitter::EmitSum)
        .Cases({"mul", "mad", "madc"}, &Emitter::EmitProduct)
        .Cases({"shl", "shr"}, &Emitter::EmitShift)
        .Case("shf", &Emitter::EmitFunnelShift)
        .Case("bfe", &Emitter::EmitFieldExtraction)
        .Case("bfi", &Emitter::EmitFieldInsertion)
        .Case("prmt", &Emitter::EmitPermutation)
        .Case("lop3", &Emitter::EmitTruthTable)
        .Case("dp4a", &Emitter::EmitDotProduct)
        .Case("shfl", &Emitter::EmitShuffle)
        .Case("vote", &Emitter::EmitVote)
        .Cases({"bar", "barrier"}, &Emitter::EmitBarrier)
        .Cases({"membar", "fence"}, &Emitter::EmitFence)
        .Cases({"trap", "brkpt"}, &Emitter::EmitTrap)
        .Case("exit", &Emitter::EmitExit)
        .Cases({"prefetch", "prefetchu", "nanosleep", ".pragma"},
               &Emitter::EmitHint)
        .Default(&Emitter::EmitIntegerOperation);
  }

  // Modifiers and operands.

  Value* Fail(llvm::Type* type) {
    has_failed_ = true;
    return llvm::Constant::getNullValue(type);
  }
  void Fail() { has_failed_ = true; }

  bool Is(StringRef opcode) const { return statement_.opcode == opcode; }

  // Removes the modifiers that are among `names`, and returns the last one, or
  // an empty string. A modifier that nothing takes is an error.
  StringRef Take(std::initializer_list<StringRef> names) {
    StringRef taken;
    llvm::erase_if(modifiers_, [&](StringRef modifier) {
      if (!llvm::is_contained(names, modifier)) return false;
      taken = modifier;
      return true;
    });
    return taken;
  }
  bool TakeFlag(StringRef name) { return !Take({name}).empty(); }

  const Operand& GetOperand(size_t index) {
    if (index < statement_.operands.size() &&
        !statement_.operands[index].empty()) {
      return statement_.operands[index];
    }
    Fail();
    return missing_operand_;
  }

  Value* CallPrimitive(StringRef name, llvm::ArrayRef<Value*> arguments = {}) {
    llvm::Function* const function =
        b_.GetInsertBlock()->getModule()->getFunction(kPrimitivePrefix +
                                                      name.str());
    if (function == nullptr) return Fail(b_.getInt32Ty());
    llvm::CallInst* const call = b_.CreateCall(function, arguments);
    call->setCallingConv(function->getCallingConv());
    return call;
  }

  // Returns null unless `name` is a special register.
  Value* ReadSpecialRegister(StringRef name) {
    if (const auto* entry = llvm::find(kSpecialRegisters, name);
        entry != std::end(kSpecialRegisters)) {
      return CallPrimitive("read_register",
                           b_.getInt32(entry - kSpecialRegisters));
    }
    if (name == "WARP_SZ") return b_.getInt32(32);
    if (name == "%laneid") return CallPrimitive("get_lane");
    if (!name.consume_front("%lanemask_")) return nullptr;
    Value* const mask =
        b_.CreateShl(b_.getInt32(llvm::StringSwitch<uint32_t>(name)
                                     .Case("eq", 1)
                                     .Cases({"ge", "lt"}, ~0U)
                                     .Default(~1U)),
                     CallPrimitive("get_lane"));
    return name.starts_with("l") ? b_.CreateNot(mask) : mask;
  }

  Value* ParseNumber(StringRef word, llvm::Type* type) {
    const bool is_negative = word.consume_front("-");
    uint64_t bits = 0;
    double number = 0;
    const bool is_single = word.consume_front_insensitive("0f");
    if (is_single || word.consume_front_insensitive("0d")) {
      if (is_negative || word.getAsInteger(16, bits)) return Fail(type);
      if (!type->isFloatingPointTy()) {
        return ConvertFromBits(b_, b_.getInt64(bits), type);
      }
      return b_.CreateFPCast(
          ConvertFromBits(b_, b_.getInt64(bits),
                          is_single ? b_.getFloatTy() : b_.getDoubleTy()),
          type);
    }
    if (type->isFloatingPointTy()) {
      if (word.getAsDouble(number)) return Fail(type);
      return llvm::ConstantFP::get(type, is_negative ? -number : number);
    }
    if (word.rtrim('U').getAsInteger(0, bits)) return Fail(type);
    return ConvertFromBits(b_, b_.getInt64(is_negative ? -bits : bits), type);
  }

  Value* ReadWord(StringRef word, llvm::Type* type) {
    if (word.consume_front("!")) {
      return b_.CreateIsNull(ReadWord(word, b_.getInt1Ty()));
    }
    if (llvm::AllocaInst* variable = registers_.lookup(word)) {
      return ConvertFromBits(b_, b_.CreateLoad(b_.getInt64Ty(), variable),
                             type);
    }
    if (Value* special = ReadSpecialRegister(word)) {
      return ConvertFromBits(b_, ConvertToBits(b_, special), type);
    }
    return ParseNumber(word, type);
  }

  // `is_signed` extends `value` to fill a wider register.
  void WriteWord(StringRef word, Value* value, bool is_signed = false) {
    if (word == "_") return;
    llvm::AllocaInst* const variable = registers_.lookup(word);
    if (variable == nullptr) return Fail();
    b_.CreateStore(is_signed ? b_.CreateSExt(value, b_.getInt64Ty())
                             : ConvertToBits(b_, value),
                   variable);
  }

  Value* Read(size_t index, llvm::Type* type) {
    const Operand& operand = GetOperand(index);
    return operand.size() == 1 ? ReadWord(operand[0], type) : Fail(type);
  }
  Value* Read(size_t index) { return Read(index, type_.ir); }
  Value* Read32(size_t index) { return Read(index, b_.getInt32Ty()); }

  // Writes the instruction's destination.
  void Write(Value* value, bool is_signed = false) {
    if (GetOperand(0).size() != 1) Fail();
    WriteWord(GetOperand(0)[0], value, is_signed);
  }

  Value* MakeConstant(uint64_t value) {
    return llvm::ConstantInt::get(type_.ir, value);
  }

  // Returns the generic pointer for the operand "[base+offset]".
  Value* ReadAddress(size_t index, bool is_shared) {
    Value* address = b_.getInt64(0);
    for (const std::string& term : GetOperand(index)) {
      address = b_.CreateAdd(address, ReadWord(term, b_.getInt64Ty()));
    }
    if (is_shared) {
      address = CallPrimitive("widen_shared_address",
                              b_.CreateTrunc(address, b_.getInt32Ty()));
    }
    const bool is_spirv =
        b_.GetInsertBlock()->getModule()->getTargetTriple().isSPIRV();
    return b_.CreateIntToPtr(address, b_.getPtrTy(is_spirv ? 4 : 0));
  }

  // Data movement.

  void EmitDeclaration() {
    const bool is_predicate = type_.ir->isIntegerTy(1);
    for (const Operand& operand : statement_.operands) {
      for (const StringRef word : operand) {
        // "r<2>" declares r0 and r1.
        const auto [name, range] = word.split('<');
        unsigned count = 0;
        range.rtrim('>').getAsInteger(10, count);
        llvm::Function& function = *b_.GetInsertBlock()->getParent();
        const StringRef kind = is_predicate ? kPredicateName : "";
        DeclareRegister(name, function, registers_)->setName(kind);
        for (unsigned i = 0; i < count; ++i) {
          DeclareRegister(name.str() + std::to_string(i), function, registers_)
              ->setName(kind);
        }
      }
    }
  }

  // Addresses are generic in every state space, so cvta moves them too.
  void EmitMove() {
    if (Is("cvta") && Take({"global", "shared"}) == "shared" &&
        !TakeFlag("to")) {
      return Write(CallPrimitive("widen_shared_address", Read32(1)));
    }
    if (Is("cvta")) TakeFlag("to");
    const Operand& destinations = GetOperand(0);
    const Operand& sources = GetOperand(1);
    const unsigned width = type_.GetWidth();
    if (destinations.size() == 1 && sources.size() == 1) return Write(Read(1));
    if (width % destinations.size() != 0 || width % sources.size() != 0) {
      return Fail();
    }
    Value* whole = b_.getInt64(0);
    const unsigned source_width = width / sources.size();
    for (const auto [i, word] : llvm::enumerate(sources)) {
      Value* const part =
          ConvertToBits(b_, ReadWord(word, b_.getIntNTy(source_width)));
      whole = b_.CreateOr(whole, b_.CreateShl(part, i * source_width));
    }
    const unsigned part_width = width / destinations.size();
    for (const auto [i, word] : llvm::enumerate(destinations)) {
      WriteWord(word, b_.CreateTrunc(b_.CreateLShr(whole, i * part_width),
                                     b_.getIntNTy(part_width)));
    }
  }

  // Takes the state space and the cache hints. Returns whether it is shared.
  bool TakeStateSpace() {
    Take({"weak", "nc", "ca", "cs", "lu", "wb", "wt"});
    llvm::erase_if(modifiers_, [](StringRef modifier) {
      return modifier.starts_with("L1::") || modifier.starts_with("L2::");
    });
    return Take({"global", "shared", "shared::cta"}).starts_with("shared");
  }

  // Takes the memory order and scope, and returns the order, or an empty
  // string.
  StringRef TakeMemoryOrder() {
    Take({"cta", "gpu", "sys"});
    return Take({"relaxed", "acquire", "release", "acq_rel"});
  }

  void EmitAccess() {
    const bool is_store = Is("st");
    const bool is_shared = TakeStateSpace();
    const StringRef order = TakeMemoryOrder();
    // Programs use .cg and .cv to see the stores of other blocks.
    const bool is_volatile =
        !Take({"volatile", "cg", "cv"}).empty() || !order.empty();
    Take({"v2", "v4", "v8"});
    Value* const base = ReadAddress(is_store ? 0 : 1, is_shared);
    const Operand& words = GetOperand(is_store ? 1 : 0);
    const unsigned size = llvm::divideCeil(type_.GetWidth(), 8);
    if (order == "release") CallPrimitive("fence_system");
    for (const auto [i, word] : llvm::enumerate(words)) {
      Value* const pointer = b_.CreateConstGEP1_64(type_.ir, base, i);
      const llvm::Align alignment = llvm::commonAlignment(
          llvm::Align(llvm::bit_floor(size * words.size())), i * size);
      if (is_store) {
        b_.CreateAlignedStore(ReadWord(word, type_.ir), pointer, alignment,
                              is_volatile);
      } else {
        WriteWord(
            word,
            b_.CreateAlignedLoad(type_.ir, pointer, alignment, is_volatile),
            type_.is_signed);
      }
    }
    if (order == "acquire") CallPrimitive("fence_system");
  }

  void EmitAtomic() {
    using Atomic = llvm::AtomicRMWInst;
    const bool is_shared = TakeStateSpace();
    const StringRef order = TakeMemoryOrder();
    const Atomic::BinOp operation =
        llvm::StringSwitch<Atomic::BinOp>(
            Take({"add", "and", "or", "xor", "exch", "min", "max"}))
            .Case("add", Atomic::Add)
            .Case("and", Atomic::And)
            .Case("or", Atomic::Or)
            .Case("xor", Atomic::Xor)
            .Case("min", type_.is_signed ? Atomic::Min : Atomic::UMin)
            .Case("max", type_.is_signed ? Atomic::Max : Atomic::UMax)
            .Default(Atomic::Xchg);
    if (type_.GetWidth() < 32) return Fail();
    const size_t first = Is("atom") ? 1 : 0;
    Value* const pointer = ReadAddress(first, is_shared);
    Value* const previous = b_.CreateAtomicRMW(
        operation, pointer, Read(first + 1), llvm::MaybeAlign(),
        order.empty() || order == "relaxed"
            ? llvm::AtomicOrdering::Monotonic
            : llvm::AtomicOrdering::SequentiallyConsistent);
    if (Is("atom")) Write(previous);
  }

  // The copy is synchronous, so committing and waiting do nothing.
  void EmitAsyncCopy() {
    if (!TakeFlag("async")) return Fail();
    if (!Take({"commit_group", "wait_group", "wait_all"}).empty()) return;
    TakeFlag("cg");
    TakeStateSpace();
    Value* const destination = ReadAddress(0, /*is_shared=*/true);
    Value* const source = ReadAddress(1, /*is_shared=*/false);
    Value* size = Read32(2);
    const llvm::Align alignment(4);
    // A fourth operand is the number of bytes to read, or a predicate that
    // says to read none. The rest become zero.
    if (statement_.operands.size() > 3) {
      b_.CreateMemSet(destination, b_.getInt8(0), size, alignment);
      const Value* const variable = registers_.lookup(GetOperand(3)[0]);
      size =
          variable != nullptr && variable->getName().starts_with(kPredicateName)
              ? b_.CreateSelect(Read(3, b_.getInt1Ty()), b_.getInt32(0), size)
              : Read32(3);
    }
    b_.CreateMemCpy(destination, alignment, source, alignment, size);
  }

  // Floating point.

  Value* Saturate(Value* x) {
    Value* const positive =
        b_.CreateMaxNum(x, llvm::ConstantFP::get(x->getType(), 0));
    return b_.CreateMinNum(positive, llvm::ConstantFP::get(x->getType(), 1));
  }

  // Replaces a subnormal float with a zero of the same sign.
  Value* FlushToZero(Value* x) {
    if (!x->getType()->isFloatTy()) return x;
    Value* const bits = b_.CreateBitCast(x, b_.getInt32Ty());
    Value* const sign = b_.CreateAnd(bits, 0x80000000);
    return b_.CreateBitCast(
        b_.CreateSelect(b_.CreateIsNull(b_.CreateAnd(bits, 0x7F800000)), sign,
                        bits),
        x->getType());
  }

  // AMD's back end has no tanh. The relative error is below 2^-13.
  Value* EmitTanh(Value* x) {
    const auto make = [&](double value) {
      return llvm::ConstantFP::get(x->getType(), value);
    };
    Value* const power = b_.CreateUnaryIntrinsic(
        Intrinsic::exp2, b_.CreateFMul(x, make(2 * std::numbers::log2e)));
    Value* const quotient = b_.CreateFSub(
        make(1), b_.CreateFDiv(make(2), b_.CreateFAdd(power, make(1))));
    Value* const magnitude = b_.CreateUnaryIntrinsic(Intrinsic::fabs, x);
    return b_.CreateSelect(b_.CreateFCmpOLT(magnitude, make(0x1p-6)), x,
                           quotient);
  }

  Value* EmitApproximation(Value* x) {
    Value* const one = llvm::ConstantFP::get(x->getType(), 1);
    if (Is("tanh")) return EmitTanh(x);
    if (Is("rcp")) return b_.CreateFDiv(one, x);
    const Intrinsic::ID id =
        llvm::StringSwitch<Intrinsic::ID>(statement_.opcode)
            .Case("ex2", Intrinsic::exp2)
            .Case("lg2", Intrinsic::log2)
            .Case("sin", Intrinsic::sin)
            .Case("cos", Intrinsic::cos)
            .Cases({"sqrt", "rsqrt"}, Intrinsic::sqrt)
            .Default(Intrinsic::not_intrinsic);
    if (id == Intrinsic::not_intrinsic) return Fail(x->getType());
    Value* const result = b_.CreateUnaryIntrinsic(id, x);
    return Is("rsqrt") ? b_.CreateFDiv(one, result) : result;
  }

  Value* EmitFloatResult(llvm::ArrayRef<Value*> x) {
    if (x.size() == 3 && (Is("fma") || Is("mad"))) {
      return b_.CreateFMA(x[0], x[1], x[2]);
    }
    if (x.size() == 2) {
      if (Is("add")) return b_.CreateFAdd(x[0], x[1]);
      if (Is("sub")) return b_.CreateFSub(x[0], x[1]);
      if (Is("mul")) return b_.CreateFMul(x[0], x[1]);
      if (Is("div")) return b_.CreateFDiv(x[0], x[1]);
      if (Is("min")) return b_.CreateMinNum(x[0], x[1]);
      if (Is("max")) return b_.CreateMaxNum(x[0], x[1]);
    }
    if (x.size() != 1) return Fail(type_.ir);
    if (Is("neg")) return b_.CreateFNeg(x[0]);
    if (Is("abs")) return b_.CreateUnaryIntrinsic(Intrinsic::fabs, x[0]);
    if (type_.ir->getScalarSizeInBits() != 16) return EmitApproximation(x[0]);
    return b_.CreateFPTrunc(
        EmitApproximation(
            b_.CreateFPExt(x[0], type_.ir->getWithNewType(b_.getFloatTy()))),
        type_.ir);
  }

  void EmitFloatOperation() {
    const llvm::IRBuilderBase::FastMathFlagGuard guard(b_);
    llvm::FastMathFlags flags;
    flags.setApproxFunc(Take({"rn", "approx", "full"}) == "approx" &&
                        !type_.ir->isDoubleTy() && !Is("tanh"));
    b_.setFastMathFlags(flags);
    const bool flushes = TakeFlag("ftz");
    std::vector<Value*> sources;
    for (size_t i = 1; i < statement_.operands.size(); ++i) {
      sources.push_back(flushes ? FlushToZero(Read(i)) : Read(i));
    }
    Value* result = EmitFloatResult(sources);
    if (flushes) result = FlushToZero(result);
    Write(TakeFlag("sat") ? Saturate(result) : result);
  }

  void EmitConversion() {
    if (types_.size() != 2) return Fail();
    const Type source = types_[1];
    if (source.ir->isVectorTy()) return Fail();
    Value* x = Read(1, source.ir);
    if (!source.IsFloat()) {
      TakeFlag("rn");
      if (type_.ir->isVectorTy()) return Fail();
      if (type_.IsFloat()) {
        return Write(source.is_signed ? b_.CreateSIToFP(x, type_.ir)
                                      : b_.CreateUIToFP(x, type_.ir));
      }
      return Write(b_.CreateIntCast(x, type_.ir, source.is_signed),
                   type_.is_signed);
    }
    if (TakeFlag("ftz")) x = FlushToZero(x);
    if (const StringRef mode = Take({"rni", "rzi", "rmi", "rpi"});
        !mode.empty()) {
      x = b_.CreateUnaryIntrinsic(llvm::StringSwitch<Intrinsic::ID>(mode)
                                      .Case("rni", Intrinsic::rint)
                                      .Case("rzi", Intrinsic::trunc)
                                      .Case("rmi", Intrinsic::floor)
                                      .Default(Intrinsic::ceil),
                                  x);
    }
    const bool saturates = TakeFlag("sat");
    if (!type_.IsFloat()) {
      return Write(b_.CreateIntrinsic(type_.ir,
                                      type_.is_signed ? Intrinsic::fptosi_sat
                                                      : Intrinsic::fptoui_sat,
                                      x),
                   type_.is_signed);
    }
    TakeFlag("rn");
    if (type_.ir->isVectorTy()) {
      // The first source becomes the high half.
      Value* const pair = b_.CreateVectorSplat(2, x);
      x = b_.CreateInsertElement(pair, Read(2, source.ir), uint64_t{0});
    }
    x = b_.CreateFPCast(x, type_.ir);
    Write(saturates ? Saturate(x) : x);
  }

  // Predicates.

  void EmitComparison() {
    if (type_.ir->isVectorTy()) return Fail();
    const StringRef relation = Take({"eq", "ne", "lt", "le", "gt", "ge"});
    CmpInst::Predicate predicate =
        llvm::StringSwitch<CmpInst::Predicate>(relation)
            .Case("eq", type_.IsFloat() ? CmpInst::FCMP_OEQ : CmpInst::ICMP_EQ)
            .Case("ne", type_.IsFloat() ? CmpInst::FCMP_ONE : CmpInst::ICMP_NE)
            .Case("lt", type_.IsFloat() ? CmpInst::FCMP_OLT : CmpInst::ICMP_ULT)
            .Case("le", type_.IsFloat() ? CmpInst::FCMP_OLE : CmpInst::ICMP_ULE)
            .Case("gt", type_.IsFloat() ? CmpInst::FCMP_OGT : CmpInst::ICMP_UGT)
            .Default(type_.IsFloat() ? CmpInst::FCMP_OGE : CmpInst::ICMP_UGE);
    if (type_.is_signed) {
      predicate = llvm::ICmpInst::getSignedPredicate(predicate);
    }
    Value* const x = Read(1);
    Write(b_.CreateCmp(predicate, x, Read(2)));
  }

  void EmitSelect() {
    const auto [x, y] = std::pair{Read(1), Read(2)};
    Write(b_.CreateSelect(Read(3, b_.getInt1Ty()), x, y));
  }

  // Integers.

  Value* Widen(Value* x, bool is_signed) {
    return b_.CreateIntCast(x, x->getType()->getExtendedType(), is_signed);
  }

  // Writes x + y or x - y, with the carry flag that the instruction names.
  void WriteSum(Instruction::BinaryOps opcode, Value* x, Value* y) {
    const auto get_carry = [&](Value* first, Value* second) {
      return b_.CreateICmpULT(
          opcode == Instruction::Add ? b_.CreateAdd(first, second) : first,
          second);
    };
    Value* sum = b_.CreateBinOp(opcode, x, y);
    Value* carry = get_carry(x, y);
    if (statement_.opcode.ends_with('c')) {
      Value* const carry_in = ReadWord(kCarryFlag, x->getType());
      carry = b_.CreateOr(carry, get_carry(sum, carry_in));
      sum = b_.CreateBinOp(opcode, sum, carry_in);
    }
    if (TakeFlag("cc")) {
      if (!registers_.contains(kCarryFlag)) {
        DeclareRegister(kCarryFlag, *b_.GetInsertBlock()->getParent(),
                        registers_);
      }
      WriteWord(kCarryFlag, carry);
    }
    Write(sum);
  }

  void EmitSum() {
    const auto [x, y] = std::pair{Read(1), Read(2)};
    WriteSum(statement_.opcode.starts_with("add") ? Instruction::Add
                                                  : Instruction::Sub,
             x, y);
  }

  void EmitProduct() {
    const StringRef part = Take({"lo", "hi", "wide"});
    if (part == "wide" && type_.GetWidth() == 64) return Fail();
    Value* const x = Widen(Read(1), type_.is_signed);
    Value* product = b_.CreateMul(x, Widen(Read(2), type_.is_signed));
    if (part == "hi") product = b_.CreateLShr(product, type_.GetWidth());
    if (part != "wide") product = b_.CreateTrunc(product, type_.ir);
    if (Is("mul")) return Write(product);
    WriteSum(Instruction::Add, product, Read(3, product->getType()));
  }

  // Shifts `x` by the i32 `count`, which may exceed the width.
  Value* Shift(Instruction::BinaryOps opcode, Value* x, Value* count) {
    Value* const limit = b_.getInt32(type_.GetWidth() - 1);
    Value* const shifted = b_.CreateBinOp(
        opcode, x, b_.CreateZExtOrTrunc(Min(count, limit), type_.ir));
    if (opcode == Instruction::AShr) return shifted;
    return b_.CreateSelect(b_.CreateICmpUGT(count, limit), MakeConstant(0),
                           shifted);
  }

  Value* Min(Value* x, Value* y) {
    return b_.CreateBinaryIntrinsic(Intrinsic::umin, x, y);
  }

  Instruction::BinaryOps GetRightShift() const {
    return type_.is_signed ? Instruction::AShr : Instruction::LShr;
  }

  void EmitShift() {
    Value* const x = Read(1);
    Write(Shift(Is("shl") ? Instruction::Shl : GetRightShift(), x, Read32(2)));
  }

  // Returns operand 2 as the high half and operand 1 as the low half.
  Value* ReadPair() {
    Value* const low = ConvertToBits(b_, Read32(1));
    return b_.CreateOr(b_.CreateShl(ConvertToBits(b_, Read32(2)), 32), low);
  }

  void EmitFunnelShift() {
    Value* count = Take({"wrap", "clamp"}) == "wrap"
                       ? b_.CreateAnd(Read32(3), 31)
                       : Min(Read32(3), b_.getInt32(32));
    if (Take({"l", "r"}) == "l") count = b_.CreateSub(b_.getInt32(32), count);
    count = ConvertToBits(b_, count);
    Write(b_.CreateTrunc(b_.CreateLShr(ReadPair(), count), b_.getInt32Ty()));
  }

  // Returns a value whose low `length` bits are set.
  Value* MakeMask(Value* length) {
    return b_.CreateNot(Shift(
        Instruction::Shl, llvm::Constant::getAllOnesValue(type_.ir), length));
  }

  void EmitFieldExtraction() {
    Value* const position = b_.CreateAnd(Read32(2), 0xFF);
    Value* const length = b_.CreateAnd(Read32(3), 0xFF);
    Value* const shifted = Shift(GetRightShift(), Read(1), position);
    Value* const mask = MakeMask(length);
    Value* const field = b_.CreateAnd(shifted, mask);
    if (!type_.is_signed) return Write(field);
    Value* const sign = b_.CreateXor(mask, b_.CreateLShr(mask, 1));
    Write(b_.CreateSub(b_.CreateXor(field, sign), sign));
  }

  void EmitFieldInsertion() {
    Value* const position = b_.CreateAnd(Read32(3), 0xFF);
    Value* const mask = Shift(
        Instruction::Shl, MakeMask(b_.CreateAnd(Read32(4), 0xFF)), position);
    Value* const field =
        b_.CreateAnd(Shift(Instruction::Shl, Read(1), position), mask);
    Value* const base = Read(2);
    Write(b_.CreateOr(b_.CreateAnd(base, b_.CreateNot(mask)), field));
  }

  void EmitPermutation() {
    Value* const bytes = ReadPair();
    Value* const selectors = ConvertToBits(b_, Read32(3));
    Value* result = b_.getInt32(0);
    for (unsigned i = 0; i < 4; ++i) {
      Value* const selector = b_.CreateLShr(selectors, 4 * i);
      Value* byte = b_.CreateTrunc(
          b_.CreateLShr(bytes, b_.CreateShl(b_.CreateAnd(selector, 7), 3)),
          b_.getInt8Ty());
      // The fourth bit selects copies of the byte's sign.
      Value* const sign = b_.CreateAShr(byte, 7);
      byte = b_.CreateSelect(b_.CreateIsNull(b_.CreateAnd(selector, 8)), byte,
                             sign);
      result = b_.CreateOr(
          result, b_.CreateShl(b_.CreateZExt(byte, b_.getInt32Ty()), 8 * i));
    }
    Write(result);
  }

  // Each input selects, bit by bit, between the halves of the table.
  void EmitTruthTable() {
    Value* const table = Read32(4);
    std::vector<Value*> rows;
    rows.reserve(8);
    for (unsigned i = 0; i < 8; ++i) {
      rows.push_back(b_.CreateNeg(b_.CreateAnd(b_.CreateLShr(table, i), 1)));
    }
    for (size_t index = 1, half = 4; half > 0; ++index, half /= 2) {
      Value* const input = Read32(index);
      for (size_t i = 0; i < half; ++i) {
        Value* const difference = b_.CreateXor(rows[i], rows[i + half]);
        rows[i] = b_.CreateXor(rows[i], b_.CreateAnd(difference, input));
      }
    }
    Write(rows[0]);
  }

  void EmitDotProduct() {
    if (types_.size() != 2) return Fail();
    Value* sum = Read32(3);
    for (unsigned i = 0; i < 4; ++i) {
      const auto read_byte = [&](size_t index) {
        return b_.CreateIntCast(
            b_.CreateTrunc(b_.CreateLShr(Read32(index), 8 * i), b_.getInt8Ty()),
            b_.getInt32Ty(), types_[index - 1].is_signed);
      };
      Value* const x = read_byte(1);
      sum = b_.CreateAdd(sum, b_.CreateMul(x, read_byte(2)));
    }
    Write(sum);
  }

  Value* CountLeadingZeros(Value* x) {
    return b_.CreateZExtOrTrunc(
        b_.CreateBinaryIntrinsic(Intrinsic::ctlz, x, b_.getFalse()),
        b_.getInt32Ty());
  }

  Value* EmitIntegerResult(Value* x) {
    if (Is("not")) return b_.CreateNot(x);
    if (Is("neg")) return b_.CreateNeg(x);
    if (Is("clz")) return CountLeadingZeros(x);
    if (Is("popc")) return b_.CreateUnaryIntrinsic(Intrinsic::ctpop, x);
    if (Is("brev")) return b_.CreateUnaryIntrinsic(Intrinsic::bitreverse, x);
    if (Is("abs")) {
      return b_.CreateBinaryIntrinsic(Intrinsic::abs, x, b_.getFalse());
    }
    if (Is("bfind") && !type_.is_signed) {
      return b_.CreateSub(b_.getInt32(type_.GetWidth() - 1),
                          CountLeadingZeros(x));
    }
    Value* const y = Read(2);
    if (Is("and")) return b_.CreateAnd(x, y);
    if (Is("or")) return b_.CreateOr(x, y);
    if (Is("xor")) return b_.CreateXor(x, y);
    const bool is_signed = type_.is_signed;
    if (Is("div")) return is_signed ? b_.CreateSDiv(x, y) : b_.CreateUDiv(x, y);
    if (Is("rem")) return is_signed ? b_.CreateSRem(x, y) : b_.CreateURem(x, y);
    if (!Is("min") && !Is("max")) return Fail(type_.ir);
    Value* const is_less =
        is_signed ? b_.CreateICmpSLT(x, y) : b_.CreateICmpULT(x, y);
    return Is("min") ? b_.CreateSelect(is_less, x, y)
                     : b_.CreateSelect(is_less, y, x);
  }

  void EmitIntegerOperation() { Write(EmitIntegerResult(Read(1))); }

  // Warps and synchronization.

  void EmitShuffle() {
    if (!TakeFlag("sync")) return Fail();
    const StringRef mode = Take({"up", "down", "bfly", "idx"});
    Value* const lane = CallPrimitive("get_lane");
    Value* const operand = b_.CreateAnd(Read32(2), 31);
    Value* const limits = Read32(3);
    Value* const segment_mask = b_.CreateAnd(b_.CreateLShr(limits, 8), 31);
    Value* const first_lane = b_.CreateAnd(lane, segment_mask);
    const auto get_lane_in_segment = [&](Value* index) {
      return b_.CreateOr(first_lane,
                         b_.CreateAnd(index, b_.CreateXor(segment_mask, 31)));
    };
    Value* const bound = get_lane_in_segment(limits);
    Value* const source = mode == "up"     ? b_.CreateSub(lane, operand)
                          : mode == "down" ? b_.CreateAdd(lane, operand)
                          : mode == "bfly" ? b_.CreateXor(lane, operand)
                                           : get_lane_in_segment(operand);
    Value* const is_valid = mode == "up" ? b_.CreateICmpSGE(source, bound)
                                         : b_.CreateICmpSLE(source, bound);
    const Operand& destinations = GetOperand(0);
    WriteWord(
        destinations[0],
        CallPrimitive("shuffle", {Read32(4), Read32(1),
                                  b_.CreateSelect(is_valid, source, lane)}));
    if (destinations.size() > 1) WriteWord(destinations[1], is_valid);
  }

  void EmitVote() {
    if (!TakeFlag("sync")) return Fail();
    const StringRef mode = Take({"ballot", "any", "all"});
    Value* predicate = Read(1, b_.getInt1Ty());
    if (mode == "all") predicate = b_.CreateNot(predicate);
    Value* const votes = CallPrimitive(
        "ballot", {Read32(2), b_.CreateZExt(predicate, b_.getInt32Ty())});
    if (mode == "ballot") return Write(votes);
    Write(mode == "all" ? b_.CreateIsNull(votes) : b_.CreateIsNotNull(votes));
  }

  // With no thread count, a barrier of any number is for the whole block.
  void EmitBarrier() {
    Take({"cta", "aligned"});
    if (!TakeFlag("sync") || statement_.operands.size() != 1) return Fail();
    if (TakeFlag("warp")) {
      CallPrimitive("sync_warp", Read32(0));
    } else {
      CallPrimitive("sync_block");
    }
  }

  void EmitFence() {
    Take({"sc", "acq_rel"});
    CallPrimitive(
        llvm::StringSwitch<StringRef>(Take({"cta", "gl", "gpu", "sys"}))
            .Case("cta", "fence_block")
            .Case("sys", "fence_system")
            .Default("fence_device"));
  }

  void EmitTrap() { b_.CreateIntrinsic(Intrinsic::trap, {}); }

  // Only a kernel can end its thread by returning.
  void EmitExit() {
    llvm::BasicBlock* const block = b_.GetInsertBlock();
    if (!IsKernel(*block->getParent())) return Fail();
    block->splitBasicBlock(b_.GetInsertPoint());
    block->getTerminator()->eraseFromParent();
    llvm::IRBuilder<>(block).CreateRetVoid();
  }

  void EmitHint() { modifiers_.clear(); }

  const Statement& statement_;
  llvm::IRBuilderBase& b_;
  Registers& registers_;
  const Operand missing_operand_ = {"_"};
  // The modifiers other than types that no method has taken.
  std::vector<StringRef> modifiers_;
  std::vector<Type> types_;
  // The first of `types_`.
  Type type_;
  bool has_failed_ = false;
};

}  // namespace

llvm::AllocaInst* DeclareRegister(StringRef name, llvm::Function& function,
                                  Registers& registers) {
  llvm::BasicBlock& entry = function.getEntryBlock();
  llvm::IRBuilder<> builder(&entry, entry.begin());
  return registers[name] = builder.CreateAlloca(builder.getInt64Ty());
}

Value* ConvertToBits(llvm::IRBuilderBase& builder, Value* value) {
  const unsigned width =
      builder.GetInsertBlock()->getDataLayout().getTypeSizeInBits(
          value->getType());
  return builder.CreateZExt(
      builder.CreateBitOrPointerCast(value, builder.getIntNTy(width)),
      builder.getInt64Ty());
}

Value* ConvertFromBits(llvm::IRBuilderBase& builder, Value* bits,
                       llvm::Type* type) {
  const unsigned width =
      builder.GetInsertBlock()->getDataLayout().getTypeSizeInBits(type);
  return builder.CreateBitOrPointerCast(
      builder.CreateTrunc(bits, builder.getIntNTy(width)), type);
}

bool EmitStatement(const Statement& statement, llvm::IRBuilderBase& builder,
                   Registers& registers) {
  return Emitter(statement, builder, registers).Emit();
}

}  // namespace accel::passes::ptx
