#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "config/fair_share_config.hpp"
#include "messages/claimant.hpp"
#include "messages/negotiator_requests.hpp"
#include "runtime/store/protocol.hpp"

namespace kettle::accounting {

using SharedConfig = std::shared_ptr<const FairShareConfig>;

/// "physics" for "physics.theory", and nothing for "physics".
std::string group_above(const std::string& group);

/// What each submitter and each configured group has used. Between two changes an account's cost is constant,
/// so its decayed average has a closed form and nothing needs to tick.
class UsageBook {
 public:
  /// The name, and whether it is a group's.
  using Key = std::pair<std::string, bool>;

  struct Entry {
    StoredUsage stored;
    /// When `stored` was true.
    Instant as_of;
    Configured<double> factor;
    double cost = 0;
    std::int64_t cores = 0;
    std::uint32_t slots = 0;
    /// Something points to it, so it stays.
    bool is_open = false;
    bool is_unsaved = false;
  };

  static constexpr double least_priority = 0.5;
  /// Past this, idle records are dropped.
  static constexpr std::size_t most_entries = 10'000;

  explicit UsageBook(SharedConfig config) : config_(std::move(config)) {}

  /// The time for which the manager was down counts as idle.
  void restore(std::vector<StoredUsage> records, const Now& now);

  /// Nothing must be charged just then. The past has decayed at the old half-life.
  void reconfigure(SharedConfig config, const Now& now);

  /// Valid until it is closed.
  Entry& open(const Claimant& claimant, const Now& now);
  void close(Entry& entry, const Now& now);
  /// Adds one slot, or with a `sign` of -1 takes it away, here and in the groups above.
  void charge(Entry& entry, double cost, std::int64_t cores, int sign, const Now& now);
  Result<> edit(const EditUsage& request, const Now& now);

  [[nodiscard]] double real_priority(const Entry& entry, Instant now) const;
  [[nodiscard]] SubmitterUsage report(const Entry& entry, const Now& now) const;
  [[nodiscard]] const std::map<Key, Entry>& entries() const { return entries_; }

  [[nodiscard]] bool has_changes() const { return has_changes_; }
  /// What the store lacks, as of now.
  std::vector<Change> take_changes(const Now& now);

 private:
  Entry& entry_for(const Key& key, const Now& now);
  [[nodiscard]] StoredUsage current(const Entry& entry, const Now& now) const;
  /// Brings it up to date, as must be done before it is changed.
  void touch(Entry& entry, const Now& now);
  void apply(const EditUsage& request, Entry& entry, const Now& now);
  void drop_excess(const Now& now);
  [[nodiscard]] Configured<double> factor_of(const StoredUsage& usage) const;

  SharedConfig config_;
  std::map<Key, Entry> entries_;
  std::vector<Change> forgotten_;
  bool has_changes_ = false;
};

/// The user in a submitter's name.
std::string user_of(const StoredUsage& usage);

}  // namespace kettle::accounting
