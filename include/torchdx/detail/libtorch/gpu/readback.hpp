#pragma once

#include <c10/util/FunctionRef.h>
#include <functional>
#include <torchdx/detail/libtorch/gpu/transfer.hpp>

TORCHDX_BEGIN_NAMESPACE
namespace detail {

/// Brings small results from any devices to the host, with one copy for each GPU and dtype.
class Readback {
 public:
  using Ticket = std::size_t;

  Ticket add(const at::Tensor& result) {
    if (!result.is_cpu() && !result.is_cuda() && !other_accelerator_) other_accelerator_ = result.device();
    // Those are waited for, so they all go together.
    results_.push_back(
        result.is_cpu() || result.is_cuda()
            ? result
            : result.to(*other_accelerator_, widest_float(*other_accelerator_), /*non_blocking=*/true));
    return results_.size() - 1;
  }

  /// Starts the copy of one of the program's own tensors now. It is not kept alive.
  Ticket copy(const at::Tensor& tensor) {
    copies_.emplace_back(tensor);
    return copies_.size() - 1;
  }

  /// Waits, and throws what the devices throw.
  void read() {
    pack([](const at::Tensor& packed) { return Transfer(packed.cpu()); });
    state(Patience::wait);
  }

  /// Starts the copies. The results stay alive until they are done, whichever stream made them.
  void send() {
    const auto on_gpu = [](const at::Tensor& result) { return result.is_cuda(); };
    if (GpuTeardown::has_begun() && std::any_of(results_.begin(), results_.end(), on_gpu))
      return parcels_.push_back({});  // Lost.
    pack([](const at::Tensor& packed) { return Transfer(packed); });
  }

  Arrival state(Patience patience) {
    for (Parcel& parcel : parcels_) {
      if (const Arrival state = parcel.transfer.state(patience); state != Arrival::arrived) return state;
    }
    for (Transfer& copy : copies_) {
      if (const Arrival state = copy.state(patience); state != Arrival::arrived) return state;
    }
    if (numbers_.empty()) unpack();
    return Arrival::arrived;
  }

  /// The elements of a result that has arrived.
  const double* operator[](Ticket ticket) const { return numbers_.data() + starts_.at(ticket); }

  /// A `copy` that has arrived, in one dimension.
  const at::Tensor& copied(Ticket ticket) const { return copies_.at(ticket).values(); }

 private:
  struct Parcel {
    std::vector<std::size_t> tickets;
    Transfer transfer;
  };

  template <class Send>
  void pack(const Send& send) {
    for (std::vector<std::size_t>& alike : group_alike(results_)) {
      if (results_[alike[0]].is_cpu()) continue;
      const GpuAccess access(results_[alike[0]].device());
      std::vector<at::Tensor> parts;
      parts.reserve(alike.size());
      for (const Ticket ticket : alike) parts.push_back(results_[ticket].reshape(-1));
      parcels_.push_back({std::move(alike), send(parts.size() == 1 ? parts[0] : at::cat(parts))});
    }
  }

  void unpack() {
    starts_.resize(results_.size());
    for (Ticket ticket = 0; ticket < results_.size(); ++ticket) {
      if (results_[ticket].is_cpu()) starts_[ticket] = append(results_[ticket]);
    }
    for (const Parcel& parcel : parcels_) {
      std::size_t start = append(parcel.transfer.values());
      for (const Ticket ticket : parcel.tickets)
        starts_[ticket] = std::exchange(start, start + static_cast<std::size_t>(results_[ticket].numel()));
    }
  }

  /// Returns where they start.
  std::size_t append(const at::Tensor& values) {
    const std::size_t start = numbers_.size();
    if (values.scalar_type() == at::kFloat && values.is_contiguous()) {
      const auto* first = static_cast<const float*>(values.data_ptr());
      numbers_.insert(numbers_.end(), first, first + values.numel());
    } else {
      const at::Tensor wide = values.to(at::kDouble).contiguous();
      const auto* first = static_cast<const double*>(wide.data_ptr());
      numbers_.insert(numbers_.end(), first, first + wide.numel());
    }
    return start;
  }

  std::vector<at::Tensor> results_;
  std::optional<c10::Device> other_accelerator_;
  std::vector<Parcel> parcels_;
  std::vector<Transfer> copies_;
  std::vector<std::size_t> starts_;
  std::vector<double> numbers_;
};

/// How a tool reads values without waiting: it adds results, and says what to do once they have come. On the
/// CPU that is before the tool's call returns, and on a GPU some steps later.
///
///     const auto norm = reads.add(norm_of(tensor));
///     reads.then([this, norm](const Readback& values) { judge(*values[norm]); });
class ReadQueue {
 public:
  using Sequel = std::function<void(const Readback&)>;

  Readback::Ticket add(const at::Tensor& result) { return open_.readback.add(result); }
  Readback::Ticket copy(const at::Tensor& tensor) { return open_.readback.copy(tensor); }

  /// Sequels run in the order in which they were given. Those of results that are lost never do.
  void then(Sequel sequel) { open_.sequels.push_back(std::move(sequel)); }

  /// The GPU is so far behind that no more should be asked of it.
  bool full() const { return sent_.size() >= 128; }

  bool has_unsent() const { return !open_.sequels.empty(); }
  bool idle() const { return sent_.empty() && !has_unsent(); }

  /// Sends what was added, and runs the sequels of what has come, each through `attempt`.
  void deliver(Patience patience, c10::function_ref<bool(c10::function_ref<void()>)> attempt) {
    Batch batch = std::exchange(open_, {});
    if (!batch.sequels.empty() && !full() && attempt([&] { batch.readback.send(); }))
      sent_.push_back(std::move(batch));
    for (; !sent_.empty(); sent_.pop_front()) {
      Batch& oldest = sent_.front();
      Arrival state = Arrival::lost;
      attempt([&] { state = oldest.readback.state(patience); });
      if (state == Arrival::pending) return;
      if (state == Arrival::lost) continue;
      for (const Sequel& sequel : oldest.sequels) attempt([&] { sequel(oldest.readback); });
    }
  }

 private:
  struct Batch {
    Readback readback;
    std::vector<Sequel> sequels;
  };

  Batch open_;
  std::deque<Batch> sent_;
};

}  // namespace detail
TORCHDX_END_NAMESPACE
