// Building, cutting and comparing strings.

#include <algorithm>
#include <cstring>

#include "messages/classad/functions/function.hpp"
#include "messages/classad/functions/words.hpp"
#include "messages/classad/internal/letters.hpp"

namespace kettle::classad {
namespace {

Cell to_string(const Call& call) { return call.as_text(call[0]); }

/// It pays before it copies, so that the string cannot outgrow the budget.
bool append(const Call& call, std::string& joined, std::string_view text) {
  if (!call.evaluator.spend_on_text(text.size())) return false;
  joined += text;
  return true;
}

Cell concatenate(const Call& call) {
  std::string joined;
  for (std::size_t index = 0; index < call.size(); ++index) {
    const Cell text = call.as_text(call[index]);
    if (text.kind != Kind::string) return text;
    if (!append(call, joined, string_in(text))) return error_cell;
  }
  return call.evaluator.keep_string(joined);
}

/// Undefined values are left out, but if there are only such the result is undefined. Empty ones at the
/// start get no separator.
Cell joined_by(const Call& call, std::string_view separator, std::span<const Cell> values) {
  std::string joined;
  bool any = false;
  for (const Cell value : values) {
    const Cell text = call.as_text(value);
    if (text.kind == Kind::undefined) continue;
    if (text.kind == Kind::error) return text;
    any = true;
    if (!joined.empty() && !append(call, joined, separator)) return error_cell;
    if (!append(call, joined, string_in(text))) return error_cell;
  }
  return any || values.empty() ? call.evaluator.keep_string(joined) : undefined_cell;
}

Cell joined_list(const Call& call, std::string_view separator, Cell list) {
  std::vector<Cell> values;
  for (const Expr& item : items_in(list)) {
    if (call.evaluator.exhausted()) return error_cell;
    values.push_back(call.item(list, item));
  }
  return joined_by(call, separator, values);
}

Cell join(const Call& call) {
  if (call.size() == 0) return call.evaluator.keep_string("");
  const Cell first = call[0];
  if (call.size() == 1 && first.kind == Kind::list) return joined_list(call, "", first);
  const Cell text = call.as_text(first);
  if (text.kind == Kind::error || (call.size() == 1 && text.kind == Kind::undefined)) return text;
  const std::string_view separator = text.kind == Kind::string ? string_in(text) : "";
  std::vector<Cell> values;
  for (std::size_t index = 1; index < call.size(); ++index) values.push_back(call[index]);
  if (values.size() != 1 || values[0].kind != Kind::list) return joined_by(call, separator, values);
  return text.kind == Kind::undefined && items_in(values[0]).empty()
             ? text
             : joined_list(call, separator, values[0]);
}

Cell substr(const Call& call) {
  const Arguments arguments(call);
  if (arguments.any(Kind::undefined)) return undefined_cell;
  const bool has_length = call.size() == 3;
  if (arguments[0].kind != Kind::string || arguments[1].kind != Kind::integer ||
      (has_length && arguments[2].kind != Kind::integer)) {
    return error_cell;
  }
  // A negative number counts from the end.
  const auto position_in = [](std::string_view text, std::int64_t position) {
    return static_cast<std::size_t>(
        std::clamp<std::int64_t>(position < 0 ? std::ssize(text) + position : position, 0, std::ssize(text)));
  };
  std::string_view text = arguments.text(0);
  text.remove_prefix(position_in(text, arguments[1].integer));
  return call.evaluator.keep_string(has_length ? text.substr(0, position_in(text, arguments[2].integer))
                                               : text);
}

char raised(char letter) {
  return letter >= 'a' && letter <= 'z' ? static_cast<char>(letter - ('a' - 'A')) : letter;
}
char lowered(char letter) { return static_cast<char>(folded(letter)); }

template <char (*Change)(char)>
Cell change_case(const Call& call) {
  const Cell text = call.as_text(call[0]);
  if (text.kind != Kind::string) return text;
  if (!call.evaluator.spend_on_text(string_in(text).size())) return error_cell;
  std::string changed(string_in(text));
  std::ranges::transform(changed, changed.begin(), Change);
  return call.evaluator.keep_string(changed);
}

int by_version(std::string_view left, std::string_view right) {
  return strverscmp(std::string(left).c_str(), std::string(right).c_str());
}

/// -1, 0 or 1.
template <int (*Order)(std::string_view, std::string_view)>
Cell order_of(const Call& call, Cell left, Cell right) {
  if (left.kind == Kind::undefined || right.kind == Kind::undefined) return undefined_cell;
  left = call.as_text(left);
  right = call.as_text(right);
  if (left.kind != Kind::string || right.kind != Kind::string) return error_cell;
  return integer_cell(std::clamp(Order(string_in(left), string_in(right)), -1, 1));
}

template <int (*Order)(std::string_view, std::string_view)>
Cell compare(const Call& call) {
  const Arguments arguments(call);
  return order_of<Order>(call, arguments[0], arguments[1]);
}

template <Operator Comparison>
Cell version_is(const Call& call) {
  return apply_binary(Comparison, compare<by_version>(call), integer_cell(0));
}

Cell version_in_range(const Call& call) {
  const Arguments arguments(call);
  if (arguments[1].kind == Kind::undefined || arguments[2].kind == Kind::undefined) return undefined_cell;
  const Cell to_lowest = order_of<by_version>(call, arguments[0], arguments[1]);
  const Cell to_highest = order_of<by_version>(call, arguments[0], arguments[2]);
  if (to_lowest.kind != Kind::integer || to_highest.kind != Kind::integer) return error_cell;
  return boolean_cell(to_lowest.integer >= 0 && to_highest.integer <= 0);
}

/// A run of delimiters is one, except that one repeated, as in "a,,b" or "a, ,b", has an empty item between.
Cell split(const Call& call) {
  const Arguments arguments(call);
  std::string_view text = arguments.text(0);
  if (!arguments.all(Kind::string) || !call.evaluator.spend(text.size())) return error_cell;
  const Delimiters delimiters(arguments.text(1, ", \t\r\n"));
  std::vector<std::string_view> items;
  while (!text.empty()) {
    if (const std::string_view word = delimiters.take_word(text); !word.empty()) items.push_back(word);
    for (char last = ' '; !text.empty() && delimiters.has(text[0]); text.remove_prefix(1)) {
      if (!is_space(text[0]) && std::exchange(last, text[0]) == text[0]) items.emplace_back();
    }
  }
  return call.list_of(items);
}

/// Splits at the first `@`. Without one, all the text is item `Whole`.
template <std::size_t Whole>
Cell split_at_sign(const Call& call) {
  const Arguments arguments(call);
  if (!arguments.all(Kind::string)) return error_cell;
  const std::string_view text = arguments.text(0);
  std::array<std::string_view, 2> parts;
  if (const std::size_t sign = text.find('@'); sign == std::string_view::npos) {
    parts[Whole] = text;
  } else {
    parts = {text.substr(0, sign), text.substr(sign + 1)};
  }
  return call.list_of(parts);
}

constexpr auto functions = std::to_array<Function>({
    {"string", 1, 1, to_string},
    {"strcat", 0, Function::any_number, concatenate},
    {"join", 0, Function::any_number, join, 8},
    {"substr", 2, 3, substr},
    {"toUpper", 1, 1, change_case<raised>},
    {"toLower", 1, 1, change_case<lowered>},
    {"strcmp", 2, 2, compare<compare_bytes>},
    {"stricmp", 2, 2, compare<compare_ignoring_case>},
    {"versioncmp", 2, 2, compare<by_version>, 8},
    {"versionGT", 2, 2, version_is<Operator::greater>, 8},
    {"versionGE", 2, 2, version_is<Operator::greater_or_equal>, 8},
    {"versionLT", 2, 2, version_is<Operator::less>, 8},
    {"versionLE", 2, 2, version_is<Operator::less_or_equal>, 8},
    {"versionEQ", 2, 2, version_is<Operator::equal>, 8},
    {"version_in_range", 3, 3, version_in_range, 16},
    {"split", 1, 2, split, 8},
    {"splitUserName", 1, 1, split_at_sign<0>},
    {"splitSlotName", 1, 1, split_at_sign<1>},
});

}  // namespace

std::span<const Function> string_functions() { return functions; }

}  // namespace kettle::classad
