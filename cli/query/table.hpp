#pragma once

#include <string>
#include <vector>

namespace kettle::cli {

enum class Align : bool { left, right };

struct Column {
  std::string heading;
  /// It widens to fit the heading and the cells.
  std::size_t width = 0;
  Align align = Align::left;
};

using Row = std::vector<std::string>;

/// Lines cells up under their headings, and makes them printable. Nothing is ever cut short. The first rows
/// are held back to settle the widths, and later ones go straight out.
class Table {
 public:
  static constexpr std::size_t rows_held = 10'000;

  explicit Table(std::vector<Column> columns);

  /// An empty row is a blank line.
  void add(Row row, std::string& out);
  void finish(std::string& out);

 private:
  void write(const Row& row, std::string& out) const;

  std::vector<Column> columns_;
  std::vector<Row> held_;
  bool settled_ = false;
};

/// Counted in characters, not bytes.
std::size_t width_of(std::string_view text);

void append_padded(std::string_view text, std::size_t width, Align align, std::string& out);

}  // namespace kettle::cli
