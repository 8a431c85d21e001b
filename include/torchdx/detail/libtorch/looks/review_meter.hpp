#pragma once

#include <torchdx/detail/libtorch/looks/vertex.hpp>
#include <torchdx/detail/libtorch/meter.hpp>

TORCHDX_BEGIN_NAMESPACE
namespace detail {

/// On enter: makes the graph keep the operator's line and `Details`.
inline void keep_details(const Call& call) {
  call.keep_line();
  constexpr float none = std::numeric_limits<float>::quiet_NaN();
  Details& details = call.details = {true, false, 0, 0, {none, none}};
  unsigned tensors = 0;
  for_each_tensor(call.inputs, [&](const at::Tensor& input) {
    const auto bit = static_cast<std::uint16_t>(1U << tensors);
    if (input.requires_grad()) details.trained |= bit;
    if (input.requires_grad() && input.is_leaf()) details.leaves |= bit;
    return ++tensors < FlowGraph::max_inputs;
  });
  std::size_t numbers = 0;
  for (const c10::IValue& input : call.inputs) {
    const c10::IValue& value =
        input.isIntList() && !input.toListRef().empty() ? *input.toListRef().begin() : input;
    if (value.isBool()) details.last_flag = value.toBool();
    if (numbers == 2 || (!value.isInt() && !value.isDouble())) continue;
    details.numbers[numbers++] =
        value.isInt() ? static_cast<float>(value.toInt()) : static_cast<float>(value.toDouble());
  }
}

/// Shows each operator of a thorough look to its listeners in hindsight, when the graph also has what became
/// of the result: `lag` operators later, or at the end of the step.
class ReviewMeter final : public Meter {
 public:
  static constexpr std::uint64_t lag = 256;
  static constexpr std::int64_t operators_per_step = 4096;

  explicit ReviewMeter(Meters& meters) : sampler_(meters.sampler) {}

  void listen(std::function<void(const Vertex&)> listener) { listeners_.push_back(std::move(listener)); }

  /// The step of the operator that is being shown.
  std::int64_t step() const { return step_; }

  Traits looks_at() const override { return trait::any; }

  void on_operator(const Call& call) override {
    if (call.graph == nullptr) return;
    auto stretch = unreviewed_.find(call.forward_thread);
    if (stretch != unreviewed_.end() && call.graph->end() >= stretch->second.begin + lag + lag / 2)
      review(*call.graph, stretch->second, call.graph->end() - lag);
    if (!sampler_.thorough() || ++seen_ > operators_per_step) return;
    keep_details(call);
    if (stretch == unreviewed_.end()) {
      if (unreviewed_.size() >= 64) unreviewed_.clear();  // Of threads that have ended.
      stretch = unreviewed_.emplace(call.forward_thread, Stretch{call.graph->end()}).first;
    }
    stretch->second.end = call.graph->end() + 1;
    stretch->second.step = sampler_.step();
  }

  void end_step(const Step& /*step*/) override {
    seen_ = 0;
    catch_up();
  }

  void catch_up() override {
    const ThreadCalls* calls = Hub::this_thread();
    if (unreviewed_.empty() || calls == nullptr || calls->graph() == nullptr) return;
    const auto stretch = unreviewed_.extract(at::RecordFunction::currentThreadId());
    if (!stretch.empty()) review(*calls->graph(), stretch.mapped(), calls->graph()->end());
  }

 private:
  struct Stretch {
    std::uint64_t begin;
    std::uint64_t end = 0;
    std::int64_t step = 0;
  };

  void review(const FlowGraph& graph, Stretch& stretch, std::uint64_t until) {
    step_ = stretch.step;
    const std::uint64_t first = std::max(std::exchange(stretch.begin, until), graph.begin());
    for (std::uint64_t position = first; position < std::min(until, stretch.end); ++position) {
      const Vertex vertex(graph, &graph[position]);
      if (!vertex.has_details()) continue;
      for (const auto& listener : listeners_) listener(vertex);
    }
  }

  const Sampler& sampler_;
  std::vector<std::function<void(const Vertex&)>> listeners_;
  std::map<std::uint64_t, Stretch> unreviewed_;  ///< By thread.
  std::int64_t seen_ = 0;
  std::int64_t step_ = 0;
};

}  // namespace detail
TORCHDX_END_NAMESPACE
