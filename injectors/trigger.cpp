#include "injectors/trigger.h"

namespace oomfuzz::injectors {

Trigger::Count Trigger::count(const std::string& site) {
  model::Target here{site, ++occurrences_[site]};
  const bool fires = here == target_;
  return {++total_, std::move(here), fires};
}

}  // namespace oomfuzz::injectors
