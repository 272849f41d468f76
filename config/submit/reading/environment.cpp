#include <algorithm>

#include "config/submit/reading/draft.hpp"
#include "config/submit/translation/job_template.hpp"

namespace kettle::submit {
namespace {

constexpr std::string_view environment_mark = "$ENV(";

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
    const bool items_ask = any_item_asks(statement, start);
    for (const Macro& macro : macros.all()) {
      const bool asks = macro.field ? items_ask : macro.value.find(environment_mark) != std::string::npos;
      if (asks || &macro == getenv) expand_for_each_job(macros, macro, statement, start, &macro == getenv);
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
  [[nodiscard]] bool any_item_asks(const QueueStatement& statement, StatementStart start) const {
    for (std::size_t index = 0; index < statement.item_count; ++index) {
      if (draft_.description.items[start.item + index].find(environment_mark) != std::string_view::npos)
        return true;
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
