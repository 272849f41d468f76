#include <algorithm>

#include "config/submit/reading/draft.hpp"
#include "config/submit/translation/job_template.hpp"

namespace kettle::submit {
namespace {

constexpr std::string_view environment_mark = "$ENV(";

bool asks(std::string_view text) { return text.find(environment_mark) != std::string_view::npos; }

/// As in `$ENV($(name))`.
bool asks_by_macro(std::string_view text) {
  for (std::size_t at = text.find(environment_mark); at != std::string_view::npos;
       at = text.find(environment_mark)) {
    text.remove_prefix(at + environment_mark.size());
    text.remove_prefix(std::min(text.find_first_of("$)"), text.size()));
    if (text.starts_with('$')) return true;
  }
  return false;
}

/// Whether a rule expands it, and not only other macros.
bool is_read_by_a_rule(const Macro& macro) {
  return find_command(macro.key) != nullptr || starts_ignoring_case(macro.key, attribute_prefix) ||
         !custom_resource_of(macro.key).empty();
}

/// Finds out which variables the jobs ask for, so that no others are sent to the node and kept there.
class Needs {
 public:
  explicit Needs(Draft& draft) : draft_(draft), observer_(usage_observer(draft)) {
    observer_.environment = [this](std::string_view name) {
      if (!names_.contains(name)) names_.emplace(name);
    };
  }

  void add(const QueueStatement& statement, StatementStart start) {
    const MacroTable macros(statement);
    const Macro* getenv = key_for(*find_command("getenv"), macros);
    const bool items_ask = any_item(asks, statement, start);
    // A random draw depends on the key where the expansion began, so a name that is made of macros must be
    // reached as the rules reach it. That takes longer, since every key that varies is expanded for every
    // job.
    const bool as_rules_do =
        (items_ask && any_item(asks_by_macro, statement, start)) ||
        std::ranges::any_of(macros.all(), [](const Macro& macro) { return asks_by_macro(macro.value); });
    for (const Macro& macro : macros.all()) {
      const bool has_mark = macro.field ? items_ask : asks(macro.value);
      const bool wanted = as_rules_do ? is_read_by_a_rule(macro) : has_mark;
      if (wanted || &macro == getenv) expand_for_each_job(macros, macro, statement, start, &macro == getenv);
    }
  }

  [[nodiscard]] std::vector<std::string> needed() const {
    std::vector<VariableFilter> filters(getenv_values_.begin(), getenv_values_.end());
    std::vector<std::string> entries = draft_.description.environment;
    std::erase_if(entries, [&](std::string_view entry) {
      return !names_.contains(entry.substr(0, entry.find('='))) &&
             std::ranges::none_of(filters,
                                  [entry](const VariableFilter& filter) { return filter.takes(entry); });
    });
    return entries;
  }

 private:
  [[nodiscard]] bool any_item(bool (*test)(std::string_view), const QueueStatement& statement,
                              StatementStart start) const {
    for (std::size_t index = 0; index < statement.item_count; ++index) {
      if (test(draft_.description.items[start.item + index])) return true;
    }
    return false;
  }

  void expand_for_each_job(const MacroTable& macros, const Macro& macro, const QueueStatement& statement,
                           StatementStart start, bool is_getenv) {
    for (std::uint32_t index = 0; index < job_count_of(statement); ++index) {
      Expander expander(macros, draft_.facts, draft_.description,
                        position_of(draft_.description.items, statement, start, index));
      expander.observe(observer_);
      bool sound = true;
      try {
        std::string value = expander.value_of(macro);
        if (is_getenv) getenv_values_.insert(std::move(value));
      } catch (const Fault&) {
        // If a job needs this macro, the fault is reported when that job is made.
        sound = false;
      }
      if (index == 0 || !sound) draft_.spend(expander.spent());
      if (!expander.varies()) return;
    }
  }

  Draft& draft_;
  MacroObserver observer_;
  std::set<std::string, std::less<>> names_;
  std::set<std::string> getenv_values_;
};

}  // namespace

void keep_needed_environment(Draft& draft) {
  Needs needs(draft);
  StatementStart start;
  for (const QueueStatement& statement : draft.description.statements) {
    needs.add(statement, start);
    start = after(start, statement);
  }
  draft.description.environment = needs.needed();
}

}  // namespace kettle::submit
