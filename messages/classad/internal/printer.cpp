#include "messages/classad/internal/printer.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <cmath>

#include "messages/classad/internal/lexer.hpp"
#include "messages/classad/internal/time_text.hpp"

namespace kettle::classad {
namespace {

/// Tab aside. The C1 controls are two bytes in UTF-8.
bool has_control(std::string_view text) {
  unsigned char previous = 0;
  for (const char letter : text) {
    const auto byte = static_cast<unsigned char>(letter);
    if ((byte < 0x20 && letter != '\t') || byte == 0x7f || (previous == 0xc2 && byte < 0xa0)) return true;
    previous = byte;
  }
  return false;
}

std::string real_text(double value, Syntax syntax, int digits) {
  if (syntax == Syntax::new_style && value != 0) return fmt::format("{:.{}E}", value, digits - 1);
  std::string text = fmt::format("{:.{}G}", value, digits);
  if (text.find_first_of(".E") == std::string::npos) text += ".0";
  return text;
}

bool reads_back(std::string_view text, double value) {
  double read = 0;
  std::from_chars(text.data(), text.data() + text.size(), read);
  return read == value;
}

}  // namespace

bool fits_old_syntax(std::string_view text) { return !text.ends_with('\\') && !has_control(text); }

std::vector<Attribute> in_nested_order(const Ad& ad) {
  std::vector<Attribute> attributes = ad.sorted();
  std::ranges::stable_sort(attributes, {},
                           [](const Attribute& attribute) { return attribute.name.text().size(); });
  return attributes;
}

void Printer::whole(Cell cell) {
  if (cell.kind == Kind::string && syntax_ == Syntax::old_style && !has_control(string_in(cell))) {
    old_string(string_in(cell));
  } else {
    part(cell);
  }
}

void Printer::part(Cell cell) {
  switch (cell.kind) {
    case Kind::undefined: out_ += "undefined"; break;
    case Kind::error: out_ += "error"; break;
    case Kind::boolean: out_ += cell.integer != 0 ? "true" : "false"; break;
    case Kind::integer: out_ += std::to_string(cell.integer); break;
    case Kind::real: real(cell.real); break;
    case Kind::abstime: out_.append("absTime(\"").append(abstime_text(time_in(cell))).append("\")"); break;
    case Kind::reltime:
      out_ += "relTime(\"";
      out_ += fidelity_ == Fidelity::exact ? exact_reltime_text(cell.real) : reltime_text(cell.real);
      out_ += "\")";
      break;
    case Kind::reference:
    case Kind::my_reference:
    case Kind::target_reference: reference(cell, name_in(cell).text()); break;
    case Kind::string: string(string_in(cell)); break;
    case Kind::list:
      out_ += "{ ";
      for (const Expr& item : items_in(cell)) {
        if (&item != items_in(cell).data()) out_ += ',';
        part(cell_of(item));
      }
      out_ += " }";
      break;
    case Kind::ad: ad(in_nested_order(ad_in(cell))); break;
    case Kind::operation: operation(operation_in(cell)); break;
  }
}

void Printer::name(std::string_view text) {
  if (is_plain_name(text)) {
    out_ += text;
  } else {
    escaped(text, '\'');
  }
}

void Printer::ad(std::span<const Attribute> attributes) {
  out_ += "[ ";
  for (const Attribute& attribute : attributes) {
    if (&attribute != attributes.data()) out_ += "; ";
    name(attribute.name.text());
    out_ += " = ";
    part(cell_of(attribute.expr));
  }
  out_ += " ]";
}

void Printer::reference(Cell plain, std::string_view spelling) {
  if (plain.kind != Kind::reference) out_.append(prefix_in(plain).text()).push_back('.');
  name(spelling);
}

void Printer::real(double value) {
  if (std::isnan(value)) {
    out_ += "real(\"NaN\")";
  } else if (std::isinf(value)) {
    out_ += value > 0 ? "real(\"INF\")" : "real(\"-INF\")";
  } else {
    const std::string text = real_text(value, syntax_, 16);
    out_ += fidelity_ == Fidelity::display || reads_back(text, value) ? text : real_text(value, syntax_, 17);
  }
}

void Printer::string(std::string_view text) {
  if (syntax_ == Syntax::new_style) {
    escaped(text, '"');
  } else if (fidelity_ == Fidelity::display || fits_old_syntax(text)) {
    old_string(text);
  } else {
    // The old syntax has no escapes, but `eval` reads the new one, in HTCondor too.
    std::string new_style;
    Printer(new_style, Syntax::new_style, fidelity_).string(text);
    out_ += "eval(";
    old_string(new_style);
    out_ += ')';
  }
}

void Printer::old_string(std::string_view text) {
  out_ += '"';
  for (const char letter : text) {
    if (letter == '"') out_ += '\\';
    out_ += letter;
  }
  out_ += '"';
}

void Printer::escaped(std::string_view text, char quote) {
  out_ += quote;
  for (const char letter : text) {
    if (letter == quote || letter == '\\') {
      out_.append({'\\', letter});
    } else if (letter >= ' ' && letter <= '~') {
      out_ += letter;
    } else if (letter >= '\a' && letter <= '\r') {
      out_.append({'\\', "abtnvfr"[letter - '\a']});
    } else {
      const auto digit = [&](unsigned shift) {
        return "01234567"[(static_cast<unsigned char>(letter) >> shift) & 7U];
      };
      out_.append({'\\', digit(6), digit(3), digit(0)});
    }
  }
  out_ += quote;
}

void Printer::operation(const Operation& node) {
  const auto operand = [&](std::size_t index) { return cell_of(node.operands[index].expr); };
  switch (node.form) {
    case Form::all_of:
    case Form::any_of:
    case Form::chain: chain(node); break;
    case Form::unary:
      out_.append(" ").append(syntax_of(node.operands[0].op).text);
      part(operand(0));
      break;
    case Form::call: name(as_call(node).spelling); [[fallthrough]];
    case Form::group:
      out_ += '(';
      joined(node, ",");
      out_ += ')';
      break;
    case Form::conditional:
      part(operand(0));
      out_ += " ? ";
      part(operand(1));
      out_ += " : ";
      part(operand(2));
      break;
    case Form::fallback: joined(node, " ?: "); break;
    case Form::loose_fallback: joined(node, " ? : "); break;
    case Form::selection: joined(node, is_number(operand(0)) ? " ." : "."); break;
    case Form::root_selection:
      out_ += '.';
      part(operand(0));
      break;
    case Form::subscript:
      joined(node, "[");
      out_ += ']';
      break;
    case Form::late_reference: reference(as_late(node).unbound, as_late(node).spelling); break;
  }
}

void Printer::chain(const Operation& node) {
  for (const Operand& operand : node.operands) {
    if (syntax_ == Syntax::new_style && (operand.op == Operator::is || operand.op == Operator::is_not)) {
      out_ += operand.op == Operator::is ? " is " : " isnt ";
    } else if (operand.op != Operator::none) {
      out_.append(" ").append(syntax_of(operand.op).text).append(" ");
    }
    part(cell_of(operand.expr));
  }
}

void Printer::joined(const Operation& node, std::string_view separator) {
  for (const Operand& operand : node.operands) {
    if (&operand != node.operands.data()) out_ += separator;
    part(cell_of(operand.expr));
  }
}

std::string to_text(const Expr& expr, Syntax syntax) {
  std::string text;
  Printer(text, syntax, Fidelity::exact).whole(cell_of(expr));
  return text;
}

std::string to_text(const Value& value, Syntax syntax) {
  std::string text;
  Printer(text, syntax, Fidelity::display).part(cell_of(value));
  return text;
}

std::string to_plain_text(const Value& value) {
  const auto text = value.as_string();
  return text ? std::string(*text) : to_text(value);
}

}  // namespace kettle::classad
