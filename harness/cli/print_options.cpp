// Prints the table of options as JSON, for scripts/write_options.py. It is not installed.
#include <iostream>
#include <nlohmann/json.hpp>

#include "model/options/table.h"

int main() try {
  nlohmann::json rows;
  for (const oomfuzz::model::Option& option : oomfuzz::model::options()) {
    rows.push_back({{"flag", option.flag},
                    {"value", option.value},
                    {"group", name_of(option.group)},
                    {"help", option.help},
                    {"type", option.python_type},
                    {"repeats", option.repeats}});
  }
  std::cout << rows << '\n';
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
