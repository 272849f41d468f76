#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "config/submit/macros.hpp"
#include "config/submit/universe.hpp"

namespace kettle::submit {

/// What one `queue` statement's jobs are made from.
struct StatementSource {
  const ClusterFacts& facts;
  const ClusterDescription& description;
  const QueueStatement& statement;
  MacroTable macros;
  /// The key that sets each command, by the command's name.
  std::unordered_map<std::string_view, const Macro*> commands;
  /// The attributes that `+Name` sets, which no rule may change. Sorted.
  std::vector<classad::Name> forced;
  /// Of the attributes set so far, those that may differ between the jobs. Sorted.
  std::vector<classad::Name> varying;
};

/// What a rule reads commands from and writes attributes to. It notes whether the rule has touched anything
/// that may differ between the statement's jobs, since only such a rule is run for each.
class JobBuilder {
 public:
  JobBuilder(const StatementSource& source, const JobPosition& job, classad::Ad& ad)
      : source_(source), expander_(source.macros, source.facts, source.description, job), ad_(ad) {}

  [[nodiscard]] const StatementSource& source() const { return source_; }
  Expander& expander() { return expander_; }
  /// The key that was read last, which is the one blamed for a `Fault`.
  [[nodiscard]] std::string_view last_key() const { return last_key_; }

  /// A command's value. An empty one counts as unset.
  std::optional<std::string> text(std::string_view command);
  std::optional<std::string> text(const Macro& macro);
  std::optional<classad::Expr> expression(std::string_view command);
  std::optional<bool> boolean(std::string_view command);
  std::optional<std::int64_t> integer(std::string_view command);
  classad::Expr parse(std::string_view text);

  /// An attribute that an earlier rule or a `+Name` has set. Null if there is none.
  const classad::Expr* find(classad::Name name);
  /// `undefined` unless the attribute is a constant.
  classad::Value constant(classad::Name name);
  std::string string(classad::Name name);
  Universe universe();
  /// False for a grid job that goes to another kind of system.
  bool is_matched();
  /// Neither of these makes the rule depend on the attribute.
  [[nodiscard]] bool varies(classad::Name name) const;
  [[nodiscard]] const classad::Ad& peek() const { return ad_; }

  void set(classad::Name name, classad::Expr expr);
  void set(classad::Name name, classad::Value value) { set(name, classad::Expr(std::move(value))); }
  /// For `+Name` alone.
  void force(classad::Name name, classad::Expr expr);
  /// About the memory of all that was parsed or set.
  [[nodiscard]] std::size_t bytes() const { return bytes_; }

  /// Starts a rule's first run, which finds out whether it varies. It may set only `outputs`.
  void begin_trial(std::span<const classad::Name> outputs);
  /// Ends the trial of a rule that does not vary, by copying what it set to the ad that all jobs share.
  void share(classad::Ad& shared);
  void begin_rule();

 private:
  /// Counts work whose result stays in memory.
  void keep(std::size_t bytes);

  const StatementSource& source_;
  Expander expander_;
  classad::Ad& ad_;
  std::string_view last_key_;
  std::size_t bytes_ = 0;
  std::optional<std::span<const classad::Name>> trial_outputs_;
};

}  // namespace kettle::submit
