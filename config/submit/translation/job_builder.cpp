#include "config/submit/translation/job_builder.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "config/submit/commands.hpp"
#include "config/submit/fault.hpp"
#include "config/submit/work.hpp"

namespace kettle::submit {

using classad::Expr;
using classad::Name;
using classad::Value;

std::optional<std::string> JobBuilder::text(std::string_view command) {
  const auto found = source_.commands.find(command);
  if (found != source_.commands.end()) return text(*found->second);
  if (trial_outputs_ && find_command(command) == nullptr) {
    throw Fault(ErrorCode::internal, fmt::format("a rule reads {}, which is no command", command));
  }
  return std::nullopt;
}

std::optional<std::string> JobBuilder::text(const Macro& macro) {
  last_key_ = macro.key;
  std::string value = expander_.value_of(macro);
  if (value.empty()) return std::nullopt;
  if (value.find('\0') != std::string::npos) refuse("the value holds a NUL character");
  const auto separators =
      std::ranges::count_if(value, [](char c) { return is_blank(c) || c == ',' || c == ';'; });
  expander_.spend(static_cast<std::size_t>(separators) * work::per_piece);
  return value;
}

Expr JobBuilder::parse(std::string_view text) {
  keep(work::of_parsing(text));
  if (const auto number = whole_number(text); number && is_digit(text.front()) && !text.starts_with('0')) {
    return Expr(*number);
  }
  auto parsed = classad::parse(text);
  if (!parsed) {
    throw Fault(parsed.error().code,
                fmt::format("{} is no expression: {}", quote(text), parsed.error().message));
  }
  return std::move(*parsed);
}

std::optional<Expr> JobBuilder::expression(std::string_view command) {
  const auto value = text(command);
  return value ? std::optional(parse(*value)) : std::nullopt;
}

std::optional<bool> JobBuilder::boolean(std::string_view command) {
  const auto value = text(command);
  if (!value) return std::nullopt;
  const auto truth = expander_.evaluate(*value).as_boolean();
  if (!truth) refuse(quote(*value) + " is neither true nor false");
  return truth;
}

std::optional<std::int64_t> JobBuilder::integer(std::string_view command) {
  const auto value = text(command);
  if (!value) return std::nullopt;
  const auto number = expander_.evaluate(*value).as_integer();
  if (!number) refuse(quote(*value) + " is not a whole number");
  return number;
}

const Expr* JobBuilder::find(Name name) {
  if (varies(name)) expander_.set_varies(true);
  return ad_.find(name);
}

Value JobBuilder::constant(Name name) {
  const Expr* expr = find(name);
  return expr != nullptr && expr->literal() != nullptr ? *expr->literal() : Value();
}

std::string JobBuilder::string(Name name) {
  std::string text(constant(name).as_string().value_or(""));
  expander_.spend(text.size());
  return text;
}

Universe JobBuilder::universe() {
  return static_cast<Universe>(constant("JobUniverse"_attr).as_integer().value_or(0));
}

bool JobBuilder::is_matched() {
  return universe() != Universe::grid || starts_ignoring_case(string("GridResource"_attr), "condor");
}

bool JobBuilder::varies(Name name) const { return std::ranges::binary_search(source_.varying, name); }

void JobBuilder::set(Name name, Expr expr) {
  if (trial_outputs_ && std::ranges::find(*trial_outputs_, name) == trial_outputs_->end()) {
    throw Fault(ErrorCode::internal, fmt::format("a rule sets {}, which it does not list", name.text()));
  }
  if (std::ranges::binary_search(source_.forced, name)) return;
  // Or the earlier rule, run again for each job, would have the last word.
  if (trial_outputs_ && varies(name)) expander_.set_varies(true);
  force(name, std::move(expr));
}

void JobBuilder::force(Name name, Expr expr) {
  const Value* literal = expr.literal();
  keep(work::per_attribute + (literal != nullptr ? literal->as_string().value_or("").size() : 0));
  ad_.set(name, std::move(expr));
}

void JobBuilder::keep(std::size_t bytes) {
  bytes_ += bytes;
  expander_.spend(bytes);
}

void JobBuilder::begin_trial(std::span<const Name> outputs) {
  trial_outputs_ = outputs;
  begin_rule();
}

void JobBuilder::share(classad::Ad& shared) {
  for (const Name name : trial_outputs_.value_or(std::span<const Name>())) {
    const classad::Attribute* own = ad_.find_own(name);
    if (own != nullptr && !varies(name)) shared.set(own->name, own->expr);
  }
}

void JobBuilder::begin_rule() {
  last_key_ = {};
  expander_.set_varies(false);
}

}  // namespace kettle::submit
