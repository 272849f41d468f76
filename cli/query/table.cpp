#include "cli/query/table.hpp"

#include <algorithm>

#include "messages/text.hpp"

namespace kettle::cli {
namespace {

/// One freak cell should not pad every row.
constexpr std::size_t widest_column = 256;

}  // namespace

Table::Table(std::vector<Column> columns) : columns_(std::move(columns)) {
  Row headings;
  for (const Column& column : columns_) headings.push_back(column.heading);
  held_.push_back(std::move(headings));
}

void Table::add(Row row, std::string& out) {
  for (std::string& cell : row) cell = printable(cell);
  if (settled_) return write(row, out);
  held_.push_back(std::move(row));
  if (held_.size() > rows_held) finish(out);
}

void Table::finish(std::string& out) {
  for (const Row& row : held_) {
    for (std::size_t index = 0; index < row.size(); ++index) {
      columns_[index].width = std::max(columns_[index].width, std::min(width_of(row[index]), widest_column));
    }
  }
  for (const Row& row : held_) write(row, out);
  held_.clear();
  settled_ = true;
}

void Table::write(const Row& row, std::string& out) const {
  for (std::size_t index = 0; index < row.size(); ++index) {
    const Column& column = columns_[index];
    const bool ragged = index + 1 == row.size() && column.align == Align::left;
    if (index > 0) out += ' ';
    append_padded(row[index], ragged ? 0 : column.width, column.align, out);
  }
  out += '\n';
}

std::size_t width_of(std::string_view text) {
  const auto begins_character = [](unsigned char byte) { return (byte & 0xc0U) != 0x80U; };
  return static_cast<std::size_t>(std::ranges::count_if(text, begins_character));
}

void append_padded(std::string_view text, std::size_t width, Align align, std::string& out) {
  const std::size_t spaces = width - std::min(width, width_of(text));
  if (align == Align::right) out.append(spaces, ' ');
  out += text;
  if (align == Align::left) out.append(spaces, ' ');
}

}  // namespace kettle::cli
