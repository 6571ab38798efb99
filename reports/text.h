// Laying out plain text.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace oomfuzz::reports {

// Control characters and the like become \xNN or \uNNNN, so that a program's strings cannot steer
// a terminal or break XML. Newlines and tabs are kept.
std::string printable(std::string_view text);

// So that a name cannot pass for a line of the report.
std::string one_line(std::string_view text);

// Wrapped at 100 columns. Lines after the first are indented as far as `prefix` is long.
std::string paragraph(std::string_view prefix, std::string_view text);

using Row = std::vector<std::string>;
std::string table(std::string_view indent, const std::vector<Row>& rows);

}  // namespace oomfuzz::reports
