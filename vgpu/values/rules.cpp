#include "vgpu/values/rules.h"

#include <ATen/CPUGeneratorImpl.h>
#include <ATen/core/dispatch/Dispatcher.h>

#include <map>

#include "vgpu/values/attention.h"

namespace oomfuzz::vgpu {
namespace {

using at::Tensor;
using In = const Inputs&;

Stack dropout(In in) {
  const Tensor input = in.tensor(0);
  const double keep = in[2].isNone() || in[2].toBool() ? 1 - in[1].toDouble() : 1;
  const Tensor mask =
      input.new_empty(input.sizes(), at::kBool).bernoulli_(keep, seeded_generator(in.seed));
  return {input.mul(mask).mul_(keep == 0 ? 0 : 1 / keep), mask};
}

// In evaluation the CPU saves no statistics, and a GPU the running ones.
Stack batch_norm(In in) {
  Stack results = call("aten::native_batch_norm", {in.arguments.begin(), in.arguments.begin() + 8});
  if (in[5].toBool()) return results;
  return {results[0], in[3], in.tensor(4).add(in[7].toDouble()).rsqrt_()};
}

Stack cudnn_batch_norm_backward(In in) {
  return call("aten::native_batch_norm_backward", {in[1], in[0], in[2], in[3], in[4], in[5], in[6],
                                                   true, in[7], c10::List<bool>{true, true, true}});
}

Stack rms_norm_backward(In in) {
  const Tensor gradient = in.tensor(0);
  const Tensor weight = in.tensor(4);
  const auto features = static_cast<std::int64_t>(in[2].toListRef().size());
  const Tensor input = in.tensor(1).flatten(-features);
  const Tensor inverse = in.tensor(3).reshape_as(input.narrow(-1, 0, 1));
  const Tensor normal = input.mul(inverse);
  const Tensor scaled = (weight.defined() ? gradient.mul(weight) : gradient).flatten(-features);
  const Tensor of_input = scaled.sub(normal.mul(scaled.mul(normal).mean(-1, true))).mul_(inverse);
  if (!weight.defined()) return {of_input.view_as(gradient)};
  return {of_input.view_as(gradient),
          gradient.mul(normal.view_as(gradient)).sum_to_size(weight.sizes())};
}

Tensor with_bias(const Tensor& gates, const Tensor& bias) {
  return bias.defined() ? gates.add(bias) : gates;
}
Tensor joined(const std::vector<Tensor>& gates) {
  return call("aten::cat", {gates, 1})[0].toTensor();
}
Tensor sigmoid_slope(const Tensor& y) { return y.sub(y.square()); }
Tensor tanh_slope(const Tensor& y) { return y.square().neg_().add_(1); }

// The last result of each cell is a workspace, which only its backward reads.
Stack lstm_cell(In in) {
  const auto raw =
      with_bias(in.tensor(0), in.tensor(3)).add(with_bias(in.tensor(1), in.tensor(4))).chunk(4, 1);
  const std::vector gates{raw[0].sigmoid(), raw[1].sigmoid(), raw[2].tanh(), raw[3].sigmoid()};
  const Tensor cell = gates[1].mul(in.tensor(2)).addcmul_(gates[0], gates[2]);
  return {gates[3].mul(cell.tanh()), cell, joined(gates)};
}

Stack lstm_cell_backward(In in) {
  const auto gates = in.tensor(4).chunk(4, 1);
  const Tensor squashed = in.tensor(3).tanh();
  const Tensor of_hidden = in.tensor(0).defined() ? in.tensor(0) : squashed.new_zeros({});
  const Tensor of_cell = with_bias(of_hidden.mul(gates[3]).mul(tanh_slope(squashed)), in.tensor(1));
  const Tensor of_gates = joined({of_cell.mul(gates[2]).mul(sigmoid_slope(gates[0])),
                                  of_cell.mul(in.tensor(2)).mul(sigmoid_slope(gates[1])),
                                  of_cell.mul(gates[0]).mul(tanh_slope(gates[2])),
                                  of_hidden.mul(squashed).mul(sigmoid_slope(gates[3]))});
  return {of_gates, of_cell.mul(gates[1]), of_gates.sum(0)};
}

Stack gru_cell(In in) {
  const auto input = with_bias(in.tensor(0), in.tensor(3)).chunk(3, 1);
  const auto hidden = with_bias(in.tensor(1), in.tensor(4)).chunk(3, 1);
  const Tensor reset = input[0].add(hidden[0]).sigmoid_();
  const Tensor update = input[1].add(hidden[1]).sigmoid_();
  const Tensor fresh = input[2].addcmul(reset, hidden[2]).tanh_();
  return {fresh.lerp(in.tensor(2), update),
          joined({reset, update, fresh, in.tensor(2), hidden[2]})};
}

Stack gru_cell_backward(In in) {
  const Tensor gradient = in.tensor(0);
  const auto saved = in.tensor(1).chunk(5, 1);
  const Tensor of_update = gradient.mul(saved[3].sub(saved[2])).mul_(sigmoid_slope(saved[1]));
  const Tensor of_fresh = gradient.sub(gradient.mul(saved[1])).mul_(tanh_slope(saved[2]));
  const Tensor of_reset = of_fresh.mul(saved[4]).mul_(sigmoid_slope(saved[0]));
  const Tensor of_input = joined({of_reset, of_update, of_fresh});
  const Tensor of_hidden = joined({of_reset, of_update, of_fresh.mul(saved[0])});
  return {of_input, of_hidden, gradient.mul(saved[1]), of_input.sum(0), of_hidden.sum(0)};
}

// The CPU leaves out which bag each index is in where its own backward has no use for that.
Stack embedding_bag(In in) {
  const Tensor indices = in.tensor(1);
  const Tensor positions = indices.new_ones(indices.sizes()).cumsum(0).sub_(1);
  const Tensor bags =
      call("aten::bucketize", {positions, in[2], false, true}, "Tensor")[0].toTensor().sub_(1);
  const Tensor offsets = in.tensor(2);
  const bool is_max = in[4].toInt() == 2;
  Stack results = call("aten::_embedding_bag", in.arguments);
  const Tensor sizes =
      offsets.new_zeros(offsets.sizes())
          .index_add_(0, bags, indices.ne(in[8].toInt()).to(offsets.scalar_type()));
  return {results[0], bags, sizes, is_max ? results[3] : c10::IValue()};
}

std::int64_t rows_of(const Stack& results, std::int64_t dimension = 0) {
  return results[0].toTensor().size(dimension);
}

std::int64_t count_nonzero(In in) { return in.tensor(0).count_nonzero().item().toLong(); }

// For booleans the kernel counts those that are true.
std::int64_t count_unique(In in) {
  return in.tensor(0).scalar_type() == at::kBool ? count_nonzero(in)
                                                 : rows_of(call("aten::_unique", {in[0]}));
}

std::map<std::string, Rule> make_rules() {
  std::map<std::string, Rule> rules{
      {"_scaled_dot_product_efficient_attention", {efficient_attention}},
      {"_scaled_dot_product_efficient_attention_backward", {efficient_attention_backward}},
      {"_scaled_dot_product_flash_attention", {flash_attention}},
      {"_scaled_dot_product_flash_attention_backward", {flash_attention_backward}},
      {"_scaled_dot_product_cudnn_attention", {.refused = true}},
      {"native_dropout", {dropout}},
      {"native_batch_norm", {batch_norm}},
      {"cudnn_batch_norm", {batch_norm}},
      {"cudnn_batch_norm_backward", {cudnn_batch_norm_backward}},
      {"_fused_rms_norm_backward", {rms_norm_backward}},
      {"_thnn_fused_lstm_cell", {lstm_cell}},
      {"_thnn_fused_lstm_cell_backward_impl", {lstm_cell_backward}},
      {"_thnn_fused_gru_cell", {gru_cell}},
      {"_thnn_fused_gru_cell_backward", {gru_cell_backward}},
      {"_embedding_bag", {embedding_bag}},
      {"_embedding_bag_forward_only", {embedding_bag}},
      {"cudnn_grid_sampler", {[](In in) {
         return call("aten::grid_sampler_2d", {in[0], in[1], 0, 0, true});
       }}},
      {"cudnn_grid_sampler_backward", {[](In in) {
         return call("aten::grid_sampler_2d_backward",
                     {in[2], in[0], in[1], 0, 0, true, c10::List<bool>{true, true}});
       }}},
      // The CPU has no half-to-float softmax, and its log_sigmoid keeps a buffer.
      {"_softmax", {[](In in) {
         return call("aten::_softmax", {in[0], in[1], false});
       }}},
      {"_log_softmax", {[](In in) {
         return call("aten::_log_softmax", {in[0], in[1], false});
       }}},
      {"log_sigmoid_forward", {[](In in) { return call("aten::log_sigmoid", {in[0]}); }}},
      {"log_sigmoid_backward",
       {[](In in) { return Stack{in.tensor(1).neg().sigmoid_().mul_(in.tensor(0))}; }}},
      {"equal", {.count = [](In) { return std::int64_t{0}; }}},  // its result is replaced
      {"nonzero", {.count = count_nonzero}},
      {"_unique", {.count = count_unique}},
      {"_unique2", {.count = count_unique}},
      {"unique_consecutive",
       {.count =
            [](In in) {
              return rows_of(call("aten::unique_consecutive", in.arguments),
                             in[3].isNone() ? 0 : in[3].toInt());
            }}},
      {"unique_dim",
       {.count =
            [](In in) { return rows_of(call("aten::unique_dim", in.arguments), in[1].toInt()); }}},
  };
  for (auto& [name, rule] : rules) rule.in_float = rule.formula != nullptr;
  for (const char* name :
       {"mm", "addmm", "_addmm_activation", "bmm", "baddbmm", "_convolution",
        "convolution_backward", "_softmax_backward_data", "_log_softmax_backward_data",
        "native_layer_norm", "native_layer_norm_backward", "native_batch_norm_backward",
        "_fused_rms_norm"}) {
    rules[name].in_float = true;
  }
  return rules;
}

}  // namespace

Rule rule_for(const std::string& name) {
  static const std::map<std::string, Rule> rules = make_rules();
  const auto found = name.starts_with("aten::") ? rules.find(name.substr(6)) : rules.end();
  return found != rules.end() ? found->second : Rule{};
}

Stack call(const char* name, Stack arguments, const char* overload) {
  const c10::OperatorHandle op = c10::Dispatcher::singleton().findSchemaOrThrow(name, overload);
  const auto& declared = op.schema().arguments();
  for (std::size_t i = arguments.size(); i < declared.size(); ++i) {
    arguments.push_back(declared[i].default_value().value_or(c10::IValue()));
  }
  op.callBoxed(arguments);
  return arguments;
}

at::Generator seeded_generator(std::uint64_t seed) { return at::detail::createCPUGenerator(seed); }

}  // namespace oomfuzz::vgpu
