#include "cli/why/remedies.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <map>

#include "cli/why/words.hpp"
#include "messages/text.hpp"

namespace kettle::cli {
namespace {

using classad::Ad;
using classad::Expr;
using classad::Name;

/// One way to ease one condition.
struct Change {
  std::string text;
  Ad edits;
  /// What the condition becomes, or nothing if it goes.
  std::optional<Condition> eased;
};

/// With the words that are `from` changed, outside strings.
std::string renamed(std::string_view text, Name from, std::string_view to) {
  const auto in_word = [](unsigned char letter) { return std::isalnum(letter) != 0 || letter == '_'; };
  std::string changed;
  bool in_string = false;
  while (!text.empty()) {
    auto length = static_cast<std::size_t>(std::ranges::find_if_not(text, in_word) - text.begin());
    if (length == 0) length = text.starts_with("\\\"") ? 2 : 1;
    const std::string_view word = text.substr(0, length);
    if (word == "\"") in_string = !in_string;
    changed += !in_string && equal_ignoring_case(word, from.text()) ? to : word;
    text.remove_prefix(length);
  }
  return changed;
}

/// `TARGET.Arch == "ARM"` in its three parts.
struct Comparison {
  std::string left;
  Name attribute;
  std::string sign;
  Expr right;
};

std::optional<Comparison> comparison_in(const std::string& text, const Ad& job) {
  const std::size_t first = text.find(' ');
  const std::size_t second = first == std::string::npos ? first : text.find(' ', first + 1);
  if (second == std::string::npos) return std::nullopt;
  const std::string left = text.substr(0, first);
  const auto attribute = reference_in(left, "TARGET.");
  const auto right = classad::parse(std::string_view(text).substr(second + 1));
  if (!attribute || !right || !classad::references(*right, job).target.empty()) return std::nullopt;
  return Comparison{left, *attribute, text.substr(first + 1, second - first - 1), *right};
}

class Mender {
 public:
  Mender(const Ad& job, std::vector<const Ad*> nearest, std::span<const Candidate> machines, UnixSeconds now)
      : job_(job), nearest_(std::move(nearest)), machines_(machines), now_(now) {}

  /// Makes the mildest change that works, and keeps the machines for which it does.
  Change ease(const Condition& condition) {
    options_.clear();
    if (condition.resource.empty()) {
      offer_quotes(condition);
      offer_spellings(condition);
      offer_other_value(condition);
    } else {
      offer_other_resource(condition);
      offer_smaller_request(condition);
    }
    for (Change& change : options_) {
      Ad changed = job_;
      changed.update(change.edits);
      std::vector<const Ad*> suited;
      std::ranges::copy_if(nearest_, std::back_inserter(suited),
                           [&](const Ad* machine) { return change.eased->holds(changed, *machine, now_); });
      if (suited.empty()) continue;
      nearest_ = std::move(suited);
      job_ = std::move(changed);
      return std::move(change);
    }
    if (condition.resource.empty()) return {fmt::format("drop the requirement `{}`", condition.text)};
    Change dropped{"drop " + request_command(condition.resource)};
    dropped.edits.set(Name("Request" + condition.resource), 0);
    return dropped;
  }

  [[nodiscard]] std::size_t suited() const { return nearest_.size(); }

 private:
  /// Moves a request to the resource that its name is a misspelling of.
  void offer_other_resource(const Condition& condition) {
    const Name request("Request" + condition.resource);
    const auto meant = likely_meant(Name(condition.resource), machines_);
    const Expr* amount = job_.find(request);
    if (!meant || amount == nullptr) return;
    Condition eased{.text = fmt::format("TARGET.{0} >= Request{0}", meant->text()),
                    .resource = std::string(meant->text())};
    std::int64_t most = 0;
    for (const Ad* machine : nearest_) most = std::max(most, eased.offered(job_, *machine, now_));
    const auto clause = classad::parse(eased.text);
    if (most == 0 || !clause) return;
    eased.clause = *clause;
    const Name mended("Request" + eased.resource);
    Change change{.text = fmt::format("write {} for {}", request_command(eased.resource),
                                      request_command(condition.resource)),
                  .eased = eased};
    change.edits.set(request, 0);
    change.edits.set(mended, *amount);
    options_.push_back(change);
    change.text += " and lower it to " + amount_text(eased.resource, most);
    change.edits.set(mended, most);
    options_.push_back(std::move(change));
  }

  void offer_smaller_request(const Condition& condition) {
    std::int64_t most = 0;
    for (const Ad* machine : nearest_) most = std::max(most, condition.offered(job_, *machine, now_));
    Change change{.eased = condition};
    if (most > 0) {
      change.text = fmt::format("lower {} to {}", request_command(condition.resource),
                                amount_text(condition.resource, most));
      change.edits.set(Name("Request" + condition.resource), most);
    } else {
      // That mends nothing else, and so is passed over unless it is the GPUs' properties that are at fault.
      change.text = "drop require_gpus";
      change.edits.set("RequireGPUs"_attr, true);
    }
    options_.push_back(std::move(change));
  }

  void offer_clause(std::string text, const std::string& clause) {
    if (const auto parsed = classad::parse(clause))
      options_.push_back({.text = std::move(text), .eased = Condition{clause, *parsed}});
  }

  /// In `Room == B12`, what was meant as a string is read as an attribute that no machine has.
  void offer_quotes(const Condition& condition) {
    const std::string lowered = to_lower(condition.text);
    std::string clause = condition.text;
    for (const Name name : classad::references(*condition.clause, job_).target) {
      const auto follows = [&](const char* sign) {
        return lowered.find(sign + to_lower(name.text())) != std::string::npos;
      };
      const auto has_it = [&](const Candidate& machine) { return machine.now.find(name) != nullptr; };
      if ((follows(" == ") || follows(" =?= ") || follows(" is ")) && std::ranges::none_of(machines_, has_it))
        clause = renamed(clause, name, fmt::format("\"{}\"", name.text()));
    }
    if (clause != condition.text) offer_clause(fmt::format("add the quotes in `{}`", clause), clause);
  }

  void offer_spellings(const Condition& condition) {
    for (const Name name : classad::references(*condition.clause, job_).target) {
      if (const auto meant = likely_meant(name, machines_)) {
        offer_clause(fmt::format("write {} for {}", meant->text(), name.text()),
                     renamed(condition.text, name, meant->text()));
      }
    }
  }

  void offer_other_value(const Condition& condition) {
    const auto comparison = comparison_in(condition.text, job_);
    if (!comparison) return;
    std::string sign = comparison->sign;
    std::optional<std::string> value;
    if (sign == "==" || sign == "=?=" || sign == "is") {
      value = likeliest_value(*comparison);
    } else if (sign == ">" || sign == ">=" || sign == "<" || sign == "<=") {
      value = extreme_value(comparison->attribute, sign.front() == '>' ? 1 : -1);
      sign = sign.substr(0, 1) + '=';
    }
    if (!value) return;
    const std::string clause = fmt::format("{} {} {}", comparison->left, sign, *value);
    offer_clause(fmt::format("require `{}` in place of `{}`", clause, condition.text), clause);
  }

  [[nodiscard]] classad::Value value_on(const Ad& machine, Name attribute) const {
    return evaluate(attribute, machine, {.now = now_, .target = &job_});
  }

  /// The one that is spelt most like the wanted one, or else the commonest.
  [[nodiscard]] std::optional<std::string> likeliest_value(const Comparison& comparison) const {
    std::map<std::string, std::size_t> counts;
    for (const Ad* machine : nearest_) {
      const classad::Value value = value_on(*machine, comparison.attribute);
      if (value.as_string() || value.as_real()) ++counts[to_text(Expr(value))];
    }
    if (counts.empty()) return std::nullopt;
    std::vector<std::string_view> spellings;
    for (const auto& count : counts) spellings.emplace_back(count.first);
    if (const auto near = nearest_word(to_text(comparison.right), spellings)) return std::string(*near);
    return std::ranges::max_element(counts, {}, [](const auto& count) { return count.second; })->first;
  }

  [[nodiscard]] std::optional<std::string> extreme_value(Name attribute, double direction) const {
    classad::Value extreme;
    for (const Ad* machine : nearest_) {
      classad::Value value = value_on(*machine, attribute);
      const auto number = value.as_real();
      const auto best = extreme.as_real();
      if (number && (!best || *number * direction > *best * direction)) extreme = std::move(value);
    }
    return extreme.is_undefined() ? std::nullopt : std::optional(to_text(Expr(extreme)));
  }

  Ad job_;
  std::vector<const Ad*> nearest_;
  std::span<const Candidate> machines_;
  UnixSeconds now_;
  std::vector<Change> options_;
};

}  // namespace

Remedy remedy_for(const Ad& job, std::span<const Condition> conditions, std::span<const std::size_t> unmet,
                  std::vector<const Ad*> nearest, std::span<const Candidate> machines, UnixSeconds now) {
  Mender mender(job, std::move(nearest), machines, now);
  Remedy remedy;
  std::vector<std::string> steps;
  std::vector<std::string> clauses;
  bool rewrites = false;
  for (std::size_t index = 0; index < conditions.size(); ++index) {
    std::optional<Condition> kept = conditions[index];
    if (std::ranges::find(unmet, index) != unmet.end()) {
      Change change = mender.ease(conditions[index]);
      steps.push_back(std::move(change.text));
      remedy.edits.update(change.edits);
      rewrites = rewrites || (kept->clause && (!change.eased || change.eased->text != kept->text));
      kept = std::move(change.eased);
    }
    if (kept && kept->clause) clauses.push_back('(' + kept->text + ')');
  }
  if (rewrites)
    remedy.edits.set("Requirements"_attr, classad::parse(joined(clauses, " && ")).value_or(Expr(true)));
  remedy.text = joined(steps, ", and ");
  remedy.machines = mender.suited();
  return remedy;
}

std::string qedit_command(std::string_view jobs, const Ad& edits) {
  std::string command = fmt::format("kettle qedit {}", jobs);
  for (const classad::Attribute& edit : edits.own())
    command += fmt::format(" {} {}", shell_word(edit.name.text()), shell_word(to_text(edit.expr)));
  return command;
}

}  // namespace kettle::cli
