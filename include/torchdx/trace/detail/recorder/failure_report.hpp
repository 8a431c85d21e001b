#pragma once

// Writes what the recorder knows into a report.

#include <torchdx/detail/libtorch/gpu/assert_verdict.hpp>
#include <torchdx/kb/consequences.hpp>
#include <torchdx/kb/make_finding.hpp>
#include <torchdx/kb/registry.hpp>
#include <torchdx/trace/detail/recorder/diagnosis.hpp>

TORCHDX_BEGIN_NAMESPACE
namespace detail {

inline std::string shape_text(const TensorFacts& facts) {
  return facts.rank < 0 ? "[...]" : format_shape(facts.shape());
}
inline std::string kind_text(const TensorFacts& facts) {
  return dtype_name(facts.dtype) + " " + facts.device().str();
}

/// The layer to blame. Attention fails in operators that take none of its parameters, too.
inline const Layer* blamed_layer(const Failure& failure, const std::string& module_class) {
  if (failure.layer != nullptr) return failure.layer.get();
  const bool in_attention = module_class == "MultiheadAttention" && failure.previous_layer != nullptr;
  return in_attention && failure.previous_layer->type == module_class ? failure.previous_layer.get()
                                                                      : nullptr;
}

/// `classifier.fc1`, or for an operator with no layer `cat of up and down`, `view after conv2` or its class.
inline std::string culprit_of(const Failure& failure, const std::string& module_class) {
  const Layer* layer = blamed_layer(failure, module_class);
  if (layer != nullptr) return layer->name;
  std::vector<std::string> sources;
  for (const Operand& operand : failure.operands) {
    const Parameter* parameter = operand.parameter.get();
    if (parameter == nullptr && operand.source == nullptr) continue;
    std::string source = parameter != nullptr ? parameter->path() : operand.source->name;
    if (std::find(sources.begin(), sources.end(), source) == sources.end())
      sources.push_back(std::move(source));
  }
  if (!failure.node.empty()) {
    return failure.previous_layer == nullptr ? failure.node
                                             : failure.node + " after " + failure.previous_layer->name;
  }
  if (sources.empty()) return module_class.empty() ? failure.name : module_class;
  if (sources.size() == 1) return failure.name + " after " + sources[0];
  return failure.name + " of " + sources[0] + (sources.size() == 2 ? " and " : ", ") + sources[1] +
         (sources.size() == 2 ? "" : " and others");
}

inline Table path_table(const Failure& failure, const Layer* layer) {
  if (failure.path.empty()) return {};
  const FeatureMaps maps = feature_maps(failure);
  Table table;
  for (const PathStep& step : failure.path) {
    if (table.size() == Failure::path_head && failure.steps_left_out != 0) {
      table.push_back({"...", std::to_string(failure.steps_left_out) + " more steps"});
    }
    const bool changed = table.empty() || !step.result.same_kind((&step - 1)->result);
    const std::string note = &step == maps.flattened ? format_extent(maps.given) : "";
    table.push_back({step.name, shape_text(step.result), changed ? kind_text(step.result) : note});
  }
  std::string weight;
  for (const Operand& operand : failure.operands) {
    if (operand.parameter == nullptr || !(weight.empty() || operand.parameter->name == "weight")) continue;
    weight = operand.parameter->name + " " + shape_text(operand.facts);
  }
  if (!maps.expected.empty()) weight += ", " + format_extent(maps.expected);
  table.push_back({layer != nullptr ? layer->name : failure.name, "failed", weight});
  return table;
}

inline void add_operand_notes(const Failure& failure, const Layer* layer, std::vector<std::string>& notes) {
  if (!failure.node.empty())
    notes.push_back("in backward: " + failure.node + (layer == nullptr ? "" : ", of " + layer->name));
  if (failure.name.empty()) return;
  notes.push_back(
      "operator: " + failure.name +
      (layer == nullptr || !failure.node.empty()
           ? ""
           : ", in " + layer->name +
                 (layer->root || starts_with(layer->name, layer->type + "(") ? ""
                                                                             : " (" + layer->type + ")")));
  for (const Operand& operand : failure.operands) {
    std::string note = "operand: " + shape_text(operand.facts) + " " + kind_text(operand.facts);
    if (const Parameter* parameter = operand.parameter.get()) {
      note += ", " + parameter->path();
    } else if (operand.source != nullptr) {
      note += ", from " + operand.source->name;
    }
    notes.push_back(std::move(note));
  }
}

/// `advise_again`, and makes the headline name the culprit.
inline void readvise(Finding& finding, const std::string& culprit, Values values) {
  values["layer"] = culprit;
  advise_again(finding, std::move(values));
  if (!contains(finding.headline, culprit)) finding.headline = culprit + ": " + finding.headline;
  finding.values.erase("layer");  // The culprit may be a phrase.
}

inline void report_failure(const Failure& failure, const std::string& module_class, Report& report) {
  Evidence& evidence = main_evidence(report);
  Finding* finding = main_finding(report);
  const Layer* layer = blamed_layer(failure, module_class);
  if (finding != nullptr && finding->recovery == Recovery::restart && !launches_block()) {
    evidence.notes.push_back(culprit_of(failure, module_class) +
                             " only met the error: a GPU reports a kernel's fault at a later call");
    return;
  }
  evidence.table = path_table(failure, layer);
  add_operand_notes(failure, layer, evidence.notes);
  Values values = finding != nullptr ? finding->values : Values();
  add_diagnosis(failure, finding != nullptr ? finding->category : "", values);
  if (values.count("odd_layer") != 0) {
    evidence.notes.push_back("odd one out: this layer is " + values["odd_layer"] +
                             ", and the rest of the model is " + values["usual"]);
  }
  if (finding == nullptr) return;
  readvise(*finding, culprit_of(failure, module_class), std::move(values));
  if (layer != nullptr) finding->values["layer"] = layer->name;
  if (!failure.name.empty()) finding->values.emplace("operator", failure.name);
}

/// cuBLAS and cuDNN fail in their own words after a kernel's assertion. The assertion is then put first.
inline void uncover_assert(Report& report) {
  const kb::Entry& assertion = kb::entry_device_side_assert;
  std::vector<Finding>& findings = report.findings;
  if (findings.empty() || report.find(assertion.id) != nullptr ||
      !kb::can_follow(kb::all_entries(), findings[0].id, assertion.id))
    return;
  const std::vector<Suspect> suspects = Suspects::instance().all(Patience::poll);
  if (suspects.empty() || !has_asserted(suspects[0].stream)) return;
  findings[0].caused_by = assertion.id;
  findings.insert(findings.begin(), finding_of(assertion, {}, findings[0].evidence));
}

/// Names the kernels that can have failed their assertion. False if there is none. `met_by` threw the error.
inline bool report_assert(const std::optional<Failure>& met_by, Report& report) {
  uncover_assert(report);
  if (report.find(kb::entry_device_side_assert.id) == nullptr) return false;
  const AssertVerdict verdict(Suspects::instance().all(Patience::wait), report);
  Finding& finding = report.findings[0];
  if (verdict.values.empty()) {
    finding.evidence.notes.emplace_back(
        "No indexing operator or loss that was seen since the last wait for the GPU can be at fault.");
    return false;
  }
  const std::string place = finding.evidence.location.empty() ? "" : " at " + finding.evidence.location.str();
  if (finding.id == kb::entry_device_side_assert.id) {
    advise_again(finding, verdict.values);
  } else {  // The kernel's own line leads.
    readvise(finding, verdict.values.at("suspects"), finding.values);
  }
  if (!verdict.evidence.location.empty()) finding.evidence.location = verdict.evidence.location;
  finding.evidence.table = verdict.evidence.table;
  std::vector<std::string>& notes = finding.evidence.notes;
  notes.insert(notes.end(), verdict.evidence.notes.begin(), verdict.evidence.notes.end());
  if (met_by && !met_by->name.empty() && !launches_block())
    notes.push_back("The GPU reported it later, when " + met_by->name + " ran" + place + ".");
  return true;
}

/// For a module that refused its input before any operator ran: its class is certain, but not which one it
/// was.
inline void report_module(const std::string& module_class, Report& report) {
  std::vector<std::string> layers;
  for (const auto& named : Hub::instance().all_names()) {
    const Layer& layer = *named->layer;
    if (layer.type == module_class && !layer.root && (layers.empty() || layers.back() != layer.name))
      layers.push_back(layer.name);
  }
  const std::size_t count = layers.size();
  layers.resize(std::min<std::size_t>(count, 4));
  std::string note = "thrown by a " + module_class + " module";
  if (count != 0)
    note += "; the watched ones: " + join(layers, ", ") + (count > layers.size() ? ", ..." : "");
  main_evidence(report).notes.push_back(std::move(note));
  if (Finding* finding = main_finding(report)) readvise(*finding, module_class, finding->values);
}

}  // namespace detail
TORCHDX_END_NAMESPACE
