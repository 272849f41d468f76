#include "config/submit/macros.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <charconv>

#include "config/submit/fault.hpp"
#include "config/submit/limits.hpp"
#include "config/submit/macro_functions.hpp"
#include "config/submit/work.hpp"
#include "messages/classad/evaluate.hpp"

namespace kettle::submit {
namespace {

constexpr auto npos = std::string_view::npos;

enum class BuiltIn : std::uint8_t {
  cluster,
  proc,
  job_id,
  row,
  step,
  empty,
  dollar,
  node,
  submit_time,
  arch,
  opsys,
  is_linux,
  is_windows,
  request_cpus,
  request_memory,
};

std::optional<BuiltIn> find_built_in(std::string_view name) {
  using enum BuiltIn;
  // clang-format off
  static const MapIgnoringCase<BuiltIn> built_ins = {
      {"Cluster", cluster}, {"ClusterId", cluster}, {"Process", proc}, {"ProcId", proc}, {"JobId", job_id},
      {"Row", row}, {"ItemIndex", row}, {"Step", step}, {"Item", empty}, {"DOLLAR", dollar}, {"Node", node},
      {"SUBMIT_TIME", submit_time}, {"ARCH", arch}, {"OPSYS", opsys}, {"IsLinux", is_linux},
      {"IsWindows", is_windows}, {"request_cpus", request_cpus}, {"request_memory", request_memory}};
  // clang-format on
  const auto found = built_ins.find(name);
  return found == built_ins.end() ? std::nullopt : std::optional(found->second);
}

void append_number(std::string& out, std::int64_t number) {
  std::array<char, 24> digits{};
  const char* const end = std::to_chars(digits.begin(), digits.end(), number).ptr;
  out.append(digits.data(), static_cast<std::size_t>(end - digits.data()));
}

bool is_macro_name(std::string_view name) {
  return std::ranges::all_of(name, [](char c) { return is_name_character(c) || c == '/'; });
}

/// Fields end at a comma or a blank, and the last takes the rest.
std::string_view field_of(std::string_view item, std::size_t field, std::size_t field_count) {
  if (field_count == 1) return item;
  const bool exact = item.find(field_separator) != npos;
  const auto end_of_field = [exact](std::string_view text) {
    return std::min(exact ? text.find(field_separator) : text.find_first_of(", \t"), text.size());
  };
  for (std::size_t skipped = 0; skipped < field; ++skipped) {
    item = trim(item.substr(end_of_field(item)));
    if (item.starts_with(exact ? field_separator : ',')) item = trim(item.substr(1));
  }
  return field + 1 == field_count && !exact ? item : trim(item.substr(0, end_of_field(item)));
}

void check_length(std::string_view value) {
  if (value.size() > limits::value_bytes) {
    refuse_excess(fmt::format("the value is longer than the limit of {} bytes", limits::value_bytes));
  }
}

/// `$(key)` becomes the earlier value, and `$Fn(key)` and the like are given it as their argument.
std::string replace_self_references(std::string_view key, std::string_view value, std::string_view earlier) {
  std::string result;
  for (std::size_t at = value.find('$'); at != npos; at = value.find('$')) {
    const std::size_t open = std::min(value.find_first_not_of("Ffpdnxbqauw", at + 1), value.size());
    const std::string_view function = value.substr(at + 1, open - at - 1);
    const std::string_view rest = value.substr(open);
    const bool is_self = (function.empty() || function.starts_with('F')) && rest.starts_with('(') &&
                         starts_ignoring_case(rest.substr(1), key) &&
                         rest.substr(key.size() + 1, 1).find_first_of(":)") == 0;
    if (!is_self) {
      const std::size_t passed = value.substr(at).starts_with("$$") ? at + 2 : open;
      result += value.substr(0, passed);
      value.remove_prefix(passed);
      continue;
    }
    const auto close = closing_parenthesis(rest);
    if (!close) break;
    const std::string_view fallback = rest.substr(0, *close).substr(std::min(key.size() + 2, *close));
    result += value.substr(0, function.empty() ? at : open + 1);
    check_length(result.append(earlier.empty() ? fallback : earlier));
    value = rest.substr(*close + (function.empty() ? 1 : 0));
  }
  return result.append(value);
}

std::uint64_t mix(std::uint64_t bits) {
  bits += 0x9e3779b97f4a7c15;
  bits = (bits ^ (bits >> 30U)) * 0xbf58476d1ce4e5b9;
  bits = (bits ^ (bits >> 27U)) * 0x94d049bb133111eb;
  return bits ^ (bits >> 31U);
}

}  // namespace

std::optional<std::size_t> closing_parenthesis(std::string_view text) {
  std::size_t open = 0;
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (text[at] == '(') ++open;
    if (text[at] == ')' && --open == 0) return at;
  }
  return std::nullopt;
}

MacroTable::MacroTable(const QueueStatement& statement) {
  if (statement.commands.size() > limits::commands || statement.variables.size() > limits::variables) {
    refuse_excess(fmt::format("a statement may have at most {} commands and {} variables", limits::commands,
                              limits::variables));
  }
  for (const SubmitCommand& command : statement.commands) {
    define(trim(command.key), trim(command.value));
    if (work_ > limits::work_per_statement) refuse_excess("the keys of one statement take too much work");
  }
  work_ += statement.variables.size() * work::per_key;
  for (const std::string& variable : statement.variables) macros_[index_for(variable)].field = field_count_++;
  if (statement.variables.empty() && statement.item_count > 0)
    macros_[index_for("Item")].field = field_count_++;
}

std::size_t MacroTable::index_for(std::string_view key) {
  std::string spelling(key);
  if (key.starts_with('+')) spelling.replace(0, 1, attribute_prefix);
  if (const auto found = index_.find(spelling); found != index_.end()) return found->second;
  if (!is_name(spelling) || equal_ignoring_case(spelling, attribute_prefix)) {
    refuse(quote(key) + " is no valid key: use letters, digits, underscores and dots");
  }
  if (macros_.size() >= limits::commands) {
    refuse_excess(fmt::format("there are more keys than the limit of {}", limits::commands));
  }
  bytes_ += spelling.size();
  index_.emplace(spelling, macros_.size());
  macros_.push_back({.key = std::move(spelling)});
  return macros_.size() - 1;
}

std::size_t MacroTable::define(std::string_view key, std::string_view value) {
  const std::size_t index = index_for(key);
  Macro& macro = macros_[index];
  std::string whole = replace_self_references(macro.key, value, macro.value);
  check_length(whole);
  bytes_ = bytes_ - macro.value.size() + whole.size();
  work_ += key.size() + value.size() + whole.size() + work::per_key;
  macro.value = std::move(whole);
  if (bytes_ > limits::statement_bytes) {
    refuse_excess(fmt::format("the commands together pass the limit of {} bytes", limits::statement_bytes));
  }
  return index;
}

const Macro* MacroTable::find(std::string_view key) const {
  const auto found = index_.find(key);
  return found == index_.end() ? nullptr : &macros_[found->second];
}

std::string Expander::expand(std::string_view text) {
  std::string out;
  append(out, text);
  return out;
}

std::string Expander::value_of(const Macro& macro) {
  constexpr std::size_t room_for_macros = 48;
  root_key_ = macro.key;
  draws_ = 0;
  std::string out;
  if (macro.value.find('$') != npos) out.reserve(macro.value.size() + room_for_macros);
  append_macro(out, macro);
  if (const std::string_view trimmed = trim(out); trimmed.size() != out.size()) return std::string(trimmed);
  return out;
}

bool Expander::is_defined(std::string_view name) {
  if (const Macro* macro = macros_.find(name)) {
    if (observer_ != nullptr) observer_->used(*macro);
    return !macro->value.empty();
  }
  std::string value;
  return append_built_in(value, name) && !value.empty();
}

classad::Value Expander::evaluate(std::string_view text) {
  if (const auto number = whole_number(text)) return *number;
  spend(work::of_parsing(text));
  const auto parsed = classad::parse(text);
  if (!parsed) return classad::Value::error();
  classad::Trace trace;
  classad::Value value =
      classad::evaluate(*parsed, {}, {.now = facts_.submitted_at, .trace = &trace, .seed = random()});
  varies_ |= trace.volatile_result && job_.several_jobs;
  spend(trace.steps * work::per_evaluation_step);
  return value;
}

void Expander::spend(std::size_t work) {
  spent_ += work;
  WorkMeter::charge(work);
  if (spent_ > limit_) check_work(spent_, limit_);
}

void Expander::check_work(std::size_t work, std::size_t limit) const {
  if (work <= limit + job_.item.size() * limits::work_per_item_byte) return;
  refuse_excess(limit == limits::work_per_job
                    ? "making each job takes too much work. Keep long values the same for every job"
                    : "expanding the macros takes too much work");
}

void Expander::append(std::string& out, std::string_view text) {
  if (++depth_ > limits::macro_depth) {
    refuse_excess(
        fmt::format("macros nest more than {} deep{}", limits::macro_depth,
                    innermost_ != nullptr ? ": does " + quote(innermost_->key) + " refer to itself?" : ""));
  }
  spend(text.size() + work::per_reference);
  for (std::size_t dollar = text.find('$'); dollar != npos; dollar = text.find('$')) {
    out += text.substr(0, dollar);
    text.remove_prefix(dollar + 1);
    const std::size_t taken = append_reference(out, text);
    if (taken == 0) out += '$';
    text.remove_prefix(taken);
    check_length(out);
  }
  out += text;
  check_length(out);
  --depth_;
}

std::size_t Expander::append_reference(std::string& out, std::string_view text) {
  if (text.starts_with('$')) {
    // `$$(...)` is filled in at match time.
    out += "$$";
    return 1;
  }
  std::size_t open = 0;
  while (open < text.size() && (is_letter(text[open]) || text[open] == '_')) ++open;
  if (open == text.size() || text[open] != '(') return 0;
  const auto close = closing_parenthesis(text.substr(open));
  spend(close.value_or(text.size()) + work::per_reference);
  if (!close) return 0;
  const std::string_view body = text.substr(open + 1, *close - 1);
  const bool known =
      open == 0 ? append_simple(out, body) : MacroFunctions(*this).append(out, text.substr(0, open), body);
  return known ? open + *close + 1 : 0;
}

bool Expander::append_simple(std::string& out, std::string_view body) {
  std::size_t colon = 0;
  for (int open = 0; colon < body.size() && (open > 0 || body[colon] != ':'); ++colon) {
    open += static_cast<int>(body[colon] == '(') - static_cast<int>(body[colon] == ')');
  }
  std::string_view name = body.substr(0, colon);
  std::string computed;
  if (name.find('$') != npos) {
    name = computed = expand(name);
    if (observer_ != nullptr) observer_->computed_name();
  }
  if (!is_macro_name(name)) return false;
  const std::size_t before = out.size();
  const bool defined = append_named(out, name);
  if (colon < body.size()) {
    if (out.size() == before) append(out, body.substr(colon + 1));
  } else if (!defined && observer_ != nullptr) {
    observer_->undefined(name);
  }
  return true;
}

bool Expander::append_named(std::string& out, std::string_view name) {
  const Macro* macro = macros_.find(name);
  if (macro == nullptr) return append_built_in(out, name);
  if (observer_ != nullptr) observer_->used(*macro);
  append_macro(out, *macro);
  return true;
}

void Expander::append_macro(std::string& out, const Macro& macro) {
  innermost_ = &macro;
  if (!macro.field) return append(out, macro.value);
  varies_ |= job_.several_items;
  spend(job_.item.size());
  append(out, field_of(job_.item, *macro.field, macros_.field_count()));
}

bool Expander::append_built_in(std::string& out, std::string_view name) {
  const auto built_in = find_built_in(name);
  if (!built_in) return false;
  switch (*built_in) {
    case BuiltIn::cluster: append_number(out, facts_.id.value); break;
    case BuiltIn::proc:
      varies_ |= job_.several_jobs;
      append_number(out, job_.proc);
      break;
    case BuiltIn::job_id:
      varies_ |= job_.several_jobs;
      out += to_string(JobId{facts_.id, job_.proc});
      break;
    case BuiltIn::row:
      varies_ |= job_.several_items;
      append_number(out, static_cast<std::int64_t>(job_.row));
      break;
    case BuiltIn::step:
      varies_ |= job_.several_steps;
      append_number(out, job_.step);
      break;
    case BuiltIn::empty: break;
    case BuiltIn::dollar: out += '$'; break;
    case BuiltIn::node:
      if (is_one_of(expand("$(universe:)"), "parallel 11")) out += node_placeholder;
      break;
    case BuiltIn::submit_time: append_number(out, facts_.submitted_at); break;
    case BuiltIn::arch: out += facts_.arch; break;
    case BuiltIn::opsys: out += facts_.opsys; break;
    case BuiltIn::is_linux: out += facts_.opsys == "LINUX" ? '1' : '0'; break;
    case BuiltIn::is_windows: out += '0'; break;
    case BuiltIn::request_cpus: return append_named(out, "RequestCpus");
    case BuiltIn::request_memory: return append_named(out, "RequestMemory");
  }
  return true;
}

std::uint64_t Expander::random() {
  const std::uint64_t seed = description_.seed != 0 ? description_.seed : facts_.id.value;
  return mix(mix(mix(mix(seed) ^ job_.proc) ^ HashIgnoringCase()(root_key_)) ^ draws_++);
}

}  // namespace kettle::submit
