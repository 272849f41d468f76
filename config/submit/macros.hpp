#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "config/submit/cluster.hpp"
#include "config/submit/limits.hpp"
#include "config/submit/words.hpp"

namespace kettle::submit {

/// How `+Name` is kept, and how a macro refers to it.
constexpr std::string_view attribute_prefix = "MY.";
/// An item that holds this character is split at it and nowhere else.
constexpr char field_separator = '\x1f';

struct Macro {
  std::string key;
  std::string value;
  /// For a `queue` variable: which field of the item it is, in place of `value`.
  std::optional<std::size_t> field;
};

/// Every key of a description: commands are macros too.
class MacroTable {
 public:
  MacroTable() = default;
  /// With the statement's variables bound.
  explicit MacroTable(const QueueStatement& statement);

  /// A reference to the key itself is replaced at once by its earlier value. Gives its index in `all`.
  std::size_t define(std::string_view key, std::string_view value);

  [[nodiscard]] const Macro* find(std::string_view key) const;
  /// In the order in which they were first defined.
  [[nodiscard]] std::span<const Macro> all() const { return macros_; }
  [[nodiscard]] std::size_t field_count() const { return field_count_; }
  [[nodiscard]] std::size_t bytes() const { return bytes_; }
  /// What defining them all took.
  [[nodiscard]] std::size_t work() const { return work_; }

 private:
  std::size_t index_for(std::string_view key);

  std::vector<Macro> macros_;
  MapIgnoringCase<std::size_t> index_;
  std::size_t field_count_ = 0;
  std::size_t bytes_ = 0;
  std::size_t work_ = 0;
};

/// What the built-in macros are for one job, and which of them differ within its statement.
struct JobPosition {
  Proc proc = 0;
  std::uint64_t row = 0;
  std::uint32_t step = 0;
  std::string_view item;
  bool several_jobs = false;
  bool several_items = false;
  bool several_steps = false;
};

/// Told what an expansion asks for.
struct MacroObserver {
  std::function<void(const Macro& macro)> used;
  std::function<void(std::string_view name)> undefined;
  std::function<void(std::string_view name)> environment;
  /// A macro's name was itself made of macros.
  std::function<void()> computed_name;
};

/// Expands macros for one job. Every mistake is thrown as a `Fault`.
class Expander {
 public:
  Expander(const MacroTable& macros, const ClusterFacts& facts, const ClusterDescription& description,
           const JobPosition& job)
      : macros_(macros), facts_(facts), description_(description), job_(job) {}

  std::string expand(std::string_view text);
  /// Trimmed.
  std::string value_of(const Macro& macro);
  /// Whether the name has a value that is not empty.
  bool is_defined(std::string_view name);
  /// The value of a ClassAd expression that stands alone.
  classad::Value evaluate(std::string_view text);

  /// Whether anything since the last `set_varies(false)` could be otherwise for another job of the statement.
  [[nodiscard]] bool varies() const { return varies_; }
  void set_varies(bool varies) { varies_ = varies; }

  /// Counts work towards the limit, which is a statement's until `limit_to_one_job`.
  void spend(std::size_t work);
  void limit_to_one_job() { limit_ = limits::work_per_job; }
  /// Throws if `work` is more than `limit` and the item's allowance.
  void check_work(std::size_t work, std::size_t limit) const;
  [[nodiscard]] std::size_t spent() const { return spent_; }
  /// It must have all its functions.
  void observe(const MacroObserver& observer) { observer_ = &observer; }

 private:
  friend class MacroFunctions;

  void append(std::string& out, std::string_view text);
  /// `text` follows a dollar sign. Gives how much of it the reference took, or 0 if it begins none.
  std::size_t append_reference(std::string& out, std::string_view text);
  bool append_simple(std::string& out, std::string_view body);
  bool append_named(std::string& out, std::string_view name);
  void append_macro(std::string& out, const Macro& macro);
  bool append_built_in(std::string& out, std::string_view name);
  std::uint64_t random();

  const MacroTable& macros_;
  const ClusterFacts& facts_;
  const ClusterDescription& description_;
  JobPosition job_;
  const MacroObserver* observer_ = nullptr;
  bool varies_ = false;
  int depth_ = 0;
  std::size_t spent_ = 0;
  std::size_t limit_ = limits::work_per_statement;
  /// Random draws depend on the key being expanded, and not on which others have been.
  std::string_view root_key_;
  const Macro* innermost_ = nullptr;
  std::uint64_t draws_ = 0;
};

/// Where the parenthesis that `text` begins with is closed.
std::optional<std::size_t> closing_parenthesis(std::string_view text);

}  // namespace kettle::submit
