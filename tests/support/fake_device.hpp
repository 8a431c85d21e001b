#pragma once

// A second kind of device for machines with no GPU: a PrivateUse1 backend with two devices, which keeps its
// tensors in host memory and computes with the CPU's kernels. As on CUDA, an operator refuses operands on
// different devices, and backward runs on a thread of the device. It has no recurrent, sparse or quantized
// operators.
//
// Including this file makes the backend LibTorch's accelerator, so keep it out of programs that use CUDA.
//
//     TEST_CASE("..." * doctest::skip(!test::has_fake_device)) { auto x =
//     torch::ones({2}).to(test::fake_device()); }

#include <ATen/ATen.h>

#include <atomic>

#include <torchdx/detail/libtorch/version.hpp>

// The interfaces of a backend changed with each release from 2.0 to 2.5.
#define TORCHDX_HAS_FAKE_DEVICE (TORCH_VERSION_MAJOR < 2 || TORCHDX_TORCH_AT_LEAST(2, 6))

namespace torchdx::test {

inline constexpr bool has_fake_device = TORCHDX_HAS_FAKE_DEVICE;

/// `fake:0` or `fake:1`; before LibTorch 2.0 it prints as `privateuseone:0`.
inline c10::Device fake_device(c10::DeviceIndex index = 0) { return {c10::DeviceType::PrivateUse1, index}; }

/// How often a value was read back to the host, which would make a GPU wait.
inline std::atomic<int> fake_device_reads{0};

}  // namespace torchdx::test

#if TORCHDX_HAS_FAKE_DEVICE

#include <ATen/EmptyTensor.h>
#include <ATen/native/CPUFallback.h>
#include <c10/core/impl/DeviceGuardImplInterface.h>
#include <torch/library.h>
#if TORCH_VERSION_MAJOR >= 2
#include <ATen/detail/PrivateUse1HooksInterface.h>
#endif

namespace torchdx::test::fake {

inline constexpr c10::DeviceType device_type = c10::DeviceType::PrivateUse1;
inline thread_local c10::DeviceIndex current_index = 0;
inline thread_local int kernel_depth = 0;

struct Guard final : c10::impl::DeviceGuardImplInterface {
  c10::DeviceType type() const override { return device_type; }
  c10::DeviceIndex deviceCount() const noexcept override { return 2; }
  c10::Device getDevice() const override { return fake_device(current_index); }
  void setDevice(c10::Device device) const override { current_index = device.index(); }
  void uncheckedSetDevice(c10::Device device) const noexcept override { current_index = device.index(); }
  c10::Device exchangeDevice(c10::Device device) const override {
    return fake_device(std::exchange(current_index, device.index()));
  }
  c10::Stream getStream(c10::Device device) const noexcept override {
    return c10::Stream(c10::Stream::DEFAULT, device);
  }
  c10::Stream getDefaultStream(c10::Device device) const override { return getStream(device); }
  c10::Stream exchangeStream(c10::Stream stream) const noexcept override { return stream; }
  void record(void**, const c10::Stream&, c10::DeviceIndex, c10::EventFlag) const override {}
  void block(void*, const c10::Stream&) const override {}
  bool queryEvent(void*) const override { return true; }
  void synchronizeStream(const c10::Stream&) const override { ++fake_device_reads; }
};

struct Allocator final : c10::Allocator {
  static c10::DataPtr host_memory(std::size_t bytes) {
    void* data = bytes == 0 ? nullptr : ::operator new(bytes);
    return {data, data, [](void* memory) { ::operator delete(memory); }, fake_device(current_index)};
  }
#if TORCH_VERSION_MAJOR >= 2
  c10::DataPtr allocate(std::size_t bytes) override { return host_memory(bytes); }
  void copy_data(void* to, const void* from, std::size_t bytes) const override {
    default_copy_data(to, from, bytes);
  }
#else
  c10::DataPtr allocate(std::size_t bytes) const override { return host_memory(bytes); }
#endif
};

inline at::Tensor empty(at::IntArrayRef sizes, c10::optional<at::ScalarType> dtype, c10::optional<at::Layout>,
                        c10::optional<at::Device> device, c10::optional<bool>,
                        c10::optional<at::MemoryFormat> format) {
  const c10::OptionalDeviceGuard guard(device);
  return at::detail::empty_generic(sizes, c10::GetAllocator(device_type),
                                   c10::DispatchKeySet(c10::DispatchKey::PrivateUse1),
                                   c10::dtype_or_default(dtype), format);
}

inline at::Tensor empty_strided(at::IntArrayRef sizes, at::IntArrayRef strides,
                                c10::optional<at::ScalarType> dtype, c10::optional<at::Layout>,
                                c10::optional<at::Device> device, c10::optional<bool>) {
  const c10::OptionalDeviceGuard guard(device);
  return at::detail::empty_strided_generic(sizes, strides, c10::GetAllocator(device_type),
                                           c10::DispatchKeySet(c10::DispatchKey::PrivateUse1),
                                           c10::dtype_or_default(dtype));
}

inline at::Tensor host_view(const at::Tensor& tensor) {
  if (tensor.is_cpu()) return tensor;
  return at::from_blob(tensor.data_ptr(), tensor.sizes(), tensor.strides(),
                       at::TensorOptions(tensor.scalar_type()));
}

inline at::Tensor copy_from(const at::Tensor& from, const at::Tensor& to, bool /*non_blocking*/) {
  if (to.is_cpu() && kernel_depth == 0) ++fake_device_reads;
  if (to.numel() > 0) host_view(to).copy_(host_view(from));
  return to;
}

inline at::Tensor copy_and_resize(const at::Tensor& from, const at::Tensor& to) {
  return copy_from(from, to.resize_(from.sizes()), false);
}

/// Lets `Module::to` put a device's data into a CPU parameter.
inline bool can_set_data(const at::Tensor&, const at::Tensor&) { return true; }

/// CUDA's rule: a CPU scalar, or a CPU index in a list of indices, may meet tensors of any device.
inline void require_one_device(c10::ArrayRef<c10::IValue> arguments) {
  c10::optional<c10::Device> first;
  const auto check = [&first](const at::Tensor& tensor) {
    if (!tensor.defined() || (tensor.is_cpu() && tensor.dim() == 0)) return;
    if (!first) first = tensor.device();
    TORCH_CHECK(tensor.device() == *first,
                "Expected all tensors to be on the same device, but found at least two devices, ", *first,
                " and ", tensor.device(), "!");
  };
  for (const c10::IValue& argument : arguments) {
    if (argument.isTensor()) check(argument.toTensor());
    if (!argument.isTensorList()) continue;
    for (const at::Tensor& tensor : argument.toTensorVector()) check(tensor);
  }
}

inline void compute_on_cpu(const c10::OperatorHandle& op, torch::jit::Stack* stack) {
  require_one_device(torch::jit::last(*stack, op.schema().arguments().size()));
  if (op.schema().name() == "aten::_local_scalar_dense") ++fake_device_reads;
  struct Inside {
    Inside() { ++kernel_depth; }
    ~Inside() { --kernel_depth; }
  } const inside;
  at::native::cpu_fallback(op, stack);
}

/// For operators that touch only sizes and strides, whose CPU kernels work on any host memory.
inline void use_cpu_kernel(const c10::OperatorHandle& op, torch::jit::Stack* stack) {
  const c10::DeviceGuard guard(
      torch::jit::last(*stack, op.schema().arguments().size())[0].toTensor().device());
  op.redispatchBoxed(c10::DispatchKeySet(c10::DispatchKey::CPU), stack);
}

#if TORCH_VERSION_MAJOR >= 2
struct Hooks final : at::PrivateUse1HooksInterface {
  bool isBuilt() const override { return true; }
  bool isAvailable() const override { return true; }
  bool hasPrimaryContext(c10::DeviceIndex) const override { return true; }
};
#endif

inline bool install() {
  static Guard guard;
  static Allocator allocator;
  const c10::impl::DeviceGuardImplRegistrar registrar(device_type, &guard);
  c10::SetAllocator(device_type, &allocator);
#if TORCH_VERSION_MAJOR >= 2
  c10::register_privateuse1_backend("fake");
  at::RegisterPrivateUse1HooksInterface(new Hooks);
#endif
  using Function = torch::CppFunction;
  static torch::Library all(torch::Library::IMPL, "_", c10::DispatchKey::PrivateUse1, __FILE__, __LINE__);
  all.fallback(Function::makeFromBoxedFunction<&compute_on_cpu>());
  static torch::Library aten(torch::Library::IMPL, "aten", c10::DispatchKey::PrivateUse1, __FILE__, __LINE__);
  aten.impl("empty.memory_format", &empty);
  aten.impl("empty_strided", &empty_strided);
  aten.impl("_copy_from", &copy_from);
  aten.impl("_copy_from_and_resize", &copy_and_resize);
  aten.impl("_has_compatible_shallow_copy_type", &can_set_data);
  for (const char* name :
       {"as_strided", "view", "_reshape_alias", "unfold", "view_as_real", "view_as_complex", "resize_"}) {
    aten.impl(name, Function::makeFromBoxedFunction<&use_cpu_kernel>());
  }
  for (const char* name : {"convolution", "convolution_backward", "native_layer_norm", "native_group_norm"}) {
    aten.impl(name, Function::makeFromBoxedFunction<&compute_on_cpu>());
  }
  static torch::Library autograd(torch::Library::IMPL, "aten", c10::DispatchKey::AutogradPrivateUse1,
                                 __FILE__, __LINE__);
  autograd.impl("_has_compatible_shallow_copy_type", &can_set_data);
  return true;
}

// Before main, because autograd counts the devices once, at the first backward pass.
inline const bool installed = install();

}  // namespace torchdx::test::fake

#endif
