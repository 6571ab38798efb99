// Turns the leaves that Python has made of a value into the model's.
#include <pybind11/stl.h>

#include <cstring>

#include "agent/probes/probe.h"
#include "agent/python_half.h"

namespace py = pybind11;

namespace oomfuzz::probes {

model::Leaves leaves_from(const py::list& leaves) {
  model::Leaves all;
  for (const py::handle leaf : leaves) {
    const auto bytes = leaf.attr("numbers").cast<std::string>();
    std::vector<float> numbers(bytes.size() / sizeof(float));
    std::memcpy(numbers.data(), bytes.data(), bytes.size());
    all.push_back({agent::text_of(leaf.attr("path")),
                   model::named<model::Form>(agent::text_of(leaf.attr("form"))).value(),
                   leaf.attr("shape").cast<std::vector<std::int64_t>>(),
                   leaf.attr("items").cast<std::int64_t>(), leaf.attr("precision").cast<double>(),
                   leaf.attr("verbatim").cast<bool>(), leaf.attr("width").cast<std::int64_t>(),
                   std::move(numbers), agent::text_of(leaf.attr("text"))});
  }
  return all;
}

}  // namespace oomfuzz::probes
