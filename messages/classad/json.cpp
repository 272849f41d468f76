#include "messages/classad/json.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <nlohmann/json.hpp>
#include <sstream>

#include "messages/classad/internal/parser.hpp"
#include "messages/classad/internal/printer.hpp"
#include "messages/classad/limits.hpp"
#include "messages/text.hpp"
#include "messages/typed_text.hpp"

namespace kettle::classad {
namespace {

using nlohmann::json;

constexpr std::string_view expression_start = "/Expr(";
constexpr std::string_view expression_end = ")/";
/// Or else a deep list's text could be hundreds of times its size.
constexpr std::size_t deepest_indent = 40;

bool holds_expression(std::string_view text) {
  return text.starts_with(expression_start) && text.ends_with(expression_end);
}

/// Control characters become escapes, and bytes that are not UTF-8 are dealt with as `malformed` says.
std::string json_string(std::string_view text,
                        json::error_handler_t malformed = json::error_handler_t::replace) {
  const bool ascii_only = text.find_first_of("\x7f\xc2") != std::string_view::npos && printable(text) != text;
  return json(text).dump(-1, ' ', ascii_only, malformed);
}

class JsonWriter {
 public:
  std::string finish() && { return std::move(out_); }

  void object(std::span<const Attribute> attributes, std::size_t indent) {
    out_ += '{';
    for (const Attribute& attribute : attributes) {
      if (&attribute != attributes.data()) out_ += ',';
      new_line(indent + 2);
      out_.append(json_string(attribute.name.text())).append(": ");
      value(attribute.expr, indent + 2);
    }
    new_line(indent);
    out_ += '}';
  }

 private:
  void new_line(std::size_t indent) { out_.append("\n").append(std::min(indent, deepest_indent), ' '); }

  void array(std::span<const Expr> items, std::size_t indent) {
    out_ += '[';
    for (const Expr& item : items) {
      if (&item != items.data()) out_ += ',';
      new_line(indent + 2);
      value(item, indent + 2);
    }
    new_line(indent);
    out_ += ']';
  }

  void value(const Expr& expr, std::size_t indent) {
    const Cell cell = cell_of(expr);
    if (cell.kind == Kind::undefined) {
      out_ += "null";
    } else if (is_number(cell) && std::isfinite(real_in(cell))) {
      out_ += to_text(expr);
    } else if (cell.kind == Kind::list) {
      array(items_in(cell), indent);
    } else if (cell.kind == Kind::ad) {
      object(in_nested_order(ad_in(cell)), indent);
    } else if (cell.kind != Kind::string || !plain_string(string_in(cell))) {
      const std::string text = json_string(to_text(expr, Syntax::new_style));
      out_.append("\"\\/Expr(").append(text, 1, text.size() - 2).append(")\\/\"");
    }
  }

  /// False for a string that would not read back as itself.
  bool plain_string(std::string_view text) {
    if (holds_expression(text)) return false;
    try {
      out_ += json_string(text, json::error_handler_t::strict);
      return true;
    } catch (const json::type_error&) {
      return false;
    }
  }

  std::string out_;
};

Result<Expr> expression_from(const json& value, std::size_t depth);

Result<Ad> ad_from(const json& object, std::size_t depth) {
  if (!object.is_object()) return fail(ErrorCode::invalid_input, "an ad must be a JSON object");
  Ad ad;
  for (auto member = object.begin(); member != object.end(); ++member) {
    const Result<Name> name =
        depth == 0 ? Name::from_input(member.key()) : intern_in(Room::nested, member.key());
    if (!name) return fail(name.error());
    Result<Expr> expr = expression_from(member.value(), depth).and_then(within_limits);
    if (!expr && depth > 0) return fail(expr.error());
    if (!expr)
      return fail(expr.error().code,
                  fmt::format("attribute {}: {}", printable(name->text()), expr.error().message));
    ad.set(*name, std::move(*expr));
  }
  return ad;
}

Result<Expr> expression_from_string(std::string_view text) {
  if (!holds_expression(text)) return Expr(text);
  text.remove_prefix(expression_start.size());
  text.remove_suffix(expression_end.size());
  return parse_printed(text, Syntax::new_style);
}

Result<Expr> expression_from(const json& value, std::size_t depth) {
  if (depth > limits::nesting) {
    return fail(ErrorCode::limit_exceeded,
                fmt::format("the value is nested more than {} deep", limits::nesting));
  }
  if (value.is_null()) return Expr();
  if (value.is_boolean()) return Expr(value.get<bool>());
  if (value.is_string()) return expression_from_string(value.get_ref<const std::string&>());
  if (value.is_number()) {
    const bool too_large =
        value.is_number_unsigned() &&
        value.get<std::uint64_t>() > std::uint64_t{std::numeric_limits<std::int64_t>::max()};
    return value.is_number_float() || too_large ? Expr(value.get<double>()) : Expr(value.get<std::int64_t>());
  }
  if (value.is_object()) return ad_from(value, depth + 1).map(make_ad);
  std::vector<Expr> items;
  for (const json& element : value) {
    Result<Expr> item = expression_from(element, depth + 1);
    if (!item) return item;
    items.push_back(std::move(*item));
  }
  return make_list(std::move(items));
}

Result<> add_ads(const json& document, std::vector<Ad>& ads) {
  const auto objects =
      document.is_array() ? std::span(document.get_ref<const json::array_t&>()) : std::span(&document, 1);
  for (const json& object : objects) {
    Result<Ad> ad = ad_from(object, 0);
    if (!ad) return fail(ad.error().code, fmt::format("ad {}: {}", ads.size() + 1, ad.error().message));
    ads.push_back(std::move(*ad));
  }
  return {};
}

/// The library's message without its label, its position, which counts from the last document, or its
/// excerpt.
std::string cause_of(const json::exception& error) {
  std::string_view cause = error.what();
  const std::size_t dash = cause.find(" - ");
  cause.remove_prefix(dash == std::string_view::npos ? cause.find("] ") + 2 : dash + 3);
  return printable(cause.substr(0, std::min<std::size_t>(cause.find("; last read"), 200)));
}

}  // namespace

std::string to_json(const Ad& ad) {
  JsonWriter writer;
  writer.object(ad.sorted(), 0);
  return std::move(writer).finish();
}

Result<std::vector<Ad>> parse_json(std::string_view text) {
  text = without_byte_order_mark(text);
  std::istringstream input{std::string(text)};
  std::vector<Ad> ads;
  try {
    while (!(input >> std::ws).eof()) {
      json document;
      input >> document;
      if (const Result<> added = add_ads(document, ads); !added) return fail(added.error());
    }
  } catch (const json::exception& error) {
    const auto read = static_cast<std::size_t>(input.rdbuf()->pubseekoff(0, std::ios::cur, std::ios::in));
    const std::size_t offset = std::max<std::size_t>(read, 1) - 1;
    const Lookalike* lookalike = lookalike_at(text.substr(offset));
    const std::string cause = lookalike == nullptr ? cause_of(error) : lookalike->complaint();
    return fail(SyntaxError(offset, cause).located_in(text, 1));
  }
  return ads;
}

}  // namespace kettle::classad
